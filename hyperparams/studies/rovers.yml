# The guidance-rewards poster's third experiment. Without guidance rewards, a return is at most 1.
envs: [Rovers-Coupling2-v0]
seeds: 3
n_timesteps: 150_000
eval_episodes: 16
methods:
  td3-ircr: {algo: ircr_td3}
  categorical-ircr: {algo: ircr_c51}
  td3:
    algo: ircr_td3
    hyperparams: &plain {replay_buffer_class: sb3_guided.GuidedReplayBuffer, replay_buffer_kwargs: {}}
  categorical: {algo: ircr_c51, hyperparams: {<<: *plain, v_max: 1}}
