# The poster's second experiment, on a task where the agent should stay alive. All have the same networks, and an update per two steps.
envs: [EpisodicHopper-v0]
seeds: 3
n_timesteps: 100_000
eval_episodes: 4
final_episodes: 16
methods:
  sac-ircr: {algo: ircr_sac}
  sac: {algo: sac, conf_file: baselines/sac.yml}
  dsac-ircr: {algo: dsac}
  dsac-rrd:
    algo: dsac
    hyperparams:
      replay_buffer_class: sb3_guided.RRDReplayBuffer
      replay_buffer_kwargs: &small {net_arch: [128, 128], learning_rate: 1.0e-3}
  dsac-gasil: {algo: dsac, hyperparams: {replay_buffer_class: sb3_guided.baselines.GASILReplayBuffer, replay_buffer_kwargs: *small}}
