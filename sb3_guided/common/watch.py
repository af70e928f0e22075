"""Watches an algorithm's envs for numbers that would spoil it, for resets that it did not ask for, and for masks."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.type_aliases import GymEnv
from stable_baselines3.common.vec_env import VecEnv, VecTransposeImage, is_vecenv_wrapped, unwrap_vec_normalize

from sb3_guided.common.checks import check_action_kind, refuse_dropped_rewards
from sb3_guided.common.masks import Masks
from sb3_guided.common.taps import Resets
from sb3_guided.functional.observations import each
from sb3_guided.heuristics.masks import has_masks


def _not_finite(obs: Any, name: str = "obs") -> str | None:
    """The first entry of a batch of observations that is NaN or infinite."""
    if isinstance(obs, dict):
        return next(filter(None, (_not_finite(value, f"obs[{key!r}]") for key, value in obs.items())), None)
    if obs.dtype.kind != "f" or np.isfinite(obs).all():
        return None
    where = tuple(np.argwhere(~np.isfinite(obs))[0].tolist())
    return f"{name}{list(where[1:])} = {obs[where]}"


class EnvWatch:
    """Call :meth:`check` after each step, before anything learns from it. The envs must have just been reset."""

    def __init__(self, env: VecEnv, obs: Any):
        self.env, self._normalizer = env, unwrap_vec_normalize(env)
        #: Whether the envs may be elsewhere than the algorithm thinks, as when a callback has stopped training.
        self.lost_track = False
        self._statistics: list[tuple[Any, dict[str, Any]]] = []
        self._resets = Resets(env)
        self.masks: Masks | None = None
        self.check(obs, np.zeros(0), np.zeros(0, dtype=bool), [])
        self.masks = Masks(env) if has_masks(env) else None

    @property
    def legal(self) -> np.ndarray | None:
        """What each env allows now, if they have masks."""
        return self.masks.legal if self.masks else None

    def check(self, obs: Any, rewards: np.ndarray, dones: np.ndarray, infos: list[dict[str, Any]]) -> np.ndarray:
        """Refuse NaN and inf, and return the rewards as they were before any normalisation."""
        normalizer = self._normalizer
        if normalizer:
            obs, rewards = normalizer.old_obs, normalizer.old_reward if len(rewards) else rewards
        entry = _not_finite(obs)
        for index in dones.nonzero()[0]:
            refuse_dropped_rewards(infos[index])
            if (last := infos[index].get("terminal_observation")) is not None:
                entry = entry or _not_finite(each(lambda part: np.asarray(part)[None], last))
        if entry or not math.isfinite(sum(rewards.tolist())):
            self._undo_normalisation()
            what = f"an observation with {entry}" if entry else f"a reward of NaN or inf: {rewards}"
            raise ValueError(f"The env returned {what}. Make its numbers finite; the model is unharmed.")
        if normalizer:
            moments = normalizer.obs_rms if normalizer.norm_obs else {}
            owners = [normalizer.ret_rms, *(moments.values() if isinstance(moments, dict) else [moments])]
            self._statistics = [(owner, dict(vars(owner))) for owner in owners]
        self.lost_track |= self._resets.happened
        if self.masks:
            self.masks.note_step(dones, infos, self.lost_track)
        return rewards

    def _undo_normalisation(self) -> None:
        """``VecNormalize`` has already taken the step in, and would stay NaN for good."""
        for owner, state in self._statistics:
            vars(owner).update(state)
        if self._normalizer:
            self._normalizer.returns = np.zeros(self.env.num_envs)

    def is_in_step(self, env: VecEnv | None) -> bool:
        """Whether these are the same envs, and nobody has reset them since the last check, to evaluate on them, say."""
        return env is self.env and not self.lost_track and not self._resets.happened


def reset_envs(model: BaseAlgorithm) -> None:
    assert model.env is not None
    model._last_obs, model._last_episode_starts = model.env.reset(), np.ones(model.n_envs, dtype=bool)  # type: ignore[assignment]
    if model._vec_normalize_env is not None:
        model._last_original_obs = model._vec_normalize_env.get_original_obs()


class WatchMixin(BaseAlgorithm):
    """Checks each step in one place, and starts new episodes whenever the algorithm has lost track of its envs."""

    #: The kinds of action space that it learns.
    action_kind: ClassVar[Any] = spaces.Box
    _watch: EnvWatch | None = None

    @classmethod
    def _wrap_env(cls, env: GymEnv, verbose: int = 0, monitor_wrapper: bool = True) -> VecEnv:
        # SB3 calls this just before its own check of the action space, which names no remedy.
        wrapped = super()._wrap_env(env, verbose, monitor_wrapper)
        check_action_kind(cls.__name__, wrapped.action_space, cls.action_kind)
        return wrapped

    @property
    def _legal(self) -> np.ndarray | None:
        return self._watch.legal if self._watch else None

    def _setup_learn(self, total_timesteps: int, callback: Any = None, reset_num_timesteps: bool = True, *args: Any) -> Any:
        if not (self._watch and self._watch.is_in_step(self.env)):
            self._last_obs = None
        resets = reset_num_timesteps or self._last_obs is None
        total_timesteps, self._callback = super()._setup_learn(total_timesteps, callback, reset_num_timesteps, *args)
        if resets:
            self._start_watching()
        return total_timesteps, self._callback

    def _start_watching(self) -> None:
        assert self.env is not None
        self._watch = None  # also if the first observation is refused
        self._watch = EnvWatch(self.env, self._last_obs)
        self.actions_were_masked = self._watch.masks is not None  # for whoever exports a checkpoint
        self._on_reset()

    def _reset_envs(self) -> None:
        reset_envs(self)
        self._start_watching()

    @property
    def _lost_track(self) -> bool:
        """If so once a step is stored, call :meth:`_reset_envs`."""
        return self._watch is not None and self._watch.lost_track

    def collect_rollouts(self, *args: Any, **kwargs: Any) -> Any:
        return self._watching(partial(super().collect_rollouts, *args, **kwargs))  # type: ignore[misc]

    def _watching(self, collect: Callable[[], Any]) -> Any:
        if not (self._watch and self._watch.is_in_step(self.env)):
            self._reset_envs()
        result = None
        try:
            result = collect()
        finally:
            if self._watch and not getattr(result, "continue_training", result):
                self._watch.lost_track = True
        return result

    def _update_info_buffer(self, infos: list[dict[str, Any]], dones: np.ndarray | None = None) -> None:
        assert self._watch is not None and dones is not None
        # SB3 shows a step to the callback, and to no hook that on-policy and off-policy algorithms share.
        step = self._callback.locals
        self._on_env_step(self._watch.check(step["new_obs"], step["rewards"], dones, infos), dones, infos)
        super()._update_info_buffer(infos, dones)

    def _on_reset(self) -> None:
        """The envs have all just been reset."""

    def _on_env_step(self, rewards: np.ndarray, dones: np.ndarray, infos: list[dict[str, Any]]) -> None:
        """The envs have taken a step from ``_last_obs``, and it was sound. The rewards are not normalised."""

    def save(self, *args: Any, **kwargs: Any) -> None:
        if self.env is not None:  # a checkpoint holds no env, and whoever exports it needs to know these
            self.observations_were_normalized = bool(self._vec_normalize_env and self._vec_normalize_env.norm_obs)
            self.images_were_transposed = is_vecenv_wrapped(self.env, VecTransposeImage)
        super().save(*args, **kwargs)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_callback": None}  # it holds the modules that SB3 showed it

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_watch", "_callback"]
