!!python/object/apply:collections.OrderedDict
- - - n_timesteps
    - 20000
  - - policy
    - MlpPolicy
