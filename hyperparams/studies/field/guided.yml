# Constructor defaults, and each task's rule.
extends: unguided.yml

LunarLander-v3: {heuristic: field_tasks.Pilot}
CartPole-v1: {heuristic: sb3_guided.envs.classic.cartpole_catch}
Acrobot-v1: {heuristic: sb3_guided.envs.classic.acrobot_pump}
MountainCar-v0: {heuristic: sb3_guided.envs.classic.mountain_car_swing}
LostSales-v0: {heuristic: field_tasks.whole_order_up_to_25}

LunarLanderContinuous-v3: {heuristic: field_tasks.Pilot, heuristic_kwargs: {continuous: true}}
BipedalWalker-v3: {heuristic: field_tasks.Gait}
Pendulum-v1: {heuristic: field_tasks.weak_swing}
InvertedPendulum-v5: {heuristic: sb3_guided.envs.classic.inverted_pendulum_pd}
MountainCarContinuous-v0: {heuristic: field_tasks.full_throttle}
SparseReacher-v0: {heuristic: sb3_guided.envs.reacher.weak_pull}
LostSalesContinuous-v0: {heuristic: field_tasks.order_up_to_25}
GymInvMgmt/Serial-v0: {heuristic: field_tasks.serial_base_stock}
Reactor-v0: {heuristic: field_tasks.ReactorPi}
Tank-v0: {heuristic: field_tasks.tank_p}
