# What delay does to DSAC, and what the two remedies get back. Episodes have 200 steps.
envs: [Pendulum-v1]
seeds: 3
n_timesteps: 10_000
n_evaluations: 5
eval_episodes: 16
final_episodes: 48
methods:
  no-delay: {algo: dsac, hyperparams: &small {batch_size: 128, policy_kwargs: {net_arch: [64, 64]}}}
  delay-10: {algo: dsac, hyperparams: {<<: *small, env_wrapper: {sb3_guided.DelayedReward: {delay: 10}}}}
  delay-50: {algo: dsac, hyperparams: {<<: *small, env_wrapper: {sb3_guided.DelayedReward: {delay: 50}}}}
  at-the-end: {algo: dsac, hyperparams: &late {<<: *small, env_wrapper: sb3_guided.DelayedReward}}
  at-the-end-ircr: {algo: dsac, hyperparams: {<<: *late, replay_buffer_class: sb3_guided.IRCRReplayBuffer}}
  at-the-end-rrd:
    algo: dsac
    hyperparams:
      <<: *late
      replay_buffer_class: sb3_guided.RRDReplayBuffer
      replay_buffer_kwargs: {net_arch: [64, 64], learning_rate: 1.0e-3}
