"""Reads logged steps, in the env's own units, from the files and objects that people keep them in."""

import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.preprocessing import get_action_dim

from sb3_guided.functional.observations import each
from sb3_guided.guidance.log_files import AMBIGUOUS, open_log, plain

#: Other names that a dict or an npz file may use.
ALIASES = {"observation": "obs", "observations": "obs", "actions": "action", "rewards": "reward"}
ALIASES |= {"terminations": "terminated", "terminals": "terminated", "truncations": "truncated", "timeouts": "truncated"}
OPTIONAL = ("reward", "episode", "terminated", "truncated")
#: What comes before the id of a dataset that Minari has on disk.
MINARI = "minari:"
TRUTHS = {"true": "1", "false": "0"}


@dataclass
class Log:
    """A row per step, in order within each episode.

    :param obs: As the env returns them; a dict of arrays for a ``Dict`` space
    :param ends: Whether each row is the last of its episode
    """

    obs: Any
    actions: np.ndarray
    rewards: np.ndarray | None
    ends: np.ndarray
    terminated: np.ndarray

    @cached_property
    def digest(self) -> int:
        """Tells it from another log."""
        parts = [*self.obs.values()] if isinstance(self.obs, dict) else [self.obs]
        return zlib.crc32(str([zlib.crc32(np.ascontiguousarray(part).data) for part in (*parts, self.actions)]).encode())


def read_log(source: Any, observation_space: Any, action_space: Any, columns: Mapping[str, Any] | None = None) -> Log:
    """:param source: The path of a CSV, Parquet, npz or SB3 replay buffer file; or a dict of arrays, a DataFrame, a buffer
        or a Minari dataset
    :param columns: The user's names for ``obs`` and ``action``, each a list, and for any of :data:`OPTIONAL`
    """
    if unknown := set(columns or {}) - {"obs", "action", *OPTIONAL, *getattr(observation_space, "spaces", ())}:
        raise ValueError(f"demonstration_columns has {sorted(unknown)}. Its keys are obs, action, {', '.join(OPTIONAL)}.")
    names = {plain(role): [name] if isinstance(name, str) else list(name) for role, name in (columns or {}).items()}
    if isinstance(source, str) and source.startswith(MINARI):
        source = load_minari(source.removeprefix(MINARI))
    if isinstance(source, (str, Path)):
        parts = observation_space.values() if isinstance(observation_space, spaces.Dict) else [observation_space]
        source = open_log(Path(source), names, doubles=any(part.dtype == np.float64 for part in (*parts, action_space)))
    if isinstance(source, ReplayBuffer):
        source = _from_buffer(source, action_space)
    if hasattr(source, "iterate_episodes"):
        source = _from_minari(source)
    if not (isinstance(source, Mapping) or hasattr(source, "columns")):
        raise TypeError(
            f"demonstrations must be a path, a dict of arrays, a DataFrame, a replay buffer or a Minari dataset, "
            f"not {type(source)}."
        )
    return _Table(source, names).read(observation_space, action_space)


def _from_buffer(buffer: Any, space: Any) -> dict[str, Any]:
    """One env's steps after another's, oldest first."""

    def rows(array: Any) -> Any:
        return each(lambda part: part[order].swapaxes(0, 1).reshape(-1, *part.shape[2:]), array)

    order = (np.arange(buffer.size()) + buffer.pos * buffer.full) % buffer.buffer_size
    actions, ends, timeouts = rows(buffer.actions), rows(buffer.dones) > 0, rows(buffer.timeouts) > 0
    if isinstance(space, spaces.Box):
        actions = (space.low.ravel() + (actions + 1) / 2 * (space.high.astype(float) - space.low).ravel()).clip(
            space.low.ravel(), space.high.ravel()
        )
    cut = np.arange(1, len(ends) + 1) % max(len(order), 1) == 0
    cut |= ~rows(buffer.continues) if hasattr(buffer, "continues") else False
    steps = {"obs": rows(buffer.observations), "action": actions, "reward": rows(buffer.rewards)}
    return steps | {"terminated": ends & ~timeouts, "truncated": timeouts | (cut & ~ends)}


def load_minari(dataset_id: str) -> Any:
    try:
        import minari
    except ImportError:
        raise ImportError("Reading a Minari dataset needs that package: pip install '.[minari]'.") from None
    return minari.load_dataset(dataset_id)


