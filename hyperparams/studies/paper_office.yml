# The paper's figure 4 on map 0, shortened from 600k steps. The target interval shrinks with the budget, and eight envs
# share the published ratio of one step per update.
envs:
  - {id: OfficeCoffeeMail-v0, n_timesteps: 100_000}
  - {id: OfficePatrol-v0, n_timesteps: 60_000}
seeds: 3
threshold: 0.9
eval_episodes: 1
final_episodes: 40
methods:
  default: {algo: hc51}
  product:
    algo: hc51
    conf_file: paper/hc51.yml
    hyperparams: &shortened {n_envs: 8, gradient_steps: 8, learning_starts: 1000, target_update_interval: 200}
  shift: {algo: hc51, conf_file: paper/hc51.yml, hyperparams: {<<: *shortened, h_exploitation: shift}}
  reward-machine: {algo: c51, conf_file: paper/reward_machine.yml, hyperparams: *shortened}
  c51: {algo: c51, conf_file: paper/c51.yml, hyperparams: *shortened}
