"""The agents that ship with the package."""

import csv
from pathlib import Path
from typing import Any

from sb3_guided.zoo.registration import ALGOS

#: A Zoo log folder.
FOLDER = Path(__file__).parents[1] / "pretrained"


def list_pretrained() -> list[dict[str, str]]:
    """Each agent's ``algo``, ``env``, training ``steps`` and ``score``."""
    return list(csv.DictReader((FOLDER / "scores.csv").read_text(encoding="utf-8").splitlines()))


def load_pretrained(algo: str, env_id: str, **kwargs: Any) -> Any:
    """Load a shipped agent. It is an ordinary model: it predicts, trains on, and can serve as a heuristic.

    :param kwargs: As for ``load``. To train on, pass ``env``, with the wrapper of the agent's hyperparameters if it has one
    """
    agents = [(agent["algo"], agent["env"]) for agent in list_pretrained()]
    if (algo, env_id) not in agents:
        known = ", ".join(f"{name} on {env}" for name, env in agents)
        raise ValueError(f"No {algo!r} agent for {env_id!r} ships with the package. These do: {known}.")
    return ALGOS[algo].load(FOLDER / algo / f"{env_id}_1" / f"{env_id}.zip", **kwargs)
