# HDSAC as shipped. SAC gets its network, batch, learning rate and tau.
envs: [InvertedPendulum-v5]
seeds: 5
n_timesteps: 10_000
threshold: 950
n_evaluations: 20
eval_episodes: 3
final_episodes: 16
methods:
  hdsac: {algo: hdsac}
  sac: {algo: sac, conf_file: baselines/sac.yml, hyperparams: {tau: 0.05}}
