# HC51 with five heuristics, beside its unguided form, and beside itself with good advice on the fixed schedule.
envs: [CartPole-v1, MiniGrid-DoorKey-6x6-v0]
n_timesteps: 16_000
seeds: 5
eval_episodes: 16
final_episodes: 48
methods:
  good: {algo: hc51, hyperparams: &good {heuristic: flawed_rules.DiscreteTask, heuristic_kwargs: {flaw: none}}}
  noisy: {algo: hc51, hyperparams: {<<: *good, heuristic_kwargs: {flaw: noisy}}}
  half-right: {algo: hc51, hyperparams: {<<: *good, heuristic_kwargs: {flaw: half}}}
  random: {algo: hc51, hyperparams: {<<: *good, heuristic_kwargs: {flaw: random}}}
  reversed: {algo: hc51, hyperparams: {<<: *good, heuristic_kwargs: {flaw: reversed}}}
  good-fixed: {algo: hc51, hyperparams: {<<: *good, earn_trust: false}}
  unguided: {algo: c51}
