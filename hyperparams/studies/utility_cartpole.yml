# The DT-guided paper's figure 2, over its first 200 episodes. All but "published" have rollouts of 256 steps.
envs: [CartPole100-v0]
seeds: 10
n_episodes: 200
n_timesteps: 20_000
n_evaluations: 40
threshold: 95
eval_episodes: 16
final_episodes: 48
methods:
  dt-ppo: {algo: dt_ppo}
  published: {algo: dt_ppo, conf_file: paper/dt_ppo.yml}
  ppo: {algo: ppo, conf_file: baselines/ppo.yml}
  fresh-priorities:
    algo: ppo
    conf_file: baselines/ppo.yml
    hyperparams: {n_epochs: 20, callback: sb3_guided.baselines.FreshPriorities}
  cloned-expert:
    algo: ppo
    conf_file: baselines/ppo.yml
    hyperparams:
      callback: {sb3_guided.baselines.BehaviourCloning: {expert: sb3_guided.envs.classic.cartpole_catch}}
  utility-agent:
    algo: heuristic
    hyperparams:
      heuristic: sb3_guided.baselines.UtilityAgent
      heuristic_kwargs: {utilities: sb3_guided.envs.classic.cartpole_utilities}
