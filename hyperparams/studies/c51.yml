# C51 with its Zoo hyperparameters. The thresholds are the scores that CleanRL publishes for its C51.
envs:
  - {id: CartPole-v1, n_timesteps: 50_000, threshold: 481}
  - {id: Acrobot-v1, n_timesteps: 100_000, threshold: -88}
  - {id: MountainCar-v0, n_timesteps: 80_000, threshold: -166}
seeds: 5
eval_episodes: 16
final_episodes: 200
methods:
  c51: {algo: c51}
  rewards-x0_01: {algo: c51, envs: [CartPole-v1], hyperparams: {env_wrapper: {scaled_reward.ScaledReward: {scale: 0.01}}}}
  rewards-x100: {algo: c51, envs: [CartPole-v1], hyperparams: {env_wrapper: {scaled_reward.ScaledReward: {scale: 100}}}}
