"""Asks a heuristic on behalf of one or many envs."""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from typing import Any

import numpy as np
from gymnasium import spaces

from sb3_guided.functional.choices import CHOICE_SPACES
from sb3_guided.functional.observations import each, rows
from sb3_guided.heuristics.advice import HeuristicError, read_advice
from sb3_guided.heuristics.forms import Heuristic, held_envs, is_batched, is_stateful, owner, resolve, takes_info


class Advisor:
    """Holds a heuristic's per-env state, and turns its answers into validated arrays.

    :param heuristic: Any form that the contract admits
    :param heuristic_kwargs: Arguments for a class or factory
    """

    def __init__(
        self,
        heuristic: Heuristic,
        action_space: spaces.Space[Any],
        n_envs: int = 1,
        heuristic_kwargs: dict[str, Any] | None = None,
    ):
        if not (
            isinstance(action_space, spaces.Box)
            or (isinstance(action_space, CHOICE_SPACES) and len(action_space.shape or ()) < 2)
        ):
            raise HeuristicError(f"Heuristics cannot advise on the actions {action_space}. Flatten them by TransformAction.")
        self.heuristic = heuristic
        self.action_space = action_space
        function = resolve(heuristic, heuristic_kwargs)
        self._batched = is_batched(function)
        self._takes_info = takes_info(function)
        self._stateful = is_stateful(owner(function))
        if self._batched and self._stateful:
            raise HeuristicError("A heuristic with reset() is copied for each env, so it cannot be @batched. Drop @batched.")
        self._copies: list[Any] = [_copy_state(function, n_envs) if self._stateful else function for _ in range(n_envs)]

    @property
    def needs_only_observations(self) -> bool:
        return not (self._stateful or self._takes_info)

    def reset(self, env_indices: Iterable[int]) -> None:
        """Tell the heuristic that these envs start an episode."""
        if self._stateful:
            for index in env_indices:
                owner(self._copies[index]).reset()

    def advise(self, observations: Any, infos: Sequence[dict[str, Any]], legal: np.ndarray | None = None) -> np.ndarray:
        """Advice for all envs, from their observations stacked as a ``VecEnv`` stacks them."""
        # The heuristic gets copies, so that one which edits its input cannot spoil the agent's experience.
        observations = each(np.ndarray.copy, observations)
        if self._batched:
            answers = self._split(self._ask(0, observations, list(infos)), len(infos))
        else:
            answers = [*map(self._ask, range(len(infos)), rows(observations), infos, strict=True)]
        return read_advice(answers, self.action_space, legal)

    def advise_one(self, obs: Any, info: dict[str, Any], legal: np.ndarray | None = None) -> np.ndarray:
        """Advice for the single env of this advisor, from an observation as that env returned it."""
        if self._batched:
            return self.advise(each(lambda part: np.array([part]), obs), [info], legal)[0]
        return read_advice([self._ask(0, deepcopy(obs), info)], self.action_space, legal)[0]

    def _ask(self, index: int, obs: Any, info: Any) -> Any:
        function = self._copies[index if self._stateful else 0]
        try:
            return function(obs, info=info) if self._takes_info else function(obs)
        except Exception as error:
            raise HeuristicError(
                f"The heuristic raised {error!r} on the observation\n{obs!r}\nIt should return None where it has no advice."
            ) from error

    def _split(self, answers: Any, n_envs: int) -> Sequence[Any]:
        if answers is None:
            return [None] * n_envs
        if not (isinstance(answers, (list, tuple)) or getattr(answers, "ndim", 0) > 0) or len(answers) != n_envs:
            raise HeuristicError(
                f"A @batched heuristic must return a list or array of {n_envs}, one per env, not {answers!r}."
            )
        return answers


def _copy_state(function: Any, n_envs: int) -> Any:
    """A deep copy, except of an env that the heuristic looks into: that copy would never move."""
    envs = held_envs(function)
    if envs and n_envs > 1:
        raise HeuristicError("This heuristic holds one env, and has to advise several. Pass what it needs through info.")
    try:
        return deepcopy(function, {id(env): env for env in envs})
    except TypeError as error:
        raise HeuristicError(f"A heuristic with reset() is copied for each env, and this one cannot be: {error}.") from error
