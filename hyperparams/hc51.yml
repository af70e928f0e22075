# Each entry adds a heuristic to that of c51.yml. What neither sets is a constructor default.
extends: c51.yml

# For your own task, add: -params heuristic:"'my_module.my_rule'"
default: {}
atari: {}

CartPole-v1: {heuristic: sb3_guided.envs.classic.cartpole_catch, n_timesteps: 30_000}
Acrobot-v1: {heuristic: sb3_guided.envs.classic.acrobot_pump, n_timesteps: 30_000}
MountainCar-v0: {heuristic: sb3_guided.envs.classic.mountain_car_swing, n_timesteps: 50_000}

MiniGrid-DoorKey-8x8-v0: &doorkey {heuristic: sb3_guided.envs.doorkey.rules}
MiniGrid-DoorKey-5x5-v0: *doorkey
MiniGrid-DoorKey-6x6-v0: *doorkey
MiniGrid-DoorKey-8x8-2Keys-v0: *doorkey
MiniGrid-DoorKey-8x8-4Keys-v0: *doorkey
MiniGrid-DoorKey-16x16-v0: *doorkey
MiniGrid-DoorKey-16x16-2Keys-v0: *doorkey
MiniGrid-DoorKey-16x16-4Keys-v0: *doorkey

OfficeCoffeeMail-v0: {heuristic: sb3_guided.envs.office.coffee_rules}
OfficePatrol-v0: {heuristic: sb3_guided.envs.office.patrol_rules}
