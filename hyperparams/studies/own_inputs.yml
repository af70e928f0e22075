# Logs, masks, several orders at once, PPO with a controller, and max_departure, all on constructor defaults.
# It needs the `studies` extra, and the logs that pilot_logs.py writes.
gym_packages: [field_tasks, input_tasks]
seeds: 5
eval_episodes: 16
final_episodes: 32
envs:
  # These two are scored before any step.
  - {name: pilot, id: LunarLander-v3, n_timesteps: 4, n_evaluations: 1, eval_episodes: 32}
  - {name: pilot-box, id: LunarLanderContinuous-v3, n_timesteps: 4, n_evaluations: 1, eval_episodes: 32}
  - {name: poor, id: LunarLander-v3, n_timesteps: 40_000, threshold: 200}
  - {name: poor-long, id: LunarLander-v3, n_timesteps: 80_000, threshold: 200}
  - {name: poor-box, id: LunarLanderContinuous-v3, n_timesteps: 20_000, threshold: 200}
  - {name: poor-box-long, id: LunarLanderContinuous-v3, n_timesteps: 40_000, threshold: 200}
  - {name: taxi, id: MaskedTaxi-v0, n_timesteps: 20_000, final_episodes: 100}
  - {name: taxi-long, id: MaskedTaxi-v0, n_timesteps: 100_000, final_episodes: 100}
  - {name: shop, id: JobShop-v0, n_timesteps: 20_000, eval_episodes: 1, final_episodes: 16}
  - {name: shop-long, id: JobShop-v0, n_timesteps: 100_000, eval_episodes: 1, final_episodes: 1}
  - {name: products, id: Products-v0, n_timesteps: 30_000, final_episodes: 200}
  - {name: products-long, id: Products-v0, n_timesteps: 100_000, final_episodes: 200}
  - {name: lander, id: LunarLanderContinuous-v3, n_timesteps: 20_000, threshold: 200}
  - {name: lander-long, id: LunarLanderContinuous-v3, n_timesteps: 50_000, threshold: 200}
  - {name: reactor, id: Reactor-v0, n_timesteps: 10_000, final_episodes: 100}
methods:
  hc51-log: &ours {algo: hc51, conf_file: field/unguided.yml, envs: [pilot], hyperparams: {demonstrations: logs/pilot.npz}}
  hdsac-log: {<<: *ours, algo: hdsac, envs: [pilot-box], hyperparams: {demonstrations: logs/pilot-box.npz}}
  hc51-poor-log: {<<: *ours, envs: [poor], hyperparams: {demonstrations: logs/poor.npz}}
  hdsac-poor-log: {<<: *ours, algo: hdsac, envs: [poor-box], hyperparams: {demonstrations: logs/poor-box.npz}}
  c51: {<<: *ours, algo: c51, envs: [poor-long], hyperparams: {}}
  dsac: {<<: *ours, algo: dsac, envs: [poor-box-long], hyperparams: {}}

  hc51-taxi: {<<: *ours, envs: [taxi], hyperparams: {heuristic: input_tasks.head_for_the_stand}}
  hc51-shop: {<<: *ours, envs: [shop], hyperparams: {heuristic: input_tasks.MostWorkRemaining}}
  hc51-products: {<<: *ours, envs: [products], hyperparams: {heuristic: input_tasks.base_stock}}
  hc51-textbook: {<<: *ours, envs: [products], hyperparams: {heuristic: input_tasks.newsvendor}}
  dt-ppo: {algo: dt_ppo, conf_file: field/guided.yml, envs: [lander]}
  hdsac-limited: {algo: hdsac, conf_file: field/guided.yml, envs: [reactor], hyperparams: {max_departure: 0.7}}

  maskable-ppo-taxi: {<<: *ours, algo: maskable_ppo, envs: [taxi-long], hyperparams: {}}
  maskable-ppo: {<<: *ours, algo: maskable_ppo, envs: [shop-long], hyperparams: &scaled {normalize: true}}
  ppo: {<<: *ours, algo: ppo, envs: [products-long, lander-long], hyperparams: *scaled}
