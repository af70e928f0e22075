# The DT-guided paper's figures 5 and 6, with its settings.
envs: [InvertedPendulum-v5]
seeds: 3
n_timesteps: 3000
n_evaluations: 6
eval_episodes: 8
final_episodes: 16
methods:
  sac: {algo: sac, conf_file: defaults.yml, hyperparams: {buffer_size: 20_000, ent_coef: 0.036}}
  sac-star: {algo: dt_sac, conf_file: paper/dt_sac.yml, hyperparams: {prefill_episodes: 0}}
  one-episode: {algo: dt_sac, conf_file: paper/dt_sac.yml}
  two-episodes: {algo: dt_sac, conf_file: paper/dt_sac.yml, hyperparams: {prefill_episodes: 2}}
