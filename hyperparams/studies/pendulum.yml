# DSAC beside SAC, which has the Zoo's settings. Both get the same small networks.
envs: [Pendulum-v1]
seeds: 5
n_timesteps: 20_000
threshold: -200
eval_episodes: 16
methods:
  dsac: {algo: dsac, hyperparams: &small {policy_kwargs: {net_arch: [64, 64]}}}
  sac: {algo: sac, hyperparams: *small}
