# SB3's SAC, guided by a controller.

# For your own task, add: -params heuristic:"'my_module.my_controller'"
default: &default
  policy: MlpPolicy
  n_timesteps: 100_000

InvertedPendulum-v5:
  <<: *default
  heuristic: sb3_guided.envs.classic.inverted_pendulum_pd
  n_timesteps: 20_000
  learning_rate: 1.0e-3
  tau: 0.02
  batch_size: 128
  policy_kwargs: dict(net_arch=[128, 128])
