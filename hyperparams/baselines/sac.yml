# Stock SAC with the settings of dt_sac.yml and ircr_sac.yml.

InvertedPendulum-v5: &small
  policy: MlpPolicy
  n_timesteps: 20_000
  learning_rate: 1.0e-3
  tau: 0.02
  batch_size: 128
  policy_kwargs: dict(net_arch=[128, 128])

EpisodicHopper-v0:
  <<: *small
  n_envs: 2
  learning_starts: 2000
  tau: 0.01
  n_steps: 3
  ent_coef: auto_0.1
