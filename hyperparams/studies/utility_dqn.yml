# DTDQN beside DQN with its learning settings. Each seed has its own maze.
envs:
  - {id: CartPole100-v0, n_timesteps: 10_000, threshold: 95, eval_episodes: 16}
  - {id: Maze-6x6-v0, env_kwargs: {map_seed: $seed}, n_timesteps: 20_000, threshold: 0.8, eval_episodes: 1}
seeds: 10
n_evaluations: 20
final_episodes: 16
methods:
  dt-dqn: {algo: dt_dqn}
  dqn: {algo: dqn, conf_file: baselines/dqn.yml}
