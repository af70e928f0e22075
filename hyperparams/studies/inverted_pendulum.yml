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
  sac:
    algo: sac
    conf_file: defaults.yml
    hyperparams: {learning_rate: 1.0e-3, tau: 0.02, batch_size: 128, policy_kwargs: {net_arch: [128, 128]}}
