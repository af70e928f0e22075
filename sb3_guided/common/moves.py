"""A map of where actions have led, in tasks whose observations repeat exactly."""

import math
from collections import deque

import numpy as np

from sb3_guided.functional.choices import Choices

type Action = tuple[int, ...]
#: An observation's fingerprint, and the action taken on it.
type Move = tuple[int, Action]
#: The next observation's fingerprint, if the move was wasted; or one of the three below.
type Outcome = int | str
EXIT, PROGRESS, SEVERAL = "exit", "progress", "several"


class Moves:
    """Remembers the outcome of each move, and finds the way to the nearest one that is untried or an exit."""

    #: A search gives up after this many observations.
    REACH = 500

    def __init__(self, choices: Choices):
        self.choices = choices
        self._outcomes: dict[int, dict[Action, Outcome]] = {}
        #: How many actions were legal on each observation, where there are masks.
        self._n_legal: dict[int, int] = {}
        self.size = 0

    def note(self, move: Move, outcome: Outcome) -> bool:
        """Whether the move has only ever had this outcome."""
        here, action = move
        outcomes = self._outcomes.setdefault(here, {})
        self.size += action not in outcomes
        if outcomes.setdefault(action, outcome) != outcome:
            outcomes[action] = SEVERAL
        return outcomes[action] == outcome

    def note_legal(self, here: int, legal: np.ndarray) -> None:
        self._n_legal[here] = math.prod(self.choices.split(legal, False)[0].sum(axis=-1).tolist())

    def way_out(self, start: int, legal: np.ndarray | None) -> Action | None:
        """The first action of the shortest such way, by breadth-first search; or ``None`` if there is none."""
        n_actions = math.prod(self.choices.sizes)
        first_actions: dict[int, Action | None] = {start: None}
        pending = deque([start])
        while pending and len(first_actions) < self.REACH:
            here = pending.popleft()
            outcomes, first = self._outcomes.get(here, {}), first_actions[here]
            for action, outcome in outcomes.items():
                if first is None and legal is not None and not legal[self.choices.columns(np.array(action))].all():
                    continue
                if outcome == EXIT:
                    return first or action
                if isinstance(outcome, int) and outcome not in first_actions:
                    first_actions[outcome] = first or action
                    pending.append(outcome)
            if len(outcomes) < self._n_legal.get(here, n_actions):
                return first or self._untried(outcomes, legal)
        return None

    def _untried(self, outcomes: dict[Action, Outcome], legal: np.ndarray | None) -> Action:
        while True:
            action = tuple(self.choices.best(np.random.random((1, self.choices.n)), legal)[0].tolist())
            if action not in outcomes:
                return action
