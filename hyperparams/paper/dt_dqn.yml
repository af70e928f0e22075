# The paper's method on SB3's DQN: the prior only affects acting. The paper gives no settings for DQN.

CartPole100-v0:
  policy: MlpPolicy
  normalize_observations: false
  heuristic: sb3_guided.envs.classic.cartpole_utilities
  n_timesteps: 50_000
  learning_rate: 1.0e-4
  batch_size: 32
  n_steps: 1
  target_update_interval: 10_000
  prior_floor: 0
  distillation: 0
  earn_trust: false
