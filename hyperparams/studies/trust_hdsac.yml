# HDSAC with five heuristics, beside its unguided form, and beside itself with good advice on the fixed schedule.
envs: [InvertedPendulum-v5]
n_timesteps: 6000
seeds: 5
eval_episodes: 4
final_episodes: 16
methods:
  good: {algo: hdsac, hyperparams: &good {heuristic: flawed_rules.InvertedPendulum, heuristic_kwargs: {flaw: none}}}
  noisy: {algo: hdsac, hyperparams: {<<: *good, heuristic_kwargs: {flaw: noisy}}}
  half-right: {algo: hdsac, hyperparams: {<<: *good, heuristic_kwargs: {flaw: half}}}
  random: {algo: hdsac, hyperparams: {<<: *good, heuristic_kwargs: {flaw: random}}}
  reversed: {algo: hdsac, hyperparams: {<<: *good, heuristic_kwargs: {flaw: reversed}}}
  good-fixed: {algo: hdsac, hyperparams: {<<: *good, earn_trust: false}}
  unguided: {algo: dsac}
