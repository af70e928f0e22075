# The README's first example, beside stock SB3. All have their constructor's defaults.
envs: [CartPole-v1]
seeds: 5
n_timesteps: 20_000
eval_episodes: 10
final_episodes: 30
methods:
  HC51: {algo: hc51, conf_file: defaults.yml, hyperparams: {heuristic: sb3_guided.envs.classic.cartpole_lean}}
  DQN: {algo: dqn, conf_file: defaults.yml, hyperparams: &scaled {normalize: "{'norm_reward': False}"}}
  PPO: {algo: ppo, conf_file: defaults.yml, hyperparams: *scaled}
