# Any algorithm's constructor defaults, on any env.
default:
  policy: MlpPolicy
  n_timesteps: 100_000
