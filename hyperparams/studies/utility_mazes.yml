# The DT-guided paper's figures 3 and 4. Each seed has its own maze. All methods get dt_ppo.yml's observations and PPO settings.
envs:
  - {id: Maze-3x3-v0, env_kwargs: &maze {map_seed: $seed}}
  - {id: Maze-4x4-v0, env_kwargs: *maze}
  - {id: Maze-5x5-v0, env_kwargs: *maze}
  - {id: Maze-6x6-v0, env_kwargs: *maze}
  - {id: Maze-7x7-v0, env_kwargs: *maze}
  - {id: Maze-8x8-v0, env_kwargs: *maze}
seeds: 5
n_episodes: 500
n_timesteps: 320_000
threshold: 0.8
eval_episodes: 1
final_episodes: 20
methods:
  dt-ppo: {algo: dt_ppo}
  published:
    algo: dt_ppo
    envs: &some [Maze-4x4-v0, Maze-6x6-v0, Maze-8x8-v0]
    hyperparams:
      {temperature: 0.5, prior_floor: 0, earn_trust: false, schedule_timesteps: 8700, guidance_fraction: 1}
  ppo: {algo: ppo, conf_file: baselines/ppo.yml}
  fresh-priorities:
    algo: ppo
    envs: *some
    conf_file: baselines/ppo.yml
    hyperparams: {n_epochs: 8, callback: sb3_guided.baselines.FreshPriorities}
  transfer:
    algo: ppo
    envs: *some
    conf_file: baselines/ppo.yml
    hyperparams:
      callback:
        sb3_guided.baselines.Transfer: {env_id: Maze-3x3-v0, wrapper: sb3_guided.envs.maze.CellView, wrapper_kwargs: {size: 8}}
  utility-agent:
    algo: heuristic
    hyperparams: {heuristic: sb3_guided.baselines.UtilityAgent, heuristic_kwargs: {utilities: sb3_guided.envs.maze.utilities}}
