# Constructor defaults on tasks in their own units. Settings were chosen on seeds 11 to 13 of those marked "tuning".
gym_packages: [field_tasks, gym_invmgmt]
seeds: 5
n_evaluations: 10
eval_episodes: 10
final_episodes: 30
envs:
  - {id: LunarLander-v3, n_timesteps: 40_000, threshold: 200}  # tuning, with the poor and the reversed pilot
  - {id: CartPole-v1, n_timesteps: 20_000, threshold: 475}  # tuning, with lean
  - {id: Acrobot-v1, n_timesteps: 20_000, threshold: -100}  # tuning, with the reversed rule
  - {id: MountainCar-v0, n_timesteps: 20_000, threshold: -125}
  - {id: LostSales-v0, n_timesteps: 20_000, threshold: -520, eval_episodes: 32, final_episodes: 100}  # tuning
  - {id: LunarLanderContinuous-v3, n_timesteps: 25_000, threshold: 200}  # tuning, with the poor and the reversed pilot
  - {id: BipedalWalker-v3, n_timesteps: 100_000, threshold: 250, eval_episodes: 5, final_episodes: 16}  # tuning
  - {id: Pendulum-v1, n_timesteps: 10_000, threshold: -200}  # tuning
  - {id: InvertedPendulum-v5, n_timesteps: 10_000, threshold: 950}  # tuning, with the PD loop
  - {id: MountainCarContinuous-v0, n_timesteps: 10_000, threshold: 85}
  - {id: SparseReacher-v0, n_timesteps: 40_000, threshold: -50}
  - {id: LostSalesContinuous-v0, n_timesteps: 10_000, threshold: -520, eval_episodes: 32, final_episodes: 100}
  - {id: GymInvMgmt/Serial-v0, n_timesteps: 10_000, threshold: 800, eval_episodes: 32, final_episodes: 100}  # tuning
  - {id: Reactor-v0, n_timesteps: 10_000, threshold: -20, eval_episodes: 32, final_episodes: 100}
  - {id: Tank-v0, n_timesteps: 10_000, threshold: -900, eval_episodes: 4, final_episodes: 16}  # tuning
methods:
  hc51: &hc51
    algo: hc51
    conf_file: field/guided.yml
    envs: &discrete [LunarLander-v3, CartPole-v1, Acrobot-v1, MountainCar-v0, LostSales-v0]
  dt-ppo: {<<: *hc51, algo: dt_ppo}
  dt-dqn: {<<: *hc51, algo: dt_dqn}
  c51: {algo: c51, conf_file: field/unguided.yml, envs: *discrete}
  dqn: {algo: dqn, conf_file: field/unguided.yml, envs: *discrete, hyperparams: &scaled {normalize: "{'norm_reward': False}"}}
  hc51-poor: {<<: *hc51, envs: [LunarLander-v3], hyperparams: {heuristic_kwargs: {flaw: poor}}}
  hc51-reversed: {<<: *hc51, envs: [LunarLander-v3], hyperparams: {heuristic_kwargs: {flaw: reversed}}}
  hc51-lean: {<<: *hc51, envs: [CartPole-v1], hyperparams: {heuristic: sb3_guided.envs.classic.cartpole_lean}}
  hc51-falling: &flawed
    <<: *hc51
    envs: [CartPole-v1]
    hyperparams: &pole {heuristic: flawed_rules.CartPole, heuristic_kwargs: {flaw: reversed}}
  hc51-random: {<<: *flawed, hyperparams: {<<: *pole, heuristic_kwargs: {flaw: random}}}
  hc51-noisy: {<<: *flawed, hyperparams: {<<: *pole, heuristic_kwargs: {flaw: noisy}}}
  hc51-half-right: {<<: *flawed, hyperparams: {<<: *pole, heuristic_kwargs: {flaw: half}}}
  hc51-braking: {<<: *hc51, envs: [Acrobot-v1], hyperparams: {heuristic: field_tasks.acrobot_brake}}

  hdsac: &hdsac
    algo: hdsac
    conf_file: field/guided.yml
    envs: &continuous
      - LunarLanderContinuous-v3
      - BipedalWalker-v3
      - Pendulum-v1
      - InvertedPendulum-v5
      - MountainCarContinuous-v0
      - SparseReacher-v0
      - LostSalesContinuous-v0
      - GymInvMgmt/Serial-v0
      - Reactor-v0
      - Tank-v0
  dt-sac: {<<: *hdsac, algo: dt_sac, envs: [InvertedPendulum-v5, LunarLanderContinuous-v3]}
  dsac: {algo: dsac, conf_file: field/unguided.yml, envs: *continuous}
  sac: {algo: sac, conf_file: field/unguided.yml, envs: *continuous, hyperparams: *scaled}
  hdsac-poor: {<<: *hdsac, envs: [LunarLanderContinuous-v3], hyperparams: {heuristic_kwargs: {continuous: true, flaw: poor}}}
  hdsac-reversed:
    {<<: *hdsac, envs: [LunarLanderContinuous-v3], hyperparams: {heuristic_kwargs: {continuous: true, flaw: reversed}}}
  hdsac-falling: &flawed_controller
    <<: *hdsac
    envs: [InvertedPendulum-v5]
    hyperparams: &pendulum {heuristic: flawed_rules.InvertedPendulum, heuristic_kwargs: {flaw: reversed}}
  hdsac-random: {<<: *flawed_controller, hyperparams: {<<: *pendulum, heuristic_kwargs: {flaw: random}}}
  hdsac-noisy: {<<: *flawed_controller, hyperparams: {<<: *pendulum, heuristic_kwargs: {flaw: noisy}}}
  hdsac-half-right: {<<: *flawed_controller, hyperparams: {<<: *pendulum, heuristic_kwargs: {flaw: half}}}
