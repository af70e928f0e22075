# DTPPO with five heuristics, beside its unguided form, and beside itself with good advice on the fixed schedule.
envs: [CartPole-v1, MiniGrid-DoorKey-6x6-v0]
n_timesteps: 16_000
seeds: 5
eval_episodes: 16
final_episodes: 48
methods:
  good: {algo: dt_ppo, hyperparams: &good {heuristic: flawed_rules.DiscreteTask, heuristic_kwargs: {flaw: none}}}
  noisy: {algo: dt_ppo, hyperparams: {<<: *good, heuristic_kwargs: {flaw: noisy}}}
  half-right: {algo: dt_ppo, hyperparams: {<<: *good, heuristic_kwargs: {flaw: half}}}
  random: {algo: dt_ppo, hyperparams: {<<: *good, heuristic_kwargs: {flaw: random}}}
  reversed: {algo: dt_ppo, hyperparams: {<<: *good, heuristic_kwargs: {flaw: reversed}}}
  good-fixed: {algo: dt_ppo, hyperparams: {<<: *good, earn_trust: false}}
  unguided: {algo: ppo, conf_file: baselines/ppo.yml}
