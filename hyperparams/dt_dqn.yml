# What is not set here is a constructor default.

# For your own task, add: -params heuristic:"'my_module.my_utilities'"
default: &default
  policy: MlpPolicy
  n_timesteps: 100_000

CartPole100-v0: &cartpole
  <<: *default
  heuristic: sb3_guided.envs.classic.cartpole_utilities
  n_timesteps: 10_000

CartPole-v1:
  <<: *cartpole
  heuristic: sb3_guided.envs.classic.cartpole_catch
  n_timesteps: 20_000

Maze-6x6-v0:
  <<: *default
  heuristic: sb3_guided.envs.maze.utilities
  env_wrapper: {sb3_guided.envs.maze.CellView: {size: 8}}
  n_timesteps: 20_000

MiniGrid-DoorKey-6x6-v0:
  <<: *default
  heuristic: sb3_guided.envs.doorkey.rules
  env_wrapper: sb3_guided.envs.minigrid_views.DoorKeyView
  n_timesteps: 20_000
  n_envs: 8
  train_freq: 1
  gamma: 0.98
  exploration_final_eps: 0.1
