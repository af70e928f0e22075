"""The tasks, one module each with its heuristic. Registering them imports none of those modules."""

import gymnasium as gym

from sb3_guided.envs.delayed import DelayedReward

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
gym.register("EpisodicGrid-v0", entry_point="sb3_guided.envs.grid:EpisodicGridEnv")
for _name in ("Hopper", "HalfCheetah", "Walker2d", "Swimmer"):
    # As an additional wrapper it goes outside the time limit, which may be the caller's.
    gym.register(
        f"Episodic{_name}-v0",
        entry_point=gym.spec(f"{_name}-v5").entry_point,
        max_episode_steps=1000,
        additional_wrappers=(DelayedReward.wrapper_spec(delay=None),),
    )
for _coupling in (1, 2, 3):
    gym.register(
        f"Rovers-Coupling{_coupling}-v0", entry_point="sb3_guided.envs.rovers:RoversEnv", kwargs={"coupling": _coupling}
    )
gym.register("CartPole100-v0", entry_point="gymnasium.envs.classic_control.cartpole:CartPoleEnv", max_episode_steps=100)
for _size in range(3, 9):
    gym.register(f"Maze-{_size}x{_size}-v0", entry_point="sb3_guided.envs.maze:MazeEnv", kwargs={"size": _size})
