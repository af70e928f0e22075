# The poster's second experiment, on a task that never ends early. All have the same networks, and an update per two steps.
envs: [EpisodicHalfCheetah-v0, HalfCheetah-v5]
seeds: 3
n_timesteps: 150_000
n_evaluations: 6
eval_episodes: 2
final_episodes: 16
methods:
  dsac-rrd: {algo: dsac, envs: [EpisodicHalfCheetah-v0]}
  sac-dense:
    algo: sac
    envs: [HalfCheetah-v5]
    conf_file: defaults.yml
    hyperparams:
      {n_envs: 2, learning_starts: 10_000, learning_rate: 1.0e-3, batch_size: 128, policy_kwargs: {net_arch: [128, 128]}}
