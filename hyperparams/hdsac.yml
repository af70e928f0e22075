# Each entry adds a heuristic to that of dsac.yml. What neither sets is a constructor default.
extends: dsac.yml

# For your own task, add: -params heuristic:"'my_module.my_controller'"
default: {}

InvertedPendulum-v5:
  heuristic: sb3_guided.envs.classic.inverted_pendulum_pd

SparseReacher-v0:
  heuristic: sb3_guided.envs.reacher.weak_pull
