"""Finds and reads hyperparameter files."""

import re
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

import gymnasium as gym
import yaml
from stable_baselines3.common.monitor import Monitor

from sb3_guided.heuristics import HeuristicReport, check_heuristic

_PACKAGE = Path(__file__).parents[1]
#: The hyperparameter files: inside the package when installed from a wheel, beside it in a checkout.
SHIPPED = _PACKAGE / "hyperparams" if (_PACKAGE / "hyperparams").is_dir() else _PACKAGE.parent / "hyperparams"
_EXPONENT_FORM = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+")


def find_conf_file(name: str, folder: Path = Path()) -> str:
    """``name`` in ``folder``, in the working folder, or else among the shipped files, as ``paper/hc51.yml`` is."""
    return next((str(place / name) for place in (folder, Path(), SHIPPED) if (place / name).is_file()), name)


def allow_local_imports(folder: str | Path) -> None:
    """Let import paths name modules in ``folder``. Installed packages still come first."""
    if (path := str(Path(folder).resolve())) not in sys.path:
        sys.path.append(path)


def read_numbers(value: Any) -> Any:
    """Turn each ``1e-3`` and ``1e5``, which YAML leaves as text, into the number that was meant."""
    if isinstance(value, dict):
        return {key: read_numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [read_numbers(item) for item in value]
    if isinstance(value, str) and _EXPONENT_FORM.fullmatch(value):
        number = float(value)
        return int(number) if number.is_integer() else number
    return value


def read_schedules(entry: dict[str, Any]) -> dict[str, Any]:
    """The settings that the Zoo takes for a schedule if they are text. A number in quotes is that number."""
    found = {}
    for key in ("learning_rate", "clip_range", "clip_range_vf"):
        if isinstance(text := entry.get(key), str):
            try:
                number = float(text.removeprefix("lin_"))
            except ValueError:
                raise ValueError(f"{key} must be a number, or lin_ and a number, not {text!r}.") from None
            found[key] = text if text.startswith("lin_") else number
    return found


def read_conf_file(path: str | Path, extended_by: tuple[Path, ...] = ()) -> dict[str, dict[str, Any]]:
    """A Zoo YAML file's entries, by env id. With ``extends: FILE``, each adds to the entry of that id in that file."""
    try:
        entries = yaml.safe_load(Path(path).read_bytes())
    except yaml.YAMLError as error:
        raise ValueError(f"{path} is not valid YAML: {error}") from None
    base = entries.pop("extends", None) if isinstance(entries, dict) else None
    if not isinstance(entries, dict) or not all(isinstance(entry, dict) for entry in entries.values()):
        raise ValueError(f"{path} must map each env id, or 'default', to its hyperparameters.")
    for env_id, entry in entries.items():
        for key in ("policy", "n_timesteps", "n_envs", "learning_rate"):
            if entry.get(key, ...) is None:
                raise ValueError(f"{path}: {key} of {env_id} is empty. Give it a value, or remove the line.")
    if base is None:
        return read_numbers(entries)
    own = Path(path).resolve()
    base = Path(find_conf_file(str(base), own.parent)).resolve()
    base = SHIPPED / base.name if base == own else base
    if base in (*extended_by, own) or not base.is_file():
        raise ValueError(f"{path} extends {base.name}, which is missing or leads back to it. Name another file.")
    inherited = read_conf_file(base, (*extended_by, own))

    def parent(key: str) -> dict[str, Any]:
        return inherited.get(key) or inherited.get("atari" if _is_atari(key) else "default", {})

    return {key: parent(key) | entry for key, entry in read_numbers(entries).items()}


def _is_atari(env_id: str) -> bool:
    return env_id in gym.registry and "AtariEnv" in str(gym.spec(env_id).entry_point)


def read_entry(path: str | Path, env_id: str) -> dict[str, Any]:
    """The entry that ``rl_zoo3 train`` would pick, with the wrapper that the env needs if it names none."""
    entries = read_conf_file(path)
    keys = [env_id, "atari", "default"] if _is_atari(env_id) else [env_id, "default"]
    for key in keys:
        if key in entries:
            return needed_wrapper(env_id) | entries[key]
    raise ValueError(f"{path} has no entry for {env_id}, and no 'default'. Add one.")


def needed_wrapper(env_id: str) -> dict[str, str]:
    """No algorithm can read a raw MiniGrid env. Each gets the observations that ours get."""
    if not env_id.startswith(("MiniGrid-", "BabyAI-")):
        return {}
    return {"env_wrapper": f"sb3_guided.envs.minigrid_views.{'DoorKeyView' if '-DoorKey-' in env_id else 'OneHotView'}"}


def evaluation_env_kwargs(entry: dict[str, Any]) -> dict[str, Any]:
    """An entry's env arguments, less ``max_episode_steps``: that cuts training episodes short, but not the scored ones."""
    return {key: value for key, value in (entry.get("env_kwargs") or {}).items() if key != "max_episode_steps"}


def make_env(env_id: str, env_kwargs: dict[str, Any], entry: dict[str, Any]) -> gym.Env[Any, Any]:
    """One env with an entry's wrappers: the env whose observations its heuristic gets."""
    from rl_zoo3.utils import get_wrapper_class

    env = Monitor(gym.make(env_id, **env_kwargs))
    wrap = get_wrapper_class(entry)
    return wrap(env) if wrap else env


def check_entry(env_id: str, env_kwargs: dict[str, Any], entry: dict[str, Any], **how: Any) -> HeuristicReport:
    """``check_heuristic`` for an entry's heuristic, on that env."""
    with closing(make_env(env_id, env_kwargs, entry)) as env:
        return check_heuristic(entry["heuristic"], env, heuristic_kwargs=entry.get("heuristic_kwargs"), **how)
