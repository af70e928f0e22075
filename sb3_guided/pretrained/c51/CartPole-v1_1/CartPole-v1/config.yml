!!python/object/apply:collections.OrderedDict
- - - learning_rate
    - lin_1e-3
  - - n_timesteps
    - 50000
  - - policy
    - MlpPolicy
