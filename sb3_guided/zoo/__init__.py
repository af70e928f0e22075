"""Makes the stock RL Zoo know our algorithms, envs and hyperparameters. Importing this does not import the Zoo."""

from sb3_guided.zoo.agent import ZooAgent, load_zoo_agent
from sb3_guided.zoo.pretrained import load_pretrained
from sb3_guided.zoo.registration import ALGOS, register, register_algorithms

__all__ = ["ALGOS", "ZooAgent", "load_pretrained", "load_zoo_agent", "register", "register_algorithms"]
