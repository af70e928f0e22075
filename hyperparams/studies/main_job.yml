# rl_zoo3 train --algo hc51 --env MiniGrid-DoorKey-8x8-v0, as shipped, beside C51 and PPO on the same observations.
envs: [MiniGrid-DoorKey-8x8-v0]
seeds: 5
n_timesteps: 50_000
threshold: 0.9
eval_episodes: 50
final_episodes: 200
methods:
  hc51: {algo: hc51}
  c51: {algo: c51}
  # The Zoo's PPO settings for MiniGrid, and the training time limit that the others have.
  ppo:
    algo: ppo
    hyperparams: {n_envs: 8, n_steps: 128, learning_rate: 2.5e-4, normalize: "{'norm_obs': False}", env_kwargs: {max_episode_steps: 100}}
