# DSAC as in pendulum.yml, on rewards in other units. The scores are in the original ones.
envs: [Pendulum-v1]
seeds: 3
n_timesteps: 10_000
threshold: -200
n_evaluations: 5
eval_episodes: 16
methods:
  rewards-x0_01:
    algo: dsac
    hyperparams: {policy_kwargs: &small {net_arch: [64, 64]}, env_wrapper: {scaled_reward.ScaledReward: {scale: 0.01}}}
  rewards-x100: {algo: dsac, hyperparams: {policy_kwargs: *small, env_wrapper: {scaled_reward.ScaledReward: {scale: 100}}}}
