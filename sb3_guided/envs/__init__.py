"""The tasks, one module each with its heuristic. Registering them imports none of those modules."""

import gymnasium as gym

for _size in (8, 16):
    for _n_keys in (2, 4):
        gym.register(
            f"MiniGrid-DoorKey-{_size}x{_size}-{_n_keys}Keys-v0",
            entry_point="sb3_guided.envs.doorkey:MultiKeyDoorKeyEnv",
            kwargs={"size": _size, "n_keys": _n_keys},
        )
gym.register("OfficeCoffeeMail-v0", entry_point="sb3_guided.envs.office:CoffeeMailEnv")
gym.register("OfficePatrol-v0", entry_point="sb3_guided.envs.office:PatrolEnv")
gym.register("SparseReacher-v0", entry_point="sb3_guided.envs.reacher:SparseReacherEnv", max_episode_steps=100)
