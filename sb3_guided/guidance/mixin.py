"""Connects an SB3 algorithm to a :class:`Guide`."""

import warnings
from copy import copy
from dataclasses import replace
from typing import Any, ClassVar, Self

import gymnasium as gym
import numpy as np
import torch as th
from stable_baselines3.common.type_aliases import GymEnv
from stable_baselines3.common.utils import obs_as_tensor

from sb3_guided.buffers import GuidedReplayBuffer
from sb3_guided.common.bytecode import PYTHON, python_of
from sb3_guided.common.checks import check_numbers, refuse_raw_minigrid
from sb3_guided.common.clock import ClockMixin
from sb3_guided.common.scaling import ScalingMixin
from sb3_guided.guidance.copies import BoxCopy, GuidedPolicy
from sb3_guided.guidance.demonstrations import as_buffer, read_for
from sb3_guided.guidance.departure import read_limit
from sb3_guided.guidance.guide import Guide, Record
from sb3_guided.guidance.logs import Log
from sb3_guided.guidance.match import play_match
from sb3_guided.guidance.race import COPY, FREE, Race
from sb3_guided.guidance.rescue import Rescue
from sb3_guided.guidance.saved_heuristic import is_same, pickle_small, restore
from sb3_guided.guidance.verdict import Verdict
from sb3_guided.guidance.window import Window
from sb3_guided.heuristics import Advisor, Heuristic, HeuristicError, batched


