# DT-guided SAC* with the settings of the paper's table 1. With prefill_episodes 0 it is the paper's SAC*.

InvertedPendulum-v5:
  policy: MlpPolicy
  normalize_observations: false
  heuristic: sb3_guided.envs.classic.inverted_pendulum_pd
  prefill_episodes: 1
  earn_trust: false
  n_timesteps: 20_000
  buffer_size: 20_000
  ent_coef: 0.036
