# A task that ends on success, whose return is minus the steps taken. C51 has its Zoo settings.
envs: [Acrobot-v1]
seeds: 3
n_timesteps: 60_000
n_evaluations: 6
eval_episodes: 16
methods:
  ordinary-reward: {algo: c51}
  ircr: {algo: c51, hyperparams: &ircr {env_wrapper: sb3_guided.DelayedReward, replay_buffer_class: sb3_guided.IRCRReplayBuffer}}
  ircr-as-published: {algo: c51, hyperparams: {<<: *ircr, replay_buffer_kwargs: {pay_for_ending: false}}}
