# TD3 with categorical critics and guidance rewards, for teams. The settings are those of ircr_td3.yml.

default: &default
  policy: MlpPolicy
  n_timesteps: 300_000
  buffer_size: 300_000
  learning_starts: 2000
  noise_type: normal
  noise_std: 0.1

Rovers-Coupling2-v0: &rovers
  <<: *default
  n_timesteps: 150_000
  n_envs: 16
  learning_starts: 10_000
  batch_size: 128
  gamma: 0.9
  tau: 0.02
  n_steps: 5
  learning_rate: 3.0e-4
  replay_buffer_kwargs: dict(n_best=200, pay_for_ending=False)
  noise_std: 0.3
  policy_kwargs: dict(net_arch=dict(pi=[64, 64], qf=[128, 128]))

# These two have not been run.
Rovers-Coupling1-v0: *rovers
Rovers-Coupling3-v0: *rovers
