# HDSAC as shipped, beside DSAC with the same settings.
envs: [SparseReacher-v0]
seeds: 5
n_timesteps: 180_000
threshold: -25
n_evaluations: 18
eval_episodes: 32
methods:
  hdsac: {algo: hdsac}
  dsac: {algo: dsac}
