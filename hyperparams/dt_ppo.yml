# What is not set here is a constructor default, and those of PPO are SB3's.

# For your own task, add: -params heuristic:"'my_module.my_utilities'"
default: &default
  policy: MlpPolicy
  n_timesteps: 100_000

CartPole100-v0: &cartpole
  <<: *default
  heuristic: sb3_guided.envs.classic.cartpole_utilities
  n_timesteps: 10_000
  n_steps: 256

CartPole-v1:
  <<: *cartpole
  heuristic: sb3_guided.envs.classic.cartpole_catch
  n_timesteps: 20_000

# The way out leads away from the exit at times, so the policy has to stay curious.
Maze-8x8-v0: &maze
  <<: *default
  heuristic: sb3_guided.envs.maze.utilities
  env_wrapper: {sb3_guided.envs.maze.CellView: {size: 8}}
  n_timesteps: 80_000
  n_envs: 8
  n_steps: 128
  batch_size: 256
  n_epochs: 4
  learning_rate: 2.0e-3
  ent_coef: 0.1

Maze-7x7-v0: *maze
Maze-6x6-v0: *maze
Maze-5x5-v0: &small
  <<: *maze
  n_timesteps: 10_000
  n_steps: 32

Maze-4x4-v0: *small
Maze-3x3-v0: *small

MiniGrid-DoorKey-6x6-v0:
  <<: *default
  heuristic: sb3_guided.envs.doorkey.rules
  env_wrapper: sb3_guided.envs.minigrid_views.DoorKeyView
  n_timesteps: 20_000
  n_envs: 8
  n_steps: 32
  batch_size: 256
  n_epochs: 4
  learning_rate: 1.0e-3
  ent_coef: 0.01
