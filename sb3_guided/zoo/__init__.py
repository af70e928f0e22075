"""Makes the stock RL Zoo know our algorithms, envs and hyperparameters. Importing this does not import the Zoo."""

from sb3_guided.zoo.registration import ALGOS, register, register_algorithms

__all__ = ["ALGOS", "register", "register_algorithms"]
