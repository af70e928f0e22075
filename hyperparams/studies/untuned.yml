# Constructor defaults, on tasks that played no part in choosing them.
envs:
  - {id: FrozenLake8x8-v1, threshold: 0.6}
  - {id: Taxi-v4, threshold: 0}
  - {id: MiniGrid-LavaGapS7-v0, threshold: 0.85, n_timesteps: 30_000}
seeds: 3
n_timesteps: 80_000
eval_episodes: 32
final_episodes: 200
methods:
  c51: {algo: c51}
  lake: {algo: hc51, envs: [FrozenLake8x8-v1], hyperparams: {heuristic: untuned_rules.lake}}
  taxi: {algo: hc51, envs: [Taxi-v4], hyperparams: {heuristic: untuned_rules.taxi}}
  lava:
    algo: hc51
    envs: [MiniGrid-LavaGapS7-v0]
    hyperparams: {heuristic: untuned_rules.lava_gap, env_wrapper: sb3_guided.envs.minigrid_views.OneHotView}
