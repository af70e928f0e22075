"""Decision-theory-guided learning: a controller or a utility function gives a stock algorithm its start."""

from sb3_guided.dt.dt_dqn import DTDQN
from sb3_guided.dt.dt_ppo import DTPPO
from sb3_guided.dt.dt_sac import DTSAC

__all__ = ["DTDQN", "DTPPO", "DTSAC"]
