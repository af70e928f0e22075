# DSAC beside SAC, with the same small networks, batch, learning rate and warm-up, and one update per step.
envs: [HalfCheetah-v5]
seeds: 3
n_timesteps: 100_000
eval_episodes: 2
final_episodes: 16
methods:
  dsac: {algo: dsac, hyperparams: &small {batch_size: 128, policy_kwargs: {net_arch: [128, 128]}}}
  sac: {algo: sac, conf_file: defaults.yml, hyperparams: {<<: *small, learning_rate: 1.0e-3, learning_starts: 10_000}}
