# Each entry adds a heuristic to that of c51.yml. What neither sets is a constructor default.
extends: c51.yml

# For your own task, add: -params heuristic:"'my_module.my_rule'"
default: {}
atari: {}

CartPole-v1: {heuristic: sb3_guided.envs.classic.cartpole_catch, n_timesteps: 30_000}
Acrobot-v1: {heuristic: sb3_guided.envs.classic.acrobot_pump, n_timesteps: 30_000}
MountainCar-v0: {heuristic: sb3_guided.envs.classic.mountain_car_swing, n_timesteps: 50_000}

MiniGrid-DoorKey-8x8-v0: &doorkey
  heuristic: sb3_guided.envs.doorkey.rules
  guidance_fraction: 0.5
  distillation: 0.5

MiniGrid-DoorKey-5x5-v0: *doorkey
MiniGrid-DoorKey-6x6-v0: *doorkey
MiniGrid-DoorKey-8x8-2Keys-v0: *doorkey
MiniGrid-DoorKey-8x8-4Keys-v0: *doorkey

# Here the rules find the goal too rarely to pass a trial in time.
MiniGrid-DoorKey-16x16-v0: &large
  <<: *doorkey
  earn_trust: false

MiniGrid-DoorKey-16x16-2Keys-v0: *large
MiniGrid-DoorKey-16x16-4Keys-v0: *large

# These rules lead into dead ends and would never pass a trial. They get a short, fixed schedule, and the agent explores.
OfficeCoffeeMail-v0: &office
  heuristic: sb3_guided.envs.office.coffee_rules
  earn_trust: false
  rho_max: 0.7
  guidance_fraction: 0.1
  distillation: 0.5

OfficePatrol-v0:
  <<: *office
  heuristic: sb3_guided.envs.office.patrol_rules
