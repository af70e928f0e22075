# The paper's figures 6 (the final epsilon) and 7 (exploration against exploitation), shortened as in paper_doorkey.yml.
# With the same --out, it reuses that study's runs of "product", whose final epsilon is 0.2.
envs: [MiniGrid-DoorKey-8x8-4Keys-v0, MiniGrid-DoorKey-16x16-v0]
seeds: 3
n_timesteps: 120_000
n_evaluations: 4
eval_episodes: 10
final_episodes: 40
methods:
  product:
    algo: hc51
    conf_file: paper/hc51.yml
    hyperparams: &shortened {n_envs: 8, train_freq: 1, gradient_steps: 2, learning_starts: 5000, target_update_interval: 1000}
  final-epsilon-0_05: {algo: hc51, conf_file: paper/hc51.yml, hyperparams: {<<: *shortened, exploration_final_eps: 0.05}}
  final-epsilon-0_3: {algo: hc51, conf_file: paper/hc51.yml, hyperparams: {<<: *shortened, exploration_final_eps: 0.3}}
  exploration-only: {algo: hc51, conf_file: paper/hc51.yml, hyperparams: {<<: *shortened, h_exploitation: null}}
  exploitation-only: {algo: hc51, conf_file: paper/hc51.yml, hyperparams: {<<: *shortened, h_exploration: false}}
