"""What a heuristic may return, and the arrays that it becomes.

For discrete actions, advice is one utility per choice: 1 for a suggested one, 0 for the others,
and all zeros for no advice. For ``Box`` actions it is the action, and NaN for no advice.
"""

import reprlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from sb3_guided.functional.choices import Choices


class HeuristicError(Exception):
    """A heuristic cannot be used, or broke its contract.

    This is no ``ValueError``, because the Zoo's ``-optimize`` takes those for bad luck and goes on.
    """


def read_advice(answers: Sequence[Any], action_space: spaces.Space[Any], legal: np.ndarray | None = None) -> np.ndarray:
    """Validate one answer per env, and stack them."""
    if isinstance(action_space, spaces.Box):
        return _read_actions(answers, action_space)
    choices = Choices.of(action_space)
    utilities = np.zeros((len(answers), choices.n))
    for row, answer in zip(utilities, answers, strict=True):
        if answer is not None and choices.shape:
            _write_parts(row, answer, choices)
        elif answer is not None:
            _write_utilities(row, answer, choices.starts[0])
    _refuse_unless_finite(answers, utilities)
    return within(utilities, action_space, legal)


def within(utilities: np.ndarray, space: spaces.Space[Any], legal: np.ndarray | None) -> np.ndarray:
    """Give illegal choices the utility of the worst legal one, so that they are never suggested."""
    if legal is None:
        return utilities
    choices = Choices.of(space)
    parts = choices.split(np.where(legal, utilities, np.inf), np.inf)
    return choices.join(np.where(parts < np.inf, parts, parts.min(axis=-1, keepdims=True)))


def best_actions(utilities: np.ndarray) -> np.ndarray:
    """The mask of suggested choices: those of highest utility, unless all are equal. NaN is no choice."""
    return (utilities == np.fmax.reduce(utilities, axis=-1, keepdims=True)) & (
        utilities > np.fmin.reduce(utilities, axis=-1, keepdims=True)
    )


def follow(stored: np.ndarray, space: spaces.Space[Any], rng: Any, legal: np.ndarray | None = None) -> np.ndarray:
    """Each env's advised action, as indices or scaled to [-1, 1]. It is random where the advice leaves that open.

    :param stored: What :func:`storable` gave
    :param rng: A NumPy generator, or ``numpy.random``
    """
    if isinstance(space, spaces.Box):
        advised, given = stored[:, :-1], stored[:, -1:]
        return np.where(given, advised, rng.uniform(-1, 1, advised.shape)).astype(np.float32)
    return Choices.of(space).best(stored + rng.random(stored.shape), legal)


def act_on(advice: np.ndarray, space: spaces.Space[Any], rng: Any, legal: np.ndarray | None = None) -> np.ndarray:
    """:func:`follow` in the env's own units, where a controller's action stays exactly as it gave it."""
    if not isinstance(space, spaces.Box):
        return Choices.of(space).actions(follow(storable(advice, space), space, rng, legal))
    actions = (
        np.where(np.isnan(advice), rng.uniform(space.low, space.high, advice.shape), advice)
        if np.isnan(advice).any()
        else advice
    )
    return (actions if np.issubdtype(space.dtype, np.floating) else actions.round()).astype(space.dtype)


def is_given(advice: np.ndarray, space: spaces.Space[Any]) -> bool:
    """Whether one env's advice says anything."""
    return not np.isnan(advice).any() if isinstance(space, spaces.Box) else bool(storable(advice[None], space).any())


def to_unit_range(actions: np.ndarray, space: spaces.Box) -> np.ndarray:
    """From the env's units to [-1, 1]. Small integer types would overflow on the way."""
    return 2 * (actions - space.low.astype(float)) / (space.high.astype(float) - space.low) - 1


def storable(advice: np.ndarray, space: spaces.Space[Any]) -> np.ndarray:
    """All envs' advice as a replay buffer holds it: a row each, in which zeros mean no advice.

    That is the mask of suggested actions, or else the flat action scaled to [-1, 1] and followed by a 1.
    """
    if not isinstance(space, spaces.Box):
        choices = Choices.of(space)
        return choices.join(best_actions(choices.split(advice, np.nan)))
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
    return array


def _read_actions(answers: Sequence[Any], space: spaces.Box) -> np.ndarray:
    actions = np.zeros((len(answers), *space.shape))
    for index, answer in enumerate(answers):
        if answer is not None:
            action = _as_array(answer)
            if action.shape != space.shape and not (action.ndim == 0 and space.shape == (1,)):
                raise _refuse(answer, f"its shape is {action.shape}. Return an action of shape {space.shape}.")
            actions[index] = action
    _refuse_unless_finite(answers, actions)
    actions[[answer is None for answer in answers]] = np.nan
    return actions.clip(space.low, space.high)


def _refuse_unless_finite(answers: Sequence[Any], rows: np.ndarray) -> None:
    if not np.isfinite(rows).all():
        culprit = answers[int(np.argwhere(~np.isfinite(rows))[0, 0])]
        raise _refuse(culprit, "advice must be finite, without NaN or inf. Return None for no advice.")


def _index(action: Any, first: int, count: int) -> int:
    if isinstance(action, (bool, np.bool_)):
        if count != 2:
            raise _refuse(action, f"a bool cannot choose among {count} actions. Return an integer, or None.")
    elif not isinstance(action, (int, np.integer)):
        raise _refuse(action, "an action must be an integer. Convert it with int(), or return None for no advice.")
    index = int(action) - first
    if not 0 <= index < count:
        raise _refuse(action, f"no such action. Return one from {first} to {first + count - 1}, or None for no advice.")
    return index


def _write_parts(row: np.ndarray, answer: Any, choices: Choices) -> None:
    """Each entry of the answer is advice on one part of the action."""
    if not (isinstance(answer, (list, tuple)) or np.ndim(answer)) or len(answer) != choices.n_parts:
        raise _refuse(
            answer,
            f"an action has {choices.n_parts} parts. Return a list with an entry for each: a choice, a set of choices, "
            "utilities, or None for no advice on that part.",
        )
    for entry, offset, size, first in zip(answer, choices.offsets, choices.sizes, choices.starts, strict=True):
        if isinstance(entry, (float, np.floating)) and float(entry).is_integer():  # such as what np.clip makes of observations
            entry = int(entry)
        if entry is not None:
            _write_utilities(row[offset : offset + size], entry, first)


def _write_utilities(row: np.ndarray, answer: Any, first: int) -> None:
    if isinstance(answer, (int, np.integer)):
        row[_index(answer, first, len(row))] = 1
    elif isinstance(answer, (set, frozenset)):
        for action in answer:
            row[_index(action, first, len(row))] = 1
    elif (array := _as_array(answer)).ndim == 0:
        row[_index(array.item(), first, len(row))] = 1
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
