# The first steps of field.yml's HC51 runs, scored more often. A race does not depend on its budget, so they are the same runs.
gym_packages: [field_tasks]
seeds: 5
n_timesteps: 4000
n_evaluations: 8
eval_episodes: 10
final_episodes: 10
envs:
  - {id: LunarLander-v3, threshold: 200}
  - {id: CartPole-v1, threshold: 475}
  - {id: Acrobot-v1, threshold: -100}
  - {id: MountainCar-v0, threshold: -125}
  - {id: LostSales-v0, threshold: -520, eval_episodes: 32, final_episodes: 32}
methods:
  hc51: {algo: hc51, conf_file: field/guided.yml}
