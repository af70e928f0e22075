# Stock PPO with the observations and settings of dt_ppo.yml.

default: &default
  policy: MlpPolicy
  n_timesteps: 100_000
  n_steps: 256

Maze-8x8-v0: &maze
  <<: *default
  env_wrapper: {sb3_guided.envs.maze.CellView: {size: 8}}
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
  n_steps: 32

Maze-4x4-v0: *small
Maze-3x3-v0: *small

MiniGrid-DoorKey-6x6-v0:
  <<: *small
  env_wrapper: sb3_guided.envs.minigrid_views.DoorKeyView
  learning_rate: 1.0e-3
  ent_coef: 0.01
