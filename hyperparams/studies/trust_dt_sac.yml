# DT-guided SAC with five heuristics, beside its unguided form, and beside itself with good advice on the fixed schedule.
envs: [InvertedPendulum-v5]
n_timesteps: 6000
seeds: 5
eval_episodes: 4
final_episodes: 16
methods:
  good: {algo: dt_sac, hyperparams: &good {heuristic: flawed_rules.InvertedPendulum, heuristic_kwargs: {flaw: none}}}
  noisy: {algo: dt_sac, hyperparams: {<<: *good, heuristic_kwargs: {flaw: noisy}}}
  half-right: {algo: dt_sac, hyperparams: {<<: *good, heuristic_kwargs: {flaw: half}}}
  random: {algo: dt_sac, hyperparams: {<<: *good, heuristic_kwargs: {flaw: random}}}
  reversed: {algo: dt_sac, hyperparams: {<<: *good, heuristic_kwargs: {flaw: reversed}}}
  good-fixed: {algo: dt_sac, hyperparams: {<<: *good, earn_trust: false}}
  unguided: {algo: sac, conf_file: baselines/sac.yml}
