"""Stable-Baselines3 agents that learn from a heuristic, and then run without it."""

from sb3_guided import envs, migration
from sb3_guided.baselines import HeuristicReward
from sb3_guided.buffers import GuidedReplayBuffer, IRCRReplayBuffer, RRDReplayBuffer
from sb3_guided.c51 import C51, HC51
from sb3_guided.common.masks import VecShowMasks
from sb3_guided.dsac import DSAC, HDSAC
from sb3_guided.dt import DTDQN, DTPPO, DTSAC
from sb3_guided.envs.delayed import DelayedReward
from sb3_guided.guidance.prefill import prefill
from sb3_guided.guidance.verdict import Verdict
from sb3_guided.heuristics import HeuristicError, HeuristicReport, batched, check_heuristic
from sb3_guided.nn.export import export
from sb3_guided.zoo import load_pretrained, load_zoo_agent, register

migration.install()

__version__ = "0.1.0"
__all__ = [
    "C51",
    "DSAC",
    "DTDQN",
    "DTPPO",
    "DTSAC",
    "HC51",
    "HDSAC",
    "DelayedReward",
    "GuidedReplayBuffer",
    "HeuristicError",
    "HeuristicReport",
    "HeuristicReward",
    "IRCRReplayBuffer",
    "RRDReplayBuffer",
    "VecShowMasks",
    "Verdict",
    "batched",
    "check_heuristic",
    "envs",
    "export",
    "load_pretrained",
    "load_zoo_agent",
    "prefill",
    "register",
]
