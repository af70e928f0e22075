# What is not set here is a constructor default. hdsac.yml extends these entries.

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

SparseReacher-v0:
  <<: *default
  n_envs: 4
  gradient_steps: 1
  gamma: 0.95
  n_steps: 6
  best_fraction: 0.25
  policy_kwargs: dict(net_arch=[128, 128])

HalfCheetah-v5:
  <<: *default
  n_timesteps: 1_000_000
  learning_starts: 10_000
  n_steps: 1

EpisodicHopper-v0: &episodic
  <<: *default
  replay_buffer_class: sb3_guided.IRCRReplayBuffer
  n_envs: 2
  gradient_steps: 1
  learning_starts: 2000
  batch_size: 128
  policy_kwargs: dict(net_arch=[128, 128])

EpisodicHalfCheetah-v0: &regressed
  <<: *episodic
  replay_buffer_class: sb3_guided.RRDReplayBuffer
  replay_buffer_kwargs: dict(net_arch=[128, 128], learning_rate=1e-3)
  n_timesteps: 150_000
  learning_starts: 10_000
  n_steps: 1