def _from_minari(dataset: Any) -> dict[str, Any]:
    episodes = list(dataset.iterate_episodes())
    if not episodes:
        raise ValueError("The Minari dataset has no episodes. Pass one that has.")
    # An episode also holds the observation after its last step.
    steps = {
        "obs": each(lambda *parts: np.concatenate([part[:-1] for part in parts]), *(one.observations for one in episodes))
    }
    for name in ("actions", "rewards", "terminations", "truncations"):
        steps[name] = np.concatenate([getattr(one, name) for one in episodes])
    return steps | {"episode": np.repeat(np.arange(len(episodes)), [len(one.rewards) for one in episodes])}


def _unnest(cell: Any) -> Any:
    """Parquet gives a matrix as an array of arrays. One whose rows differ in shape stays that."""
    if not (isinstance(cell, np.ndarray) and cell.dtype == object and cell.ndim):
        return cell
    parts = [*map(_unnest, cell)]
    return np.stack(parts) if len({*map(np.shape, parts)}) == 1 else cell


class _Table:
    """Columns, or whole arrays, by name in any letter case."""

    def __init__(self, source: Any, names: dict[str, list[str]]):
        self.source, self.names = source, names
        self.keys = {ALIASES.get(plain(key), plain(key)): key for key in source} | {plain(key): key for key in source}
        self.row_numbers = source.index if hasattr(source, "columns") else None

    def read(self, observation_space: Any, action_space: Any) -> Log:
        import pandas as pd

        actions = self._block("action", get_action_dim(action_space), action_space).reshape(-1, *action_space.shape)
        if isinstance(observation_space, spaces.Dict):
            parts = self.source[self.keys["obs"]] if "obs" in self.keys else None
            table = _Table(parts, {}) if isinstance(parts, Mapping) else self
            obs: Any = {key: table._observations(plain(key), part) for key, part in observation_space.items()}
        else:
            obs = self._observations("obs", observation_space)
        found = {role: self._block(role, 1)[:, 0] for role in ("reward", "terminated", "truncated") if self._columns(role)}
        lengths = {len(column) for column in (actions, *found.values(), *(obs.values() if isinstance(obs, dict) else [obs]))}
        if len(lengths) > 1 or not len(actions):
            raise ValueError(f"The demonstrations have {sorted(lengths)} rows. Give one row per step, in every column.")
        if {"done", "dones"} & self.keys.keys() and not ({"terminated", "truncated"} & found.keys()):
            raise ValueError(
                "The demonstrations have a column done, which could mean that an episode ended or that its time ran out. "
                'Say which: demonstration_columns={"terminated": "done"}, or {"truncated": "done"}.'
            )
        terminated = found.get("terminated", np.zeros(len(actions))) != 0
        ends = terminated | (found.get("truncated", 0) != 0)
        for key in self._columns("episode"):
            episodes = np.asarray(self.source[key])
            self._refuse(pd.isna(episodes), key, episodes, "every row needs its episode")
            ends[:-1] |= episodes[1:] != episodes[:-1]
        ends[-1] = True
        actions = actions if isinstance(action_space, spaces.Box) else actions.astype(np.int64)
        return Log(obs, actions, found.get("reward"), ends, terminated)

    def _observations(self, role: str, space: Any) -> np.ndarray:
        is_box, is_float = isinstance(space, spaces.Box), space.dtype.kind == "f"
        values = self._block(role, int(np.prod(space.shape)), None if is_box else space, space.dtype if is_float else None)
        if not is_float and values.dtype != space.dtype:
            self._refuse((values.astype(space.dtype) != values).any(axis=1), role, values, f"it must fit {space.dtype}")
        shape = np.shape(_unnest(next(iter(self.source[self._columns(role)[0]]), 0)))
        if len(shape) == 3 and shape != space.shape and (*shape[1:], shape[0]) == space.shape:  # SB3 stores channels first
            values = values.reshape(-1, *shape).transpose(0, 2, 3, 1)
        elif len(shape) > 1 and shape != space.shape:
            raise ValueError(
                f"The demonstrations' {role} have the shape {shape}, and the env's have {space.shape}. Reshape them."
            )
        return values.reshape(-1, *space.shape).astype(space.dtype, copy=False)

    def _columns(self, role: str) -> list[Any]:
        if role in self.names:
            keys = {plain(key): key for key in self.source}
            if missing := [name for name in self.names[role] if plain(name) not in keys]:
                raise ValueError(f"The demonstrations have no column {missing[0]!r}. They have {list(self.source)[:30]}.")
            return [keys[plain(name)] for name in self.names[role]]
        numbered = {
            int(found[1]): key
            for name, key in self.keys.items()
            if (found := re.fullmatch(rf"{re.escape(role)}_?(\d+)", name))
        }
        return [self.keys[role]] if role in self.keys else [numbered[index] for index in sorted(numbered)]

    def _block(self, role: str, width: int, space: Any = None, dtype: Any = None) -> np.ndarray:
        """``(rows, width)`` numbers, which lie in ``space`` if one is given."""
        keys = self._columns(role)
        parts = [self._numbers(key) for key in keys]
        if (found := sum(part.shape[1] for part in parts)) != width:
            raise ValueError(
                f"The env has {width} numbers for {role}, and the demonstrations have {found}, in the columns {keys[:30]}. "
                f"Name them {role}_0, {role}_1 and so on, or list them in demonstration_columns."
            )
        if len({len(part) for part in parts}) > 1:
            raise ValueError(f"The columns {keys} of the demonstrations differ in length. Give one row per step.")
        block = parts[0] if len(parts) == 1 else np.hstack(parts, dtype=dtype, casting="unsafe")
        for index in range(width if space is not None else 0):
            self._check_range(block[:, index], keys[index] if len(keys) == width else f"{keys[0]}[{index}]", space, index)
        return block

    def _check_range(self, values: np.ndarray, key: Any, space: Any, index: int) -> None:
        if isinstance(space, spaces.Box):
            low, high = float(space.low.flat[index]), float(space.high.flat[index])
            slack = 1e-6 * max(high - low, abs(low), abs(high))  # for bounds that were rounded on the way
            return self._refuse(
                (values < low - slack) | (values > high + slack), key, values, f"it must be from {low:g} to {high:g}"
            )
        first = 0 if isinstance(space, spaces.MultiBinary) else int(np.ravel(space.start)[index])
        count = (
            2
            if isinstance(space, spaces.MultiBinary)
            else int(np.ravel(space.nvec if hasattr(space, "nvec") else space.n)[index])
        )
        wrong = (values < first) | (values >= first + count) | (values % 1 != 0)
        self._refuse(wrong, key, values, f"it must be a whole number from {first} to {first + count - 1}")

    def _numbers(self, key: Any) -> np.ndarray:
        given = values = np.asarray(self.source[key])
        if given.dtype.kind == "O" and len(given) and isinstance(given[0], (list, np.ndarray)):  # an array in each cell
            cells = [*map(_unnest, given)]
            shapes = [*map(np.shape, cells)]
            self._refuse(np.array([shape != shapes[0] for shape in shapes]), key, given, f"its shape must be {shapes[0]}")
            given = values = np.stack(cells)
        if given.dtype.kind in "OUMm":
            values = self._parse(given.ravel(), key)
        values = values.reshape(len(given), int(np.prod(given.shape[1:])))
        self._refuse(~np.isfinite(values).all(axis=1), key, given, "it must be a number")
        return values

    def _parse(self, cells: np.ndarray, key: Any) -> np.ndarray:
        """NaN for each cell that is no number."""
        import pandas as pd

        text = pd.Series(cells).astype(str).str.strip().str.lower().str.replace("\N{MINUS SIGN}", "-").replace(TRUTHS)
        has_comma = text.str.contains(",", na=False).to_numpy()
        doubtful = text.str.fullmatch(AMBIGUOUS, na=False).to_numpy() & [isinstance(cell, str) for cell in cells]
        if getattr(self.source, "attrs", {}).get("decimal") == "," or (has_comma & ~doubtful).any():
            self._refuse(doubtful & ~has_comma, key, cells, "among decimal commas, its point could mark decimals or thousands")
        else:
            self._refuse(has_comma, key, cells, "its comma could mark decimals or thousands")
        return pd.to_numeric(text.str.replace(",", "."), errors="coerce").to_numpy(float)

    def _refuse(self, wrong: np.ndarray, key: Any, values: np.ndarray, rule: str) -> None:
        if wrong.any():
            row = int(wrong.argmax())
            number = row if self.row_numbers is None else self.row_numbers[row]
            raise ValueError(
                f"Row {number} of the demonstrations has {values[row]!s} in the column {key!r}: {rule}. Mend that row."
            )
