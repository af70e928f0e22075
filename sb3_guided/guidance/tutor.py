"""Trains a policy's copy of the rule on the advice that it is given, in whichever states the agent visits."""

from typing import Any

import numpy as np
import torch as th
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.utils import obs_as_tensor
from stable_baselines3.common.vec_env import VecNormalize

from sb3_guided.buffers.observations import make_store
from sb3_guided.functional.choices import NEVER, Choices, forbid
from sb3_guided.functional.observations import each
from sb3_guided.guidance.copies import BoxCopy, GuidedPolicy
from sb3_guided.guidance.verdict import Likeness
from sb3_guided.nn.optimizer import FusedAdam, descend


class Tutor:
    """Keeps the latest observations with their advice, apart from any replay buffer, and fits the copy to them.

    That is DAgger (Ross, Gordon and Bagnell, 2011). Nothing relabels or reweighs these, so it goes with any learner.

    :param likeness: The record to keep up to date. It says how far the copy has come, also before a checkpoint
    :param was_trained: Whether the copy has learned before, perhaps from another heuristic
    """

    CAPACITY, MAX_BYTES, BATCH_SIZE = 50_000, 200_000_000, 128
    #: The copy takes this many gradient steps per env step at first, and ever fewer once it has seen ``EAGER_STEPS``.
    PACE, EAGER_STEPS, LEAST_PACE = 0.6, 2500, 1 / 64
    #: A log is first fitted by one gradient step for each of its rows, within these limits.
    LOG_STEPS = 500, 4000
    LEARNING_RATE, LEAST_LEARNING_RATE = 5e-3, 5e-4

    def __init__(self, policy: GuidedPolicy, likeness: Likeness, n_envs: int, was_trained: bool):
        self.policy, self.copy, self.likeness = policy, policy.rule_copy, likeness
        row_bytes = sum(array.nbytes for array in make_store(policy.observation_space, 1).arrays())
        self._capacity = max(min(self.CAPACITY, self.MAX_BYTES // row_bytes) // n_envs, 1) * n_envs
        self._observations = make_store(policy.observation_space, self._capacity)
        self._advice: Any = None
        self._typical = np.zeros(self._capacity, dtype=bool)
        self._n_rows = self._n_taught = 0
        # A copy that is already good would forget, if it were fitted to the first few steps after a checkpoint.
        self._next_lesson = min(max(likeness.n_steps, 1000 * was_trained), 1000) + 1
        self._owed = 0.0
        self._log: Any = None
        self._watched: list[tuple[Any, np.ndarray]] = []
        self._optimizer = FusedAdam(self.copy.parameters())

    def add(self, obs: Any, advice: np.ndarray, typical: np.ndarray, normalizer: VecNormalize | None) -> None:
        """Take in a step of all envs, and teach if it is time.

        :param obs: What the policy sees; under ``VecNormalize``, what goes into that
        :param advice: As the copy's ``loss`` takes it
        :param typical: Which envs are in states that the rule leads to. The copy is scaled to those
        """
        if self._advice is None:
            self._advice = np.zeros(
                (self._capacity, advice.shape[1]), dtype=np.float32 if isinstance(self.copy, BoxCopy) else np.int8
            )
        first = self._n_rows % self._capacity
        self._observations.write(first, obs)
        self._advice[first : first + len(advice)] = advice
        self._typical[first : first + len(advice)] = typical
        self._n_rows += len(advice)
        if self._n_rows >= self._next_lesson:
            self._teach(normalizer)

    def keep(self, obs: Any, advice: np.ndarray, normalizer: VecNormalize | None, fit: bool) -> None:
        """Learn from these demonstrations too, in half of the gradient steps; and with ``fit``, from them alone right now."""
        self._log = make_store(self.policy.observation_space, len(advice)), advice
        self._log[0].write(0, obs)
        self._log_normalizer = normalizer
        if not fit:
            return
        sample, advised = self._batch(np.arange(0, len(advice), 1 + len(advice) // 4000), normalizer, self._log)
        self.copy.observe(sample)
        if isinstance(self.copy, BoxCopy):
            self.copy.rescale(advised[:, :-1].mean(dim=0), advised[:, :-1].std(dim=0, correction=0).clamp(min=1e-3), False)
        n_steps = int(np.clip(len(advice), *self.LOG_STEPS))
        for step in range(n_steps):
            self._optimizer.param_groups[0]["lr"] = self.LEARNING_RATE * (1 - step / n_steps)
            self._take_log_step()

    def watch(self, obs: Any, advice: np.ndarray) -> None:
        """In place of :meth:`add`, where the advice is the copy's own: only see how the policy stands to it."""
        self.likeness.n_steps += len(advice)
        self._watched.append((each(np.ndarray.copy, obs), advice))
        if self._log is not None and self._log_normalizer and self._log_normalizer.norm_obs:  # its units keep moving
            self._optimizer.param_groups[0]["lr"] = 2 * self.LEAST_LEARNING_RATE
            if np.random.random() < self.PACE * self.EAGER_STEPS / self.likeness.n_steps:
                self._take_log_step()
        if len(self._watched) >= 32:
            (seen, advised), self._watched, device = zip(*self._watched, strict=True), [], self.policy.device
            obs = each(lambda *parts: np.concatenate(parts), *seen)
            self._assess(obs_as_tensor(obs, device), th.as_tensor(np.concatenate(advised), device=device))

    def _take_log_step(self) -> None:
        self._take_step(np.random.randint(len(self._log[1]), size=self.BATCH_SIZE), self._log_normalizer, self._log)

    def _take_step(self, rows: np.ndarray, normalizer: VecNormalize | None, source: Any = None) -> None:
        self.copy.train()
        with th.enable_grad():
            descend(self._optimizer, self.copy.loss(*self._batch(rows, normalizer, source)))
        self.copy.eval()

    @th.no_grad()
    def _assess(self, obs: Any, advice: th.Tensor) -> None:
        self._assess_box(obs, advice) if isinstance(self.copy, BoxCopy) else self._assess_discrete(obs, advice)

    def _batch(self, rows: np.ndarray, normalizer: VecNormalize | None, source: Any = None) -> tuple[Any, th.Tensor]:
        observations, advice = source or (self._observations, self._advice)
        obs, device = observations.read(rows), self.policy.device
        obs = normalizer.normalize_obs(obs) if normalizer else obs
        return obs_as_tensor(obs, device), th.as_tensor(advice.take(rows, axis=0), device=device)

    def _teach(self, normalizer: VecNormalize | None) -> None:
        n_new, self._n_taught = self._n_rows - self._n_taught, self._n_rows
        n_stored = min(self._n_rows, self._capacity)
        with th.no_grad():
            rows = np.arange(self._n_rows - min(n_new, n_stored, 512), self._n_rows) % self._capacity
            if len(typical := rows[self._typical[rows]]):
                self.copy.observe(self._batch(typical, normalizer)[0])
            if isinstance(self.copy, BoxCopy) and self._log is None:
                self._follow_scale()
        self._assess(*self._batch(rows, normalizer))
        n_steps = self.likeness.n_steps = self.likeness.n_steps + n_new
        self._next_lesson = self._n_rows + min(max(n_steps // 32, 16), 512)
        self._owed += n_new * max(self.PACE * min(self.EAGER_STEPS / n_steps, 1) ** 1.5, self.LEAST_PACE)
        self._optimizer.param_groups[0]["lr"] = max(self.LEARNING_RATE / (1 + n_steps / 1000), self.LEAST_LEARNING_RATE)
        for _ in range(int(self._owed)):
            if self._log is not None and np.random.random() < 0.5 + 0.5 * max(1 - n_stored / 1000, 0):
                self._take_log_step()
            else:
                self._take_step(np.random.randint(n_stored, size=self.BATCH_SIZE), normalizer)
        self._owed %= 1

    def _assess_discrete(self, obs: Any, advice: th.Tensor) -> None:
        """Follow the gap between the learner's values, and test the copy on steps that it has not seen."""
        choices, legal = Choices.of(self.policy.action_space), advice >= 0
        best = choices.split(forbid(self.policy.action_values(obs), legal)).topk(min(choices.width, 2), dim=-1).values
        # Logits start out equal, and a toll on them has to bear on a draw from among all actions.
        least = max(np.log(choices.width) / 2, 1.0) if isinstance(self.policy, ActorCriticPolicy) else 1e-30
        if len(leads := (best[..., 0] - best[..., -1])[best[..., -1] > NEVER / 2]):
            self.copy.gap.lerp_(leads.mean().clamp(min=least), 0.2 if self.likeness.n_steps > 500 else 1.0)
        given = choices.split(advice > 0, False).any(dim=-1)
        copied, chosen = (
            self.copy.logits(obs, legal)[..., :-1].argmax(dim=-1),
            choices.indices(self.policy._predict(obs, True, legal)),
        )
        missed, overruled = (int((given & (advice.gather(1, choices.columns(one)) <= 0)).sum()) for one in (copied, chosen))
        self.likeness.add(int(given.sum()), missed, overruled)

    def _follow_scale(self) -> None:
        """Measure the copy's output in the mean and the deviation of the advice."""
        stored = self._advice[: min(self._n_rows, self._capacity) : 1 + self._n_rows // 4000]
        if len(advised := stored[stored[:, -1] > 0, :-1]):
            centre, spread = (
                th.as_tensor(moment, device=self.policy.device) for moment in (advised.mean(axis=0), advised.std(axis=0))
            )
            self.copy.rescale(centre, spread.clamp(min=1e-3), keep_outputs=self.likeness.n_steps > 200)

    def _assess_box(self, obs: Any, advice: th.Tensor) -> None:
        """Test the copy on steps that it has not seen."""
        given, actions = advice[:, -1] > 0, (self.copy.advise(obs)[0], self.policy._predict(obs, deterministic=True))
        distances = (((one - advice[:, :-1]) / self.copy.spread).square().mean(dim=1).sqrt() for one in actions)
        self.likeness.add(int(given.sum()), *(int((given & (one > Likeness.TOLERANCE)).sum()) for one in distances))
