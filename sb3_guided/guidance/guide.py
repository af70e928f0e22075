"""The one object that stands between an algorithm and its heuristic."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch as th
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import obs_as_tensor
from stable_baselines3.common.vec_env import VecEnv, VecNormalize, unwrap_vec_normalize

from sb3_guided.common.masks import VecShowMasks
from sb3_guided.functional.choices import Choices
from sb3_guided.guidance.consultation import Consultation
from sb3_guided.guidance.copies import BoxCopy, DiscreteCopy, GuidedPolicy
from sb3_guided.guidance.demonstrations import as_advice, fit_normalizer
from sb3_guided.guidance.departure import keep_near
from sb3_guided.guidance.logs import Log
from sb3_guided.guidance.race import COPY, FREE, RULE, Race
from sb3_guided.guidance.rescue import Rescue
from sb3_guided.guidance.stints import Stints
from sb3_guided.guidance.tutor import Tutor
from sb3_guided.guidance.verdict import Likeness, Verdict
from sb3_guided.guidance.window import Window
from sb3_guided.heuristics import Advisor
from sb3_guided.heuristics.advice import follow, storable, within
from sb3_guided.nn.runner import UpdateRunner


@dataclass
class Record:
    """All that is known of one heuristic. It is saved with the model."""

    race: Race
    window: Window | None = None
    likeness: Likeness = field(default_factory=Likeness)
    #: Whether there is no heuristic, so that a copy of the demonstrations stands in for it; and how many rows those have.
    from_logs: bool = False
    n_logged: int = 0
    log_digest: int | None = None
    #: Whether the learner knew nothing when this record began.
    began_untrained: bool = True
    rescue: Rescue | None = None

    def verdict(self) -> Verdict:
        race = self.race
        return Verdict.of(race.exam_returns[race.deployed], race.rule_returns, self.likeness, bool(race.endless))


class Guide:
    """Asks the heuristic, has it copied, and says how much it counts in each env's next action.

    On each step an algorithm calls :meth:`ask`. If the guide is :attr:`racing`, it then calls :meth:`steer` for ``Box``
    actions, or :meth:`bias` and :meth:`overrule` for discrete ones. :meth:`observe` follows the env's step.

    :param record: With ``None`` it only asks, and the algorithm follows a schedule
    :param runner: The algorithm's, if it has one, so that the copy's forward pass is compiled along with its own
    """

    #: Epsilon falls over this many steps. Where guided, an exploring step is at least that likely.
    EXPLORATION_STEPS, LEAST_EXPLORATION = 4000, 0.02
    _STRENGTHS = np.array([*DiscreteCopy.STRENGTHS, 0.0])[:, None]
    _SHARES = np.array([*BoxCopy.SHARES, 1.0], dtype=np.float32)[:, None]

    def __init__(self, policy: GuidedPolicy, record: Record | None, n_envs: int, runner: UpdateRunner | None = None):
        self.policy, self.record, self.n_envs, self._runner = policy, record, n_envs, runner
        self.consultation: Consultation | None = None
        self.demonstrations: Log | None = None
        #: How far an action may be from the advice, in the env's units.
        self.departure: np.ndarray | None = None
        self._tolls: np.ndarray | None = None
        #: In which envs :meth:`steer` last had the rule act, though the stint is the policy's.
        self.rescued = np.zeros(n_envs, dtype=bool)
        self._recent_advice: deque[np.ndarray] = deque(maxlen=max(1000 // n_envs, 1))
        if record:
            was_trained = policy.rule_copy is not None
            policy.add_rule_copy()
            self.race, self.copy, self.tutor = (
                record.race,
                policy.rule_copy,
                Tutor(policy, record.likeness, n_envs, was_trained),
            )
            self.copy.dial.rung = self.race.deployed

    @property
    def racing(self) -> bool:
        return self.record is not None

    @property
    def _rescue(self) -> Rescue | None:
        """Logs have no rule behind them, and their copy knows least where a plant has run away."""
        record = self.record
        return record.rescue if record and record.rescue and not (record.rescue.over or record.from_logs) else None

    def begin(self, advisor: Advisor, env: VecEnv) -> None:
        """Follow envs that were just reset."""
        self.consultation, self._env = Consultation(advisor, env), env
        if self.racing:
            self.stints = Stints(self.race, self.n_envs)
        if self._rescue:
            self._rescue.begin(self.n_envs)

    def ask(self, obs: Any, legal: np.ndarray | None = None) -> np.ndarray:
        """The advice on what the envs returned last, as a replay buffer stores it. :attr:`answers` has it as it was given.

        :param legal: What their masks allow
        """
        assert self.consultation is not None
        self._obs, self._legal, self._tolls = obs, legal, None
        self.answers = self._ask_the_copy() if self.record and self.record.from_logs else self.consultation.ask(obs, legal)
        self.advice = storable(self.answers, self.policy.action_space)
        self._recent_advice.append(self.advice)
        if self.racing:
            players = self.stints.players
            self.teach(self._env, obs, self.advice, (players == RULE) | (players == COPY), legal)
        return self.advice

    def _ask_the_copy(self) -> np.ndarray:
        if isinstance(self.copy, DiscreteCopy):
            return within(-self._copy_tolls(), self.policy.action_space, self._legal)
        space: Any = self.policy.action_space
        return self.policy.unscale_action(self._run(self.copy.action).reshape(-1, *space.shape))

    def _copy_tolls(self) -> np.ndarray:
        if self._tolls is None:
            self._tolls = self._run(self.copy.tolls, self._legal)
        return self._tolls

    def study(self, log: Log, env: VecEnv) -> bool:
        """Have the copy learn from a log from now on. It is fitted at once if it is new to this record, which is returned."""
        assert self.record is not None
        is_new, advice = self.record.log_digest != log.digest, as_advice(log, self.policy.action_space)
        self.demonstrations, self.record.n_logged, self.record.log_digest = log, len(advice), log.digest
        if is_new and not self.record.likeness.n_steps:
            fit_normalizer(env, log)
        self.tutor.keep(log.obs, advice, unwrap_vec_normalize(env), fit=is_new)
        if is_new and self.record.window:
            self.record.window.fit(self.copy, advice)
        return is_new

    def _to_env(self, scaled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The actions in the env's units, within ``max_departure`` of any advice; and the same, scaled again."""
        actions = self.policy.unscale_action(scaled)
        if self.departure is None:
            return actions, scaled
        actions = keep_near(actions, self.answers, self.departure)
        return actions, self.policy.scale_action(actions)

    def pass_step(self) -> None:
        """In place of :meth:`ask`, for an algorithm that has no more use for advice."""
        self.advice = np.zeros((self.n_envs, math.prod(self.policy.action_space.shape or ()) + 1), dtype=np.float32)

    def teach(self, env: VecEnv, obs: Any, advice: np.ndarray, typical: np.ndarray, legal: np.ndarray | None = None) -> None:
        """Have the copy learn from the advice on what ``env`` returned last. See :meth:`Tutor.add`."""
        assert self.record is not None
        outer = env.venv if isinstance(env, VecShowMasks) else env
        normalizer = outer if isinstance(outer, VecNormalize) else None
        advice = advice if legal is None else np.where(legal, advice, np.int8(-1))
        if self.record.from_logs:  # the copy has nothing to learn from itself
            self.tutor.watch(obs, advice)
        else:
            self.tutor.add(normalizer.old_obs if normalizer else obs, advice, typical, normalizer)
        if self.record.window:
            self.record.window.fit(self.copy, advice)

    def observe(self, rewards: np.ndarray, dones: np.ndarray, infos: list[dict[str, Any]]) -> None:
        """Take in what ``env.step`` returned, with the rewards as they were before any normalisation."""
        assert self.consultation is not None
        self.consultation.note_step(dones, infos)
        if self._rescue:
            rewards = self._rescue.note_step(rewards, dones, (self.stints.players == RULE) & (self.advice[:, -1] > 0))
        if self.record:
            for turn, score in self.stints.note_step(rewards, dones, infos):
                self.race.copy_is_true = (self.record.likeness.miss_rate or 0) < 0.1
                if self.record.window and turn.player == FREE and not turn.exam:
                    self.record.window.note_stint(self.copy, self.race.against_the_rule(score))
            self.copy.dial.rung = self.race.deployed

    def _run(self, method: Any, *arrays: np.ndarray | None) -> np.ndarray:
        device = self.copy.net[0].weight.device
        obs, inputs = (
            obs_as_tensor(self._obs, device),
            [None if one is None else th.as_tensor(one, device=device) for one in arrays],
        )
        if self._runner:
            return self._runner.act(method, self.copy, obs, *inputs).cpu().numpy()
        with th.no_grad():
            return method(obs, *inputs).cpu().numpy()

    def epsilon(self, start: float, end: float, n_steps: int) -> float:
        """An exploration rate that falls with the steps played, whatever the run's length.

        In half of the stints it waits for the first reward, which is what finds a rare one.

        :param n_steps: How far the model has come, which may be further than this record
        """
        assert self.record is not None
        steps = max(self.record.likeness.n_steps, n_steps) - (self.race.unpaid_steps if self.stints.heads[0] else 0)
        return start + (end - start) * min(max(steps, 0) / self.EXPLORATION_STEPS, 1)

    def exploration_rates(self, rates: np.ndarray, rho: float) -> np.ndarray:
        """The chance that each part of each env's action explores, given what that would be unguided, ``(n_envs, 1)``.

        :param rho: By this share a guided player explores less, where there is advice
        """
        advised = Choices.of(self.policy.action_space).split(self.advice, False).any(axis=-1)
        guided = (self.stints.players[:, None] < FREE) & advised
        lowered = np.maximum((1 - rho) * rates, np.minimum(rates, self.LEAST_EXPLORATION))
        return np.where(guided, lowered, rates)

    def bias(self) -> np.ndarray:
        """What to add to the learner's action values or logits, ``(n_envs, n_choices)``."""
        strengths = self._STRENGTHS[self.stints.players]
        return -strengths * self._copy_tolls() if strengths.any() else np.zeros(self.advice.shape)

    def overrule(self, explore: Callable[[], np.ndarray]) -> np.ndarray:
        """The indices of each env's choices: the rule's where it plays, ``predict``'s in an exam, and else ``explore``'s."""
        stints, choices = self.stints, Choices.of(self.policy.action_space)
        indices = np.zeros((self.n_envs, choices.n_parts), dtype=np.int64) if stints.decided.all() else explore()
        if stints.exams.any():
            with th.no_grad():
                values = self.policy.action_values(obs_as_tensor(self._obs, self.policy.device)).cpu().numpy()
            indices = np.where(stints.exams[:, None], choices.best(values + self.bias(), self._legal), indices)
        return np.where(stints.players[:, None] == RULE, self.follow(), indices) if stints.rule_plays else indices

    def follow(self) -> np.ndarray:
        """The rule's action for each env, scaled or as indices. It is random where there is no advice."""
        return follow(self.advice, self.policy.action_space, np.random, self._legal)

    def steer(self, own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What ``_sample_action`` returns, given the learner's exploring actions in [-1, 1]."""
        assert self.record is not None
        players, exams, flat = self.stints.players, self.stints.exams, own.reshape(len(own), -1).astype(np.float32)
        device = self.copy.centre.device
        if exams.any():
            with th.no_grad():
                best = self.policy.own_action(obs_as_tensor(self._obs, device), deterministic=True)
            flat = np.where(exams[:, None], best.cpu().numpy(), flat)
        self.rescued[:] = self._rescue.step_in((self.advice[:, -1] > 0) & ~self.stints.decided) if self._rescue else False
        if self.record.window and (alone := (players == FREE) & ~self.rescued).any():
            self.record.window.note_actions(flat[alone], self.copy)
        actions = self._run(self.copy.steer, flat, self._SHARES[players])
        if self.stints.rule_plays or self.rescued.any():
            actions = np.where(((players == RULE) | self.rescued)[:, None], self.follow(), actions)
        return self._to_env(actions.clip(-1, 1).reshape(own.shape))

    def head_start(self, n_steps: int) -> float:
        """How much an actor should start out by imitating.

        It falls from 1 to 0 over ``n_steps``, once the rule has beaten an untrained one.
        """
        return max(1 - (self.race.steps.sum() - self.race.led_at) / n_steps, 0) if self.race.led_at < math.inf else 0.0

    def log(self, logger: Logger) -> None:
        if self._recent_advice:
            logger.record("guidance/advice_rate", float(np.concatenate(self._recent_advice).any(axis=1).mean()))
        if self.record:
            race, likeness = self.race, self.record.likeness
            logger.record("guidance/trust", race.level)
            if self.record.rescue and self.record.rescue.n_taken:
                logger.record("guidance/rescued_steps", self.record.rescue.n_taken)
            if self.record.n_logged:
                logger.record("guidance/logged_steps", self.record.n_logged)
            if likeness.overrule_rate is not None and likeness.miss_rate is not None:
                logger.record("guidance/agreement", 1 - likeness.overrule_rate)
                logger.record("guidance/copy_accuracy", 1 - likeness.miss_rate)
            for name, returns in (("rule", race.rule_returns), ("policy", race.exam_returns[race.deployed])):
                if returns:
                    logger.record(f"guidance/{name}_return", float(np.mean(returns)))
