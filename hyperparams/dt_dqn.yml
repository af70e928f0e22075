# What is not set here is a constructor default, and those of DQN are SB3's.

# For your own task, add: -params heuristic:"'my_module.my_utilities'"
default: &default
  policy: MlpPolicy
  n_timesteps: 100_000
  learning_rate: 1.0e-3
  batch_size: 64
  n_steps: 3
  target_update_interval: 250
  exploration_fraction: 0.2

CartPole100-v0: &cartpole
  <<: *default
  heuristic: sb3_guided.envs.classic.cartpole_utilities
  n_timesteps: 10_000

CartPole-v1:
  <<: *cartpole
  heuristic: sb3_guided.envs.classic.cartpole_catch
  n_timesteps: 20_000

# These utilities point into dead ends, so the agent has to keep exploring.
Maze-6x6-v0:
  <<: *default
  heuristic: sb3_guided.envs.maze.utilities
  env_wrapper: {sb3_guided.envs.maze.CellView: {size: 8}}
  n_timesteps: 20_000
  exploration_final_eps: 0.5

MiniGrid-DoorKey-6x6-v0:
  <<: *default
  heuristic: sb3_guided.envs.doorkey.rules
  env_wrapper: sb3_guided.envs.minigrid_views.DoorKeyView
  n_timesteps: 20_000
  n_envs: 8
  train_freq: 1
  gamma: 0.98
  exploration_final_eps: 0.1
