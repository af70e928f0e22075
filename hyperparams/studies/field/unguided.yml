# Constructor defaults. The tank's time limit is for scoring only, so in training it never ends an episode.
default: &default {policy: MlpPolicy, n_timesteps: 100_000}
Tank-v0: {<<: *default, env_kwargs: {max_episode_steps: -1}}
