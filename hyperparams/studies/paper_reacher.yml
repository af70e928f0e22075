# The heuristic-guided paper's figure 5, shortened from 16M steps. The warm-up shrinks with the budget.
envs: [{id: SparseReacher-v0, env_kwargs: {max_episode_steps: 500}}]
seeds: 3
n_timesteps: 80_000
n_evaluations: 4
eval_episodes: 16
final_episodes: 32
methods:
  blend: {algo: hdsac, conf_file: paper/hdsac.yml, hyperparams: &shortened {learning_starts: 5000}}
  final-weight-0: {algo: hdsac, conf_file: paper/hdsac.yml, hyperparams: {<<: *shortened, final_guidance_weight: 0}}
  final-weight-0_4: {algo: hdsac, conf_file: paper/hdsac.yml, hyperparams: {<<: *shortened, final_guidance_weight: 0.4}}
  dsac: {algo: dsac, conf_file: paper/dsac.yml, hyperparams: *shortened}
  rm:
    algo: dsac
    conf_file: paper/dsac.yml
    hyperparams:
      <<: *shortened
      env_wrapper: {sb3_guided.HeuristicReward: {heuristic: sb3_guided.envs.reacher.constant_torque, penalty: 0.05}}
  rm-min:
    algo: dsac
    conf_file: paper/dsac.yml
    hyperparams:
      <<: *shortened
      env_wrapper: {sb3_guided.HeuristicReward: {heuristic: sb3_guided.envs.reacher.no_torque, penalty: 1}}
