# HC51 on the fixed schedule, with one part changed at a time. The budgets are short, so that the differences show.
envs:
  - &large MiniGrid-DoorKey-16x16-v0
  - {id: MiniGrid-DoorKey-8x8-4Keys-v0, n_timesteps: 80_000, n_evaluations: 2, final_episodes: 100}
seeds: 3
n_timesteps: 60_000
n_evaluations: 3
eval_episodes: 16
final_episodes: 48
methods:
  shipped: {algo: hc51, hyperparams: &fixed {earn_trust: false, guidance_fraction: 0.5, distillation: 0.5}}
  one-step: {algo: hc51, envs: [*large], hyperparams: {<<: *fixed, n_steps: 1}}
  no-action-gap: {algo: hc51, hyperparams: {<<: *fixed, action_gap: 0}}
  no-distillation: {algo: hc51, envs: [*large], hyperparams: {<<: *fixed, distillation: 0}}
  no-best-episodes: {algo: hc51, hyperparams: {<<: *fixed, best_fraction: 0}}
  no-spread: {algo: hc51, hyperparams: {<<: *fixed, exploration_spread: 0}}
  no-h-exploration: {algo: hc51, hyperparams: {<<: *fixed, h_exploration: false}}
  no-layer-norm: {algo: hc51, hyperparams: {<<: *fixed, policy_kwargs: {layer_norm: false}}}
  no-dueling: {algo: hc51, hyperparams: {<<: *fixed, policy_kwargs: {dueling: false}}}
  no-time-limit: {algo: hc51, hyperparams: {<<: *fixed, env_kwargs: {}}}
  with-mean-loss: {algo: hc51, envs: [*large], hyperparams: {<<: *fixed, mean_loss: 1000}}
  with-product: {algo: hc51, envs: [*large], hyperparams: {<<: *fixed, h_exploitation: product}}
  float32: {algo: hc51, envs: [*large], hyperparams: {<<: *fixed, policy_kwargs: {mixed_precision: false}}}
