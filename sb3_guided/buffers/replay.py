"""Makes batches of stored transitions, in which advice, masks, n-step returns, best episodes and logs combine."""

import inspect
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import torch as th
from gymnasium import spaces
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.type_aliases import PyTorchObs
from stable_baselines3.common.vec_env import VecNormalize

from sb3_guided.buffers.ages import favour_newer, from_oldest
from sb3_guided.buffers.best_episodes import BestEpisodes
from sb3_guided.buffers.extremes import Extremes
from sb3_guided.buffers.novelty import Novelty
from sb3_guided.buffers.storage import ReplayStorage
from sb3_guided.functional.choices import Choices
from sb3_guided.functional.observations import each


class GuidedSamples(NamedTuple):
    """SB3's ``ReplayBufferSamples``, the advice that was given for each observation, and which actions were legal."""

    observations: PyTorchObs
    actions: th.Tensor
    next_observations: PyTorchObs
    dones: th.Tensor
    rewards: th.Tensor
    discounts: th.Tensor
    advice: th.Tensor | None
    legal: th.Tensor | None = None
    next_legal: th.Tensor | None = None


def _calling_model(method: Callable[..., Any]) -> Any:
    """SB3 tells a custom buffer neither its ``gamma`` nor its ``n_steps``, so they are read from the caller."""
    frame = inspect.currentframe()
    while frame and frame.f_code is not method.__code__:
        frame = frame.f_back
    return frame and frame.f_locals["self"]


def _joined(own: Any, logged: Any) -> Any:
    return None if own is None else each(lambda *parts: th.cat(parts), own, logged)


