# The paper's Algorithm 5 with its settings: one update per 16 steps. The blend stays, so predict asks the heuristic.

SparseReacher-v0:
  heuristic: sb3_guided.envs.reacher.constant_torque
  blend: true
  guidance_fraction: 0.4
  final_guidance_weight: 0.2
  guided_acting: false
  distillation: 0
  policy: MlpPolicy
  normalize_observations: false
  env_kwargs: {max_episode_steps: 500}
  n_timesteps: 16_000_000
  n_envs: 16
  gradient_steps: 1
  learning_starts: 50_000
  learning_rate: 2.5e-4
  ent_coef: auto
  ent_coef_learning_rate: 3.0e-4
  batch_size: 128
  gamma: 0.9
  tau: 0.02
  n_steps: 1
  fit_reward_scale: false
  recency: 0
  average_actor: false
  policy_kwargs: dict(net_arch=dict(pi=[64, 64], qf=[256, 256]), activation_fn=nn.GELU, layer_norm=False, weigh_actions=False, mixed_precision=False)