class GuidedAlgorithm(ClockMixin, ScalingMixin):
    """Holds a heuristic and its :attr:`guide`, and keeps that in step with the envs. A subclass asks it on each step.

    :param demonstrations: Logged steps, in place of a heuristic or beside one: the path of a CSV, Parquet, npz or SB3 replay
        buffer file, a dict of arrays, a DataFrame, or a Minari dataset
    :param demonstration_columns: Their columns' names, if those are not ``obs_0``, ``action_0``, ``reward`` and so on
    :param max_departure: For ``Box`` actions: how far an action may be from the advice, in the env's units
    """

    #: Whether the learner can act within a :class:`Window`. Its critics then have to see actions through that too.
    takes_window: ClassVar[bool] = False
    #: See ``alone`` in :class:`Race`.
    time_alone: ClassVar[float] = 1.0
    #: See :attr:`Race.optimist`.
    optimist: ClassVar[bool] = False
    #: The parameters that only a fixed schedule uses, with their defaults.
    schedule_defaults: ClassVar[dict[str, Any]] = {}
    policy_mixin = GuidedPolicy
    guide: Guide
    heuristic: Heuristic | None = None
    #: How much the heuristic counts: what the schedule allows, or else ``trust.level``.
    guidance_weight = 1.0
    _was_given_weights = False
    _log_source: Any = None

    def __init__(
        self,
        policy: Any,
        env: GymEnv | str,
        heuristic: Heuristic | None = None,
        *,
        heuristic_kwargs: dict[str, Any] | None = None,
        earn_trust: bool = True,
        demonstrations: Any = None,
        demonstration_columns: dict[str, Any] | None = None,
        max_departure: Any = None,
        **kwargs: Any,
    ):
        refuse_raw_minigrid(env)
        self.heuristic = heuristic
        self.heuristic_kwargs = heuristic_kwargs
        self.earn_trust = earn_trust
        self.demonstrations = demonstrations
        self.demonstration_columns = demonstration_columns
        self.max_departure = max_departure
        self._log: Log | None = None
        self._saved_heuristic: str | None = None
        #: The version that pickled it.
        self._saved_python: str | None = None
        self._record: Record | None = None
        #: The heuristic that the record is of, with its arguments.
        self._known: Any = None
        super().__init__(policy, env, **kwargs)
        if heuristic is not None:
            self._make_advisor()
        if demonstrations is not None and self.env is not None:
            self.prepare_guide()
        changed = [name for name, default in self.schedule_defaults.items() if getattr(self, name) not in (default, 0)]
        if changed and self.earn_trust:
            warnings.warn(f"{', '.join(changed)}: only the fixed schedule of earn_trust=False uses this.", stacklevel=3)

    @property
    def trust(self) -> Race | None:
        """The race, once training with ``earn_trust`` has begun. Its ``level`` is how much the rule counts in ``predict``."""
        return self._record.race if self._record else None

    def verdict(
        self,
        env: gym.Env[Any, Any] | str | None = None,
        *,
        n_episodes: int = 30,
        seed: int = 1_000_000,
        max_episode_steps: int | None = None,
    ) -> Verdict:
        """How the policy alone compares with the rule. By default that is by the episodes that each played during training.

        :param env: Play both on the same episodes of this env now, which tells far smaller differences. It is one
            Gymnasium env, wrapped as for training, or its id. The further parameters are :func:`check_heuristic`'s
        """
        if env is not None:
            self._restore_heuristic()
            if self.heuristic is None:
                raise HeuristicError("This model has no rule to play against. Pass heuristic= to load(), or leave out env.")
        elif not self.earn_trust:
            raise ValueError("Only with earn_trust=True does the rule play alone in training. Pass an env: verdict(env).")
        self._drop_a_foreign_record()
        verdict = (self._record or Record(Race())).verdict()
        if env is None:
            return verdict
        policy, rule = play_match(self, env, n_episodes=n_episodes, seed=seed, max_episode_steps=max_episode_steps)
        return replace(verdict, policy=policy, rule=rule, per_step=False, paired=True)

    def _setup_model(self) -> None:
        check_numbers(self, "schedule_timesteps", 1, optional=True)
        vars(self).pop("trust", None)  # the trial in a checkpoint of 0.1.0
        if getattr(self, "guidance_fraction", None) == 0:
            self.earn_trust = False
        super()._setup_model()
        for name in ("demonstrations", "max_departure"):
            if getattr(self, name) is not None and not self.earn_trust:
                raise ValueError(f"{name} works through the policy's copy of the rule, so it needs earn_trust=True.")
        read_limit(self.max_departure, self.action_space)
        self.guide = Guide(self.policy, None, self.n_envs)

    def _apply_departure(self) -> None:
        self.guide.departure = limit = read_limit(self.max_departure, self.action_space)
        if isinstance(self.policy.rule_copy, BoxCopy):
            space: Any = self.action_space
            scaled = 2.0 if limit is None else (2 * limit / (space.high.astype(float) - space.low)).ravel()
            self.policy.rule_copy.max_departure.copy_(th.as_tensor(scaled))

    def _restore_heuristic(self) -> None:
        if self._saved_heuristic is not None:
            given = self.heuristic, self.heuristic_kwargs
            self.heuristic, self.heuristic_kwargs, same = restore(self._saved_heuristic, self._saved_python or PYTHON, *given)
            self._saved_heuristic, self._record = None, self._record if same else None

    def _make_advisor(self, n_envs: int | None = None) -> Advisor:
        self._restore_heuristic()
        if self.heuristic is None and self._learns_from_logs_alone:
            return Advisor(batched(lambda obs: None), self.action_space, n_envs or self.n_envs)
        if self.heuristic is None:
            raise HeuristicError(
                f"{type(self).__name__} needs a heuristic. Pass heuristic= or demonstrations= to the constructor, "
                "to load(), or to the Zoo: -params heuristic:\"'my_module.my_rule'\"."
            )
        return Advisor(self.heuristic, self.action_space, n_envs or self.n_envs, self.heuristic_kwargs)

    @property
    def _learns_from_logs_alone(self) -> bool:
        """So it goes on after ``load``, even without them, since its copy has what they taught."""
        return self.heuristic is None and (self.demonstrations is not None or bool(self._record and self._record.from_logs))

    def _drop_a_foreign_record(self) -> None:
        """Forget what is known of any other heuristic than the one that the model now has."""
        if self.heuristic is None:
            return
        self._restore_heuristic()
        current = self.heuristic, copy(self.heuristic_kwargs)
        if (self._known is not None and not is_same(current, self._known)) or (self._record and self._record.from_logs):
            self._record = self.guide.consultation = None
        self._known = current

    def prepare_guide(self) -> None:
        """Make :attr:`guide` fit the heuristic, the policy and the settings as they now are."""
        self._advisor, guide = self._make_advisor(), self.guide
        self._drop_a_foreign_record()
        self._read_demonstrations()
        if not self.earn_trust:
            self._record = None
            if self.policy.rule_copy:
                self.policy.rule_copy.dial.rung = FREE
        elif self._record is None or self.policy.rule_copy is None:
            untrained = self._n_updates == 0 and not self._was_given_weights
            rung = COPY if untrained else self.policy.rule_copy.dial.rung if self.policy.rule_copy else FREE
            window = Window(untrained) if self.takes_window else None
            rescue = Rescue() if untrained and isinstance(self.action_space, gym.spaces.Box) else None
            self._record = Record(Race(rung, self.time_alone), window, began_untrained=untrained, rescue=rescue)
        if (
            guide.record is not self._record
            or guide.n_envs != self.n_envs
            or (guide.racing and guide.copy is not self.policy.rule_copy)
        ):
            self.guide = Guide(self.policy, self._record, self.n_envs, getattr(self, "updates", None))
        if self._record:
            self._record.race.optimist = self.optimist
            self._record.from_logs = self._learns_from_logs_alone
            self._apply_departure()
            if self.demonstrations is not None:
                self._use_demonstrations()

    def take_demonstrations(self, source: Any, columns: dict[str, Any] | None = None) -> None:
        """Learn from these from now on, as if the constructor had been given them. If they are refused, nothing changes."""
        before, self.demonstrations, self.demonstration_columns = (
            (self.demonstrations, self.demonstration_columns),
            source,
            columns,
        )
        try:
            self.prepare_guide()
        except Exception:
            self.demonstrations, self.demonstration_columns = before
            raise

    def _read_demonstrations(self) -> None:
        if self.demonstrations is None or self._log_source is self.demonstrations:
            return
        assert self.env is not None
        self._log, self._log_source = read_for(self.env, self.demonstrations, self.demonstration_columns), self.demonstrations
        if self._record and self._record.from_logs and self._record.log_digest != self._log.digest:
            self._record = self.guide.consultation = None  # they are the rule, and so this is another one

    def _use_demonstrations(self) -> None:
        assert self.env is not None and self._log is not None
        if self.guide.demonstrations is self._log:
            return
        if self.guide.study(self._log, self.env) and self._n_updates == 0:
            self.policy.observe(self._log.obs)
        if type(buffer := getattr(self, "replay_buffer", None)) is getattr(self, "default_buffer_class", None):
            buffer.log = as_buffer(self._log, buffer)  # type: ignore[union-attr, arg-type]

    def _setup_learn(self, *args: Any, **kwargs: Any) -> Any:
        just_ran_out = self.clock.length <= self.clock.steps < 2 * self.clock.length
        if just_ran_out and self.guidance_weight == 0 and self.schedule_timesteps is None and not self.earn_trust:
            warnings.warn(
                f"Guidance faded within the first {self.clock.length:,} steps, and stays off. To train in pieces, set "
                "schedule_timesteps to their total. To be guided anew, call restart_schedules().",
                stacklevel=5,
            )
        self.prepare_guide()
        if self.guide.consultation is None:
            self._last_obs = None  # a heuristic may have state, so it cannot join an episode halfway
        return super()._setup_learn(*args, **kwargs)

    def _on_reset(self) -> None:
        super()._on_reset()
        assert self.env is not None
        self.guide.begin(self._advisor, self.env)
        self._update_schedules()

    def learn(self, *args: Any, **kwargs: Any) -> Self:
        super().learn(*args, **kwargs)
        if self.verbose and self.earn_trust:
            print(self.verdict())
        return self

    def _update_schedules(self) -> None:
        super()._update_schedules()
        self.guidance_weight = self._record.race.level if self.earn_trust and self._record else self._scheduled_weight()

    @property
    def _pull_weight(self) -> float:
        """How much of its ``distillation`` towards the advice the learner gets."""
        if not self.earn_trust:
            return self.guidance_weight
        return self._record.race.need if self._record else 0.0

    def _scheduled_weight(self) -> float:
        """The guidance weight under ``earn_trust=False``."""
        return 1.0

    def _own_actions(self: Any, learning_starts: int, action_noise: Any = None, n_envs: int = 1) -> np.ndarray:
        """For a stock learner with ``Box`` actions: what its ``_sample_action`` would store, were there no copy."""
        if self.clock.steps < learning_starts:
            return np.random.uniform(-1, 1, (n_envs, *self.action_space.shape))
        with th.no_grad():
            own = self.policy.own_action(obs_as_tensor(self._last_obs, self.device), deterministic=False).cpu().numpy()
        return np.clip(own.reshape(n_envs, *self.action_space.shape) + (action_noise() if action_noise else 0), -1, 1)

    def _on_env_step(self, rewards: np.ndarray, dones: np.ndarray, infos: list[dict[str, Any]]) -> None:
        super()._on_env_step(rewards, dones, infos)
        self.guide.observe(rewards, dones, infos)

    def _store_transition(self, replay_buffer: Any, *args: Any) -> None:
        super()._store_transition(replay_buffer, *args)  # type: ignore[misc]
        if isinstance(replay_buffer, GuidedReplayBuffer):
            replay_buffer.attach_advice(self._advice_to_store())

    def _advice_to_store(self) -> np.ndarray:
        return self.guide.advice

    def restart_schedules(self) -> None:
        """Let the next ``learn`` explore and be guided from the start, with no record and none of the stored advice."""
        super().restart_schedules()
        self._record = None
        if isinstance(buffer := getattr(self, "replay_buffer", None), GuidedReplayBuffer):
            buffer.advice = None

    def set_parameters(self, *args: Any, **kwargs: Any) -> None:
        super().set_parameters(*args, **kwargs)
        self._was_given_weights = True
        self._apply_departure()

    def dump_logs(self, *args: Any) -> None:
        self.logger.record("guidance/weight", self.guidance_weight)
        self.guide.log(self.logger)
        super().dump_logs(*args)

    def save(self, *args: Any, **kwargs: Any) -> None:
        """The heuristic goes in as an opaque string, so that the file loads and predicts where its code is missing."""
        self._drop_a_foreign_record()
        before = self._saved_heuristic, self._saved_python
        if self.heuristic is not None:
            self._saved_heuristic, self._saved_python = pickle_small((self.heuristic, self.heuristic_kwargs)), PYTHON
        try:
            super().save(*args, **kwargs)
        finally:
            self._saved_heuristic, self._saved_python = before

    @classmethod
    def load(cls, path: Any, *args: Any, **kwargs: Any) -> Self:
        model = super().load(path, *args, **kwargs)
        if model._saved_heuristic and model._saved_python is None:  # 0.1.0 did not say
            model._saved_python = python_of(path)
        return model

    def _excluded_save_params(self) -> list[str]:
        own = [
            "heuristic",
            "heuristic_kwargs",
            "guide",
            "_advisor",
            "_known",
            "_was_given_weights",
            "demonstrations",
            "_log",
            "_log_source",
        ]
        return [*super()._excluded_save_params(), *own]
