"""The forms in which users hand over a heuristic, each brought to one calling convention."""

import functools
import inspect
import pkgutil
from collections.abc import Callable
from copy import deepcopy
from typing import Any, Protocol

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env import VecEnv

from sb3_guided.heuristics.advice import HeuristicError
from sb3_guided.heuristics.signatures import signature


class Predictor(Protocol):
    """Anything with SB3's ``predict``."""

    def predict(self, observation: Any, *args: Any, **kwargs: Any) -> Any: ...


type Heuristic = Callable[..., Any] | Predictor | str


def batched[Function: Callable[..., Any]](function: Function) -> Function:
    """Mark a heuristic that takes all envs' observations at once, and returns one piece of advice for each."""
    function.sb3_guided_batched = True  # type: ignore[attr-defined]
    return function


def is_batched(heuristic: Callable[..., Any]) -> bool:
    if isinstance(heuristic, functools.partial):
        return is_batched(heuristic.func)
    return any(hasattr(function, "sb3_guided_batched") for function in (heuristic, type(heuristic).__call__))


def takes_info(heuristic: Callable[..., Any]) -> bool:
    return "info" in signature(heuristic).parameters


def is_stateful(heuristic: object) -> bool:
    return callable(getattr(heuristic, "reset", None)) and not isinstance(heuristic, gym.Env)


def owner(function: Callable[..., Any]) -> Any:
    """What holds a heuristic's state: the object of a bound method, such as ``controller.act``, or else itself."""
    return function.__self__ if inspect.ismethod(function) else function


def held_envs(function: Callable[..., Any]) -> list[Any]:
    """The envs among a heuristic's attributes, its bound arguments, and the outer variables that it names."""
    values = [owner(function), *getattr(owner(function), "__dict__", {}).values()]
    if isinstance(function, functools.partial):
        values += [*function.args, *function.keywords.values(), *held_envs(function.func)]
    elif inspect.isfunction(function):
        outer = inspect.getclosurevars(function)
        values += [*outer.nonlocals.values(), *outer.globals.values()]
    return [value for value in values if isinstance(value, (gym.Env, VecEnv))]


class AgentHeuristic:
    """An agent's deterministic actions as advice. A recurrent agent keeps one state per env."""

    def __init__(self, agent: Predictor):
        self.agent = agent
        self.state: Any = None
        self.takes_state = "episode_start" in signature(agent.predict).parameters

    def __deepcopy__(self, memo: dict[int, Any]) -> AgentHeuristic:
        return AgentHeuristic(deepcopy(self.agent) if is_stateful(self.agent) else self.agent)

    def reset(self) -> None:
        self.state = None
        if is_stateful(self.agent):
            self.agent.reset()  # type: ignore[attr-defined]

    def __call__(self, obs: Any) -> Any:
        memory = {"state": self.state, "episode_start": np.array([self.state is None])} if self.takes_state else {}
        action, self.state = self.agent.predict(obs, deterministic=True, **memory)
        return action


def resolve(heuristic: Heuristic, kwargs: dict[str, Any] | None = None) -> Callable[..., Any]:
    """Import, construct or wrap ``heuristic`` until it is a function of the observation."""
    found: Any = import_path(heuristic) if isinstance(heuristic, str) else heuristic
    if inspect.isclass(found) or kwargs is not None:
        try:
            found = found(**(kwargs or {}))
        except TypeError as error:
            raise HeuristicError(
                f"Could not build the heuristic {heuristic!r} from heuristic_kwargs={kwargs}: {error}. "
                "heuristic_kwargs are the arguments of a class, or of a function that returns the heuristic."
            ) from error
    if inspect.ismethod(found) and found.__name__ == "predict":
        found = found.__self__
    if hasattr(found, "predict"):
        return AgentHeuristic(found)
    if not callable(found):
        raise HeuristicError(
            f"{found!r} is not a heuristic. Pass a function of the observation, an agent with predict(), "
            "a class, or an import path such as 'my_package.rules.lean'."
        )
    try:
        signature(found).bind("obs", **({"info": {}} if takes_info(found) else {}))
    except TypeError as error:
        raise HeuristicError(
            f"The heuristic {found!r} must take (obs) or (obs, info): {error}. "
            "If it is a factory that returns the heuristic, pass heuristic_kwargs, which may be {}."
        ) from None
    return found


def import_path(path: str) -> Any:
    try:
        return pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise HeuristicError(
            f"Could not import {path!r}: {error}. Give it as 'module.name', "
            "and install that module or put its folder on PYTHONPATH."
        ) from error
