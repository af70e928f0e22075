"""Lets files that earlier releases pickled find the names that have moved since.

Stock SB3 loads some of those files, such as a ``SAC`` with one of our buffers, so this works at the level of imports.
"""

import pkgutil
import sys
from functools import partial
from types import ModuleType
from typing import Any

from torch import nn

from sb3_guided.nn.mlp import Mlp

#: For each module of 0.1.0, where the names that it pickled are now. Both sides leave out ``sb3_guided.``.
MOVED = {
    "baselines.learned_rewards": {
        "RRDReplayBuffer": "buffers.learned_rewards:RRDReplayBuffer",
        "GASILReplayBuffer": "baselines.gasil:GASILReplayBuffer",
    },
    "common.mlp": {
        "Mlp": "migration:_StoredMlp",
        **dict.fromkeys(("_linear", "_layer_norm", "_relu", "_tanh", "_gelu"), "migration:_Dropped"),
    },
    "common.optimizer": {"FusedAdam": "nn.optimizer:FusedAdam"},
    "dt.distribution": {"BiasedCategorical": "dt.distributions:BiasedCategorical"},
    "common.regions": dict.fromkeys(("Episode", "Region"), "migration:_Dropped"),
    "common.trust": {"Trust": "migration:_Dropped"},
    "dt.policies": {
        "LeanQNetwork": "dt.policies:QuickQNetwork",
        "LeanDQNPolicy": "dt.policies:DTDQNPolicy",
        "LeanCnnDQNPolicy": "dt.policies:CnnDTDQNPolicy",
        "LeanMultiInputDQNPolicy": "dt.policies:MultiInputDTDQNPolicy",
        "LeanActorCriticPolicy": "dt.policies:DTPPOPolicy",
        "LeanCnnActorCriticPolicy": "dt.policies:CnnDTPPOPolicy",
        "LeanMultiInputActorCriticPolicy": "dt.policies:MultiInputDTPPOPolicy",
    },
}


class _Dropped:
    """Stands for what nothing reads any longer, and is not saved again."""

    def __new__(cls, *args: Any) -> Any:
        return super().__new__(cls)


class _StoredMlp(nn.Sequential):
    """Becomes an :class:`Mlp` with the stored layers. The functions that were stored beside them are dropped."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__class__ = Mlp  # type: ignore[assignment]
        Mlp.__init__(self, *state["_modules"].values(), exact_input=True)  # type: ignore[arg-type]


def _find(module: str, name: str) -> Any:
    if name not in MOVED[module]:
        raise AttributeError(f"module 'sb3_guided.{module}' has no attribute {name!r}")
    return pkgutil.resolve_name(f"sb3_guided.{MOVED[module][name]}")


def install() -> None:
    """Call it once the package's own modules are imported."""
    for module in MOVED:
        path = f"sb3_guided.{module}"
        vars(sys.modules.setdefault(path, ModuleType(path)))["__getattr__"] = partial(_find, module)
