# SB3's SAC with guidance rewards. For reward regression, add: -params replay_buffer_class:"'sb3_guided.RRDReplayBuffer'"

default: &default
  policy: MlpPolicy
  n_timesteps: 300_000
  buffer_size: 300_000

EpisodicHopper-v0: &locomotion
  <<: *default
  n_timesteps: 100_000
  n_envs: 2
  learning_starts: 2000
  learning_rate: 1.0e-3
  batch_size: 128
  tau: 0.01
  n_steps: 3
  ent_coef: auto_0.1
  policy_kwargs: dict(net_arch=[128, 128])

# These three have not been run.
EpisodicWalker2d-v0: &longer
  <<: *locomotion
  n_timesteps: 1_000_000

EpisodicHalfCheetah-v0: *longer
EpisodicSwimmer-v0: *longer
