"""The DT-guided paper's decision-theory agent, which does not learn."""

from typing import Any

import numpy as np

from sb3_guided.heuristics.forms import Heuristic, resolve, takes_info


class UtilityAgent:
    """A heuristic that draws its action from ``softmax(utilities / temperature)``.

    :param utilities: A heuristic without state that returns one utility per action
    """

    def __init__(self, utilities: Heuristic, temperature: float = 0.5):
        self.utilities = resolve(utilities)
        self.takes_info = takes_info(self.utilities)
        self.temperature = temperature

    def __call__(self, obs: Any, info: dict[str, Any]) -> int:
        utilities = self.utilities(obs, info=info) if self.takes_info else self.utilities(obs)
        return int(np.random.gumbel(utilities, self.temperature).argmax())
