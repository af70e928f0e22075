!!python/object/apply:collections.OrderedDict
- - - heuristic
    - sb3_guided.envs.classic.cartpole_catch
  - - n_steps
    - 256
  - - n_timesteps
    - 20000
  - - policy
    - MlpPolicy
