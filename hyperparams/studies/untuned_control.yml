# Constructor defaults on tasks that played no part in choosing them.
envs:
  - {id: Pendulum-v1, n_timesteps: 4000}
  - {id: InvertedDoublePendulum-v5, n_timesteps: 6000}
seeds: 5
n_evaluations: 4
eval_episodes: 8
final_episodes: 32
methods:
  swing: {algo: hdsac, envs: [Pendulum-v1], hyperparams: {heuristic: untuned_rules.swing}}
  upright: {algo: hdsac, envs: [InvertedDoublePendulum-v5], hyperparams: {heuristic: untuned_rules.upright}}
  sac: {algo: sac, conf_file: defaults.yml}
