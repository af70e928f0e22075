# Stock DQN with the observations of dt_dqn.yml and the learning settings of DTDQN. It explores for longer, and more in the maze.

default: &default
  policy: MlpPolicy
  n_timesteps: 100_000
  learning_rate: 1.0e-3
  batch_size: 64
  n_steps: 3
  target_update_interval: 250
  exploration_fraction: 0.2

Maze-6x6-v0:
  <<: *default
  env_wrapper: {sb3_guided.envs.maze.CellView: {size: 8}}
  exploration_final_eps: 0.5

MiniGrid-DoorKey-6x6-v0:
  <<: *default
  env_wrapper: sb3_guided.envs.minigrid_views.DoorKeyView
  n_envs: 8
  train_freq: 1
  gamma: 0.98
  exploration_final_eps: 0.1
