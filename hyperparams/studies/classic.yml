# Constructor defaults, with and without a rule of thumb.
envs:
  - {id: CartPole-v1, threshold: 475}
  - {id: Acrobot-v1, threshold: -100}
seeds: 5
n_timesteps: 30_000
n_evaluations: 30
eval_episodes: 16
final_episodes: 200
methods:
  c51: {algo: c51, conf_file: defaults.yml}
  catch: {algo: hc51, conf_file: defaults.yml, envs: [CartPole-v1], hyperparams: {heuristic: sb3_guided.envs.classic.cartpole_catch}}
  lean: {algo: hc51, conf_file: defaults.yml, envs: [CartPole-v1], hyperparams: {heuristic: sb3_guided.envs.classic.cartpole_lean}}
  pump: {algo: hc51, conf_file: defaults.yml, envs: [Acrobot-v1], hyperparams: {heuristic: sb3_guided.envs.classic.acrobot_pump}}