class GuidedReplayBuffer(ReplayStorage):
    """A replay buffer for Box, Discrete and Dict observations from any number of envs.

    :param n_steps: Rewards are summed over up to this many steps, never past an episode's end. By default the model's value
    :param gamma: The discount of that sum. By default the model's value
    :param best_fraction: The share of each batch that comes from better-than-average episodes
    :param recency: A transition is drawn in proportion to its place in time, from the oldest, raised to this power
    :param novelty_bonus: If above 0, rarely tried actions are sampled more often, and earn this divided by the root
        of the number of times that they were tried on that observation
    """

    _novelty: Novelty | None
    #: Demonstrations, which nothing overwrites. They make up that share of each batch.
    log: GuidedReplayBuffer | None = None
    LOG_SHARE = 0.25
    #: Set by :meth:`cap_freak_rewards`.
    extremes: Extremes | None = None
    #: The largest reward that was learned from, since a model last fitted its scale anew.
    peak_reward = 0.0
    #: The share of each batch that ignores ``recency``. A model sets it.
    even_fraction = 0.0
    recency = 0.0
    #: Whether its oldest transitions are a heuristic's. Half of each batch, best episodes first, then ignores ``recency``.
    prefilled = False

    def __init__(
        self,
        buffer_size: int,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        device: th.device | str = "auto",
        n_envs: int = 1,
        optimize_memory_usage: bool = False,
        handle_timeout_termination: bool = True,
        n_steps: int | None = None,
        gamma: float | None = None,
        best_fraction: float = 0.0,
        novelty_bonus: float = 0.0,
        recency: float = 0.0,
    ):
        model = _calling_model(OffPolicyAlgorithm._setup_model) or SimpleNamespace(gamma=0.99, n_steps=1)
        self.n_steps = model.n_steps if n_steps is None else n_steps
        self.gamma = model.gamma if gamma is None else gamma
        self.best_fraction = best_fraction
        self.novelty_bonus = novelty_bonus
        self.recency = recency
        super().__init__(
            buffer_size, observation_space, action_space, device, n_envs, optimize_memory_usage, handle_timeout_termination
        )

    @classmethod
    def from_stock(cls, stock: Any, gamma: float) -> GuidedReplayBuffer:
        """One with the transitions and the settings of one of SB3's plain buffers."""
        n_envs, size = stock.n_envs, stock.size()
        names = "observation_space", "action_space", "device", "n_envs", "optimize_memory_usage", "handle_timeout_termination"
        settings = {name: getattr(stock, name) for name in names}
        buffer = cls(stock.buffer_size * n_envs, **settings, n_steps=getattr(stock, "n_steps", 1), gamma=gamma)
        buffer.observation_store.write(0, each(lambda rows: rows[: size + 1], stock.observations))
        if not stock.optimize_memory_usage:
            buffer.next_observation_store.write(0, each(lambda rows: rows[:size], stock.next_observations))
        for name in ("actions", "rewards", "dones", "timeouts"):
            getattr(buffer, name)[:size] = getattr(stock, name)[:size]
        buffer.continues[:size], buffer.pos, buffer.full = ~buffer.dones[:size], stock.pos, stock.full
        buffer.continues[buffer.pos - 1] = False
        return buffer

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A model that loads it discounts by its own ``gamma``, and has its own ``recency`` or none."""
        vars(self).update(state, extremes=None)
        if model := _calling_model(OffPolicyAlgorithm.load_replay_buffer):
            for name in ("gamma", "n_steps", "recency", "even_fraction"):
                setattr(self, name, model.replay_buffer_kwargs.get(name, getattr(model, name, 0.0)))

    @property
    def novelty(self) -> Novelty:
        if self._novelty is None:
            self._novelty = Novelty(self.n_slots)
        return self._novelty

    def reset(self) -> None:
        super().reset()
        self.best = BestEpisodes(max(self.n_slots // 5, 1))
        self._novelty = self.extremes = None
        self.prefilled = False

    def add(
        self, obs: Any, next_obs: Any, action: np.ndarray, reward: np.ndarray, done: np.ndarray, infos: list[dict[str, Any]]
    ) -> None:
        if self.novelty_bonus:
            self.novelty.record(self.pos * self.n_envs, obs, action)
        if self.full and self.pos == 0:  # the oldest transitions begin to be overwritten
            self.prefilled = False
        super().add(obs, next_obs, action, reward, done, infos)
        if self.extremes:
            self.extremes.add(reward)
            if self.full and self.pos % max(self.buffer_size // 8, 1) == 0:  # the largest may have been overwritten
                self.extremes = None

    def cap_freak_rewards(self) -> Extremes:
        """Call it before sampling, to sample rewards within the cap of :class:`Extremes`. The stored ones stay as they are."""
        if self.extremes is None or (self.log and self.log.extremes is not self.extremes):
            buffers = [self, self.log] if self.log else [self]
            self.extremes = buffers[-1].extremes = Extremes(
                np.concatenate([one.rewards[: one.size()].ravel() for one in buffers])
            )
        return self.extremes

    def _note_episode(self, slots: np.ndarray, episode_return: float, info: dict[str, Any]) -> None:
        self.best.offer(slots, episode_return)

    def sample(self, batch_size: int, env: VecNormalize | None = None) -> GuidedSamples:  # type: ignore[override]
        if self.size() == 0:
            raise ValueError("The replay buffer is empty. Add transitions before sampling.")
        if self.log is None or batch_size * self.LOG_SHARE < 1:
            return self._sample_own(batch_size, env)
        self.log.gamma, self.log.n_steps = self.gamma, self.n_steps
        if self.illegal is not None and self.log.illegal is None:
            self.log._mask_by_own_actions()
        n_logged = int(batch_size * self.LOG_SHARE)
        own, logged = self._sample_own(batch_size - n_logged, env), self.log._sample_own(n_logged, env)
        return GuidedSamples(*map(_joined, own, logged, strict=True))

    def _mask_by_own_actions(self) -> None:
        """Of a log's actions, only those that were taken are known to be legal."""
        assert self.advice is not None
        following = np.roll(self.advice, -1, axis=0) & self.continues[..., None]
        self.illegal = ~np.stack([self.advice, following], axis=2)

    def _sample_own(self, batch_size: int, env: VecNormalize | None) -> GuidedSamples:
        slots = self._draw_slots(batch_size)
        if self.next_offset:  # the oldest observations have already made way for the newest next ones
            slots[slots // self.n_envs == self.pos] -= self.n_envs
            slots %= self.n_slots
        return self._get_samples(slots, env)

    def _draw_slots(self, batch_size: int) -> np.ndarray:
        draws = np.random.random(batch_size)
        n_stored = self.size() * self.n_envs
        n_even = round(max(self.even_fraction, 0.5 * self.prefilled) * batch_size)
        if self.novelty_bonus:
            slots = self.novelty.favour_rare(np.random.randint(n_stored, size=16 * batch_size), draws)
        else:
            draws[n_even:] = favour_newer(draws[n_even:], self.recency)
            slots = from_oldest(draws, n_stored, self.pos * self.n_envs)
        if (n_best := round(self.best_fraction * batch_size)) and len(self.best):
            # They take the draws after the even ones. A prefill's episodes are old, so there they take the even ones.
            first = 0 if self.prefilled else min(n_even, batch_size - n_best)
            slots[first : first + n_best] = self.best.pick(draws[first : first + n_best])
        return slots

    def _get_samples(self, batch_inds: np.ndarray, env: VecNormalize | None = None) -> GuidedSamples:  # type: ignore[override]
        last, rewards, discounts = self._look_ahead(batch_inds, env)
        terminal = self.dones.take(last) > self.timeouts.take(last)
        advice = None if self.advice is None else self._tensor(self.advice.reshape(self.rewards.size, -1).take(batch_inds, 0))
        next_observations, legal, next_legal = self._read_next(last), None, None
        if self.illegal is not None:
            legal, next_legal = map(self._tensor, self._read_masks(batch_inds, last, next_observations))
        return GuidedSamples(
            observations=self._tensor(self._normalize_obs(self.observation_store.read(batch_inds), env)),
            actions=self._tensor(self.actions.reshape(self.rewards.size, -1).take(batch_inds, 0)),
            next_observations=self._tensor(self._normalize_obs(next_observations, env)),
            dones=self._tensor(terminal.astype(np.float32)[:, None]),
            rewards=self._tensor(rewards[:, None]),
            discounts=self._tensor(discounts[:, None]),
            advice=advice,
            legal=legal,
            next_legal=next_legal,
        )

    def _read_masks(self, slots: np.ndarray, last: np.ndarray, next_observations: Any) -> tuple[np.ndarray, np.ndarray]:
        """A final state whose legal actions are not known has no value to go by, so the state before it takes its place."""
        assert self.illegal is not None
        illegal = self.illegal.reshape(self.rewards.size, 2, -1)
        next_illegal = illegal[last, 1]
        unknown = Choices.of(self.action_space).split(next_illegal, True).all(axis=-1).any(axis=-1)
        if unknown.any():
            next_illegal[unknown] = illegal[last[unknown], 0]
            each(
                lambda rows, earlier: rows.__setitem__(unknown, earlier),
                next_observations,
                self.observation_store.read(last[unknown]),
            )
        return ~illegal[slots, 0], ~next_illegal

    def _look_ahead(self, slots: np.ndarray, env: VecNormalize | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The last slot of each n-step window, its discounted reward, and the discount of what follows."""
        if self.n_steps == 1:
            return slots, self._rewards(slots, env), np.full(len(slots), self.gamma, dtype=np.float32)
        steps = np.arange(self.n_steps + 1)
        powers = (self.gamma**steps).astype(np.float32)
        windows = self._later(slots, steps[:-1, None])
        reached = np.ones(windows.shape, dtype=bool)
        np.logical_and.accumulate(self.continues.take(windows[:-1]), out=reached[1:])
        lengths: Any = reached.sum(axis=0)
        return self._later(slots, lengths - 1), powers[:-1] @ (self._rewards(windows, env) * reached), powers[lengths]

    def _later(self, slots: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """The slots that many steps on, if the episodes go on for so long."""
        return (slots + steps * self.n_envs) % self.n_slots

    def _rewards(self, slots: np.ndarray, env: VecNormalize | None) -> np.ndarray:
        rewards = self.rewards.take(slots)
        if self.extremes and (cap := self.extremes.cap(self.gamma)) < self.extremes.sizes[-1]:
            rewards = rewards.clip(-cap, cap)
        rewards = self._normalize_reward(rewards, env)
        if self.novelty_bonus:
            rewards += self.novelty_bonus * np.sqrt(self.novelty.rarity(slots))
        return rewards

    def _tensor(self, array: Any) -> Any:
        if isinstance(array, dict):
            return {key: self._tensor(value) for key, value in array.items()}
        return th.as_tensor(array, device=self.device)
