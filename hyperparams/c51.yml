# What is not set here is a constructor default. hc51.yml extends these entries.

default: &default
  policy: MlpPolicy
  n_timesteps: 100_000

# The usual Atari settings for C51. They have not been tuned or run to the end here.
atari:
  policy: CnnPolicy
  env_wrapper: stable_baselines3.common.atari_wrappers.AtariWrapper
  frame_stack: 4
  n_timesteps: 10_000_000
  buffer_size: 100_000
  learning_starts: 80_000
  learning_rate: 2.5e-4
  batch_size: 32
  target_update_interval: 10_000
  exploration_fraction: 0.1
  exploration_final_eps: 0.01
  n_steps: 3
  v_min: -10
  v_max: 10

CartPole-v1: &classic
  <<: *default
  n_timesteps: 50_000
  learning_rate: lin_1e-3

Acrobot-v1:
  <<: *classic
  n_timesteps: 100_000

MountainCar-v0:
  <<: *classic
  n_timesteps: 80_000

# Without max_episode_steps, a few episodes in which the agent is stuck fill the buffer. Evaluation leaves it out.
MiniGrid-DoorKey-8x8-v0: &doorkey
  <<: *default
  env_wrapper: sb3_guided.envs.minigrid_views.DoorKeyView
  env_kwargs: {max_episode_steps: 100}
  n_timesteps: 50_000
  n_envs: 8
  train_freq: 1
  gradient_steps: 2
  learning_rate: lin_1e-3
  learning_starts: 500
  gamma: 0.98
  exploration_fraction: 0.3
  exploration_final_eps: 0.1

MiniGrid-DoorKey-5x5-v0: &small
  <<: *doorkey
  n_timesteps: 20_000

MiniGrid-DoorKey-6x6-v0: *small

MiniGrid-DoorKey-16x16-v0: &large
  <<: *doorkey
  env_kwargs: {max_episode_steps: 300}
  n_timesteps: 200_000
  gradient_steps: 1
  n_steps: 8

MiniGrid-DoorKey-8x8-4Keys-v0: &keys
  <<: *doorkey
  env_kwargs: {max_episode_steps: 80}
  n_timesteps: 400_000
  gradient_steps: 1

MiniGrid-DoorKey-8x8-2Keys-v0: *keys

MiniGrid-DoorKey-16x16-4Keys-v0: &large_keys
  <<: *large
  n_timesteps: 500_000

MiniGrid-DoorKey-16x16-2Keys-v0: *large_keys

OfficeCoffeeMail-v0: &office
  <<: *default
  n_timesteps: 250_000
  n_envs: 8
  train_freq: 1
  learning_starts: 500
  gamma: 0.97
  n_steps: 3
  action_gap: 0
  best_fraction: 0.5
  novelty_bonus: 0.003
  exploration_fraction: 0.7
  exploration_spread: 1
  exploration_temperature: 0.15
  policy_kwargs: dict(net_arch=[64, 64])

OfficePatrol-v0: *office
