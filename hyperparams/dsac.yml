# What is not set here is a constructor default. hdsac.yml has the same settings, and a heuristic.

default: &default
  policy: MlpPolicy
  n_timesteps: 100_000

Pendulum-v1:
  <<: *default
  n_timesteps: 20_000

InvertedPendulum-v5:
  <<: *default
  n_timesteps: 10_000
  batch_size: 128
  policy_kwargs: dict(net_arch=[128, 128])

# The reward turns on a centimetre, which the networks see only in normalised observations.
SparseReacher-v0:
  <<: *default
  n_envs: 4
  normalize: "{'norm_obs': True, 'norm_reward': False}"
  gamma: 0.95
  n_steps: 6
  best_fraction: 0.25
  policy_kwargs: dict(net_arch=[128, 128])

HalfCheetah-v5:
  <<: *default
  n_timesteps: 1_000_000
  learning_starts: 10_000
  n_steps: 1
