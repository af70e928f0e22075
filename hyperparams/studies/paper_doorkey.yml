# The paper's figure 3, shortened from 6M steps. The warm-up and the target interval shrink with the budget, and eight
# envs share the published ratio of four steps per update.
envs: [MiniGrid-DoorKey-8x8-v0, MiniGrid-DoorKey-8x8-4Keys-v0, MiniGrid-DoorKey-16x16-v0, MiniGrid-DoorKey-16x16-4Keys-v0]
seeds: 3
n_timesteps: 120_000
n_evaluations: 4
eval_episodes: 10
final_episodes: 40
methods:
  default: {algo: hc51, hyperparams: {earn_trust: false, guidance_fraction: 0.5, distillation: 0.5}}
  product:
    algo: hc51
    conf_file: paper/hc51.yml
    hyperparams: &shortened {n_envs: 8, train_freq: 1, gradient_steps: 2, learning_starts: 5000, target_update_interval: 1000}
  shift: {algo: hc51, conf_file: paper/hc51.yml, hyperparams: {<<: *shortened, h_exploitation: shift}}
  reward-machine: {algo: c51, conf_file: paper/reward_machine.yml, hyperparams: *shortened}
  c51: {algo: c51, conf_file: paper/c51.yml, hyperparams: *shortened}
