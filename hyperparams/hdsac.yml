# What is not set here is a constructor default. dsac.yml has the same settings, less the heuristic.

# For your own task, add: -params heuristic:"'my_module.my_controller'"
default: &default
  policy: MlpPolicy
  n_timesteps: 100_000

InvertedPendulum-v5:
  <<: *default
  heuristic: sb3_guided.envs.classic.inverted_pendulum_pd
  n_timesteps: 10_000
  batch_size: 128
  policy_kwargs: dict(net_arch=[128, 128])

# The reward turns on a centimetre, which the networks see only in normalised observations.
SparseReacher-v0:
  <<: *default
  heuristic: sb3_guided.envs.reacher.weak_pull
  advice_noise: 0.02
  guidance_fraction: 0.18
  n_envs: 4
  normalize: "{'norm_obs': True, 'norm_reward': False}"
  gamma: 0.95
  n_steps: 6
  best_fraction: 0.25
  policy_kwargs: dict(net_arch=[128, 128])
