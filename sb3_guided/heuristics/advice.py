"""What a heuristic may return, and the arrays that it becomes.

For ``Discrete`` actions, advice is one utility per action: 1 for a suggested action, 0 for the others,
and all zeros for no advice. For ``Box`` actions it is the action, and NaN for no advice.
"""

import reprlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces


class HeuristicError(Exception):
    """A heuristic cannot be used, or broke its contract.

    This is no ``ValueError``, because the Zoo's ``-optimize`` takes those for bad luck and goes on.
    """


def read_advice(answers: Sequence[Any], action_space: spaces.Discrete | spaces.Box) -> np.ndarray:
    """Validate one answer per env, and stack them."""
    if isinstance(action_space, spaces.Box):
        return np.stack([_read_action(answer, action_space) for answer in answers])
    utilities = np.zeros((len(answers), action_space.n))
    for index, answer in enumerate(answers):
        if answer is not None:
            _write_utilities(utilities[index], answer, action_space)
    return utilities


def best_actions(utilities: np.ndarray) -> np.ndarray:
    """The mask of suggested actions: those of highest utility, unless all are equal."""
    best = utilities == utilities.max(axis=-1, keepdims=True)
    return best > best.all(axis=-1, keepdims=True)


def is_given(advice: np.ndarray, space: spaces.Discrete | spaces.Box) -> bool:
    """Whether one env's advice says anything."""
    return not np.isnan(advice).any() if isinstance(space, spaces.Box) else bool(best_actions(advice).any())


def follow(advice: np.ndarray, space: spaces.Discrete | spaces.Box, rng: np.random.Generator) -> Any:
    """An action for one env: one of the suggested ones, or any if there is no advice."""
    if isinstance(space, spaces.Box):
        action = advice if is_given(advice, space) else rng.uniform(space.low, space.high)
        return (action if np.issubdtype(space.dtype, np.floating) else action.round()).astype(space.dtype)
    candidates = np.flatnonzero(advice == advice.max())
    return int(space.start + candidates[rng.integers(len(candidates))])


def to_unit_range(actions: np.ndarray, space: spaces.Box) -> np.ndarray:
    """From the env's units to [-1, 1]. Small integer types would overflow on the way."""
    return 2 * (actions - space.low.astype(float)) / (space.high.astype(float) - space.low) - 1


def storable(advice: np.ndarray, space: spaces.Discrete | spaces.Box) -> np.ndarray:
    """All envs' advice as a replay buffer holds it: a row each, in which zeros mean no advice.

    That is the mask of suggested actions, or else the flat action scaled to [-1, 1] and followed by a 1.
    """
    if not isinstance(space, spaces.Box):
        return best_actions(advice)
    scaled = to_unit_range(advice, space).reshape(len(advice), -1)
    given = ~np.isnan(scaled[:, :1])
    return np.concatenate([np.where(given, scaled, 0), given], axis=1, dtype=np.float32)


def _refuse(answer: Any, problem: str) -> HeuristicError:
    return HeuristicError(f"The heuristic returned {reprlib.repr(answer)}: {problem}")


def _as_array(answer: Any) -> np.ndarray:
    try:
        array = np.asarray(answer)
    except (ValueError, TypeError, RuntimeError) as error:
        raise _refuse(answer, f"that is not advice ({error}). Return numbers, or None for no advice.") from None
    if array.dtype.kind not in "biuf":
        raise _refuse(answer, "that is not advice. Return numbers, or None for no advice.")
    if not np.isfinite(array).all():
        raise _refuse(answer, "advice must be finite, without NaN or inf. Return None for no advice.")
    return array


def _read_action(answer: Any, space: spaces.Box) -> np.ndarray:
    if answer is None:
        return np.full(space.shape, np.nan)
    action = _as_array(answer).astype(float)
    if action.shape != space.shape and not (action.ndim == 0 and space.shape == (1,)):
        raise _refuse(answer, f"its shape is {action.shape}. Return an action of shape {space.shape}.")
    return np.clip(action, space.low, space.high)


def _index(action: Any, space: spaces.Discrete) -> int:
    first, count = int(space.start), int(space.n)
    if isinstance(action, (bool, np.bool_)):
        if count != 2:
            raise _refuse(action, f"a bool cannot choose among {count} actions. Return an integer, or None.")
    elif not isinstance(action, (int, np.integer)):
        raise _refuse(action, "an action must be an integer. Convert it with int().")
    index = int(action) - first
    if not 0 <= index < count:
        raise _refuse(action, f"no such action. Return one from {first} to {first + count - 1}, or None for no advice.")
    return index


def _write_utilities(row: np.ndarray, answer: Any, space: spaces.Discrete) -> None:
    if isinstance(answer, (int, np.integer)):
        row[_index(answer, space)] = 1
    elif isinstance(answer, (set, frozenset)):
        for action in answer:
            row[_index(action, space)] = 1
    elif (array := _as_array(answer)).ndim == 0:
        row[_index(array.item(), space)] = 1
    elif array.size == 0:
        return
    elif array.dtype.kind in "iu":
        raise _refuse(
            answer,
            "a list of integers could be actions or a mask. Write actions as a set, {0, 2}, and a mask as bools, "
            "[True, False, True]. Utilities are floats, [1.0, 0.0, 0.5].",
        )
    elif array.shape != row.shape:
        raise _refuse(answer, f"its shape is {array.shape}. A mask or utilities need one value per action: {row.shape}.")
    else:
        row[:] = array
