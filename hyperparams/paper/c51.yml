# The paper's C51 baseline: the published settings of hc51.yml, with no heuristic.

MiniGrid-DoorKey-8x8-v0: &doorkey
  <<: &published
    policy: MlpPolicy
    normalize_observations: false
    v_min: -1
    v_max: 1
    n_steps: 1
    action_gap: 0
    mean_loss: 0
    best_fraction: 0
    recency: 0
    average_q_net: false
    exploration_spread: 0
    leave_loops: false
  env_wrapper: sb3_guided.envs.minigrid_views.FlatView
  n_timesteps: 6_000_000
  learning_starts: 100_000
  learning_rate: 2.0e-4
  batch_size: 128
  train_freq: 4
  gamma: 0.99
  target_update_interval: 5000
  buffer_size: 1_000_000
  exploration_fraction: 0.4
  exploration_final_eps: 0.2
  policy_kwargs: dict(net_arch=[256, 128], layer_norm=False, mixed_precision=False, dueling=False, optimizer_kwargs=dict(eps=0.01 / 128))

MiniGrid-DoorKey-5x5-v0: *doorkey
MiniGrid-DoorKey-6x6-v0: *doorkey
MiniGrid-DoorKey-16x16-v0: *doorkey
MiniGrid-DoorKey-8x8-2Keys-v0: *doorkey
MiniGrid-DoorKey-8x8-4Keys-v0: *doorkey
MiniGrid-DoorKey-16x16-2Keys-v0: *doorkey
MiniGrid-DoorKey-16x16-4Keys-v0: *doorkey

OfficeCoffeeMail-v0: &office
  <<: *published
  n_timesteps: 600_000
  learning_starts: 5000
  learning_rate: 5.0e-4
  batch_size: 32
  train_freq: 1
  gamma: 0.95
  target_update_interval: 1000
  buffer_size: 100_000
  exploration_fraction: 0.1
  exploration_final_eps: 0.05
  policy_kwargs: dict(net_arch=[256, 128], layer_norm=False, mixed_precision=False, dueling=False, optimizer_kwargs=dict(eps=0.01 / 32))

OfficePatrol-v0: *office
