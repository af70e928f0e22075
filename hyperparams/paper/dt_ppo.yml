# DT-guided PPO with the settings of the paper's table 1, which are SB3's. The network learns only a correction to the
# prior, whose weight reaches 0 after 8,700 steps, as in the authors' code.

CartPole100-v0: &published
  policy: MlpPolicy
  normalize_observations: false
  heuristic: sb3_guided.envs.classic.cartpole_utilities
  n_timesteps: 50_000
  prior_floor: 0
  schedule_timesteps: 8700
  guidance_fraction: 1
  earn_trust: false

Maze-8x8-v0: &maze
  <<: *published
  heuristic: sb3_guided.envs.maze.utilities
  n_timesteps: 320_000

Maze-7x7-v0: *maze
Maze-6x6-v0: *maze
Maze-5x5-v0: *maze
Maze-4x4-v0: *maze
Maze-3x3-v0: *maze
