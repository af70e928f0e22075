"""Makes :class:`GuidedReplayBuffer` the default buffer of an off-policy algorithm."""

import warnings
from typing import Any

from stable_baselines3.common.noise import VectorizedActionNoise
from stable_baselines3.common.preprocessing import get_obs_shape

from sb3_guided.buffers.episodes import EpisodeReplayBuffer
from sb3_guided.buffers.interruption import interrupt_episodes
from sb3_guided.buffers.replay import GuidedReplayBuffer
from sb3_guided.common.checkpoint import ReplayCheckpointMixin
from sb3_guided.common.watch import WatchMixin
from sb3_guided.heuristics.signatures import signature


class GuidedReplayMixin(WatchMixin, ReplayCheckpointMixin):
    """Builds the buffer from the model's settings, and keeps episodes apart."""

    best_fraction = 0.0
    novelty_bonus = 0.0
    recency = even_fraction = 0.0
    _peak_reward = 0.0
    _settings_passed: dict[str, Any] | None = None
    default_buffer_class: type[GuidedReplayBuffer] = GuidedReplayBuffer

    @staticmethod
    def _default_n_steps(n_steps: int | None, default: int, buffer_class: type | None) -> int:
        """SB3 warns of any ``n_steps`` beside a buffer such as HER's, and a default should not set that off."""
        if n_steps is not None:
            return n_steps
        return default if issubclass(buffer_class or GuidedReplayBuffer, GuidedReplayBuffer) else 1

    def _buffer_settings(self) -> dict[str, Any]:
        episodic = issubclass(self.replay_buffer_class or self.default_buffer_class, EpisodeReplayBuffer)
        names = ["n_steps", "gamma"] + ([] if episodic else ["best_fraction", "novelty_bonus", "recency", "even_fraction"])
        return {name: getattr(self, name) for name in names} | self.replay_buffer_kwargs

    def _require_stored_advice(self, remedy: str) -> None:
        if not issubclass(self.replay_buffer_class or GuidedReplayBuffer, GuidedReplayBuffer):
            raise ValueError(
                "Guided updates need a buffer that stores advice. Set replay_buffer_class=None, also when loading a "
                f"stock checkpoint, or set {remedy}."
            )

    def _setup_model(self) -> None:
        normalizer = self._vec_normalize_env
        if normalizer is not None and get_obs_shape(normalizer.observation_space) != get_obs_shape(self.observation_space):
            raise ValueError(
                "Replay stores the observations that go into VecNormalize, so no wrapper outside it may reshape them. "
                "Put it outermost: VecNormalize(VecFrameStack(env, n)), or VecNormalize(VecTransposeImage(env)). "
                "With the Zoo's normalize, stack frames by env_wrapper: gymnasium.wrappers.FrameStackObservation."
            )
        buffer_class = self.replay_buffer_class or self.default_buffer_class
        if self.novelty_bonus and "novelty_bonus" not in signature(buffer_class).parameters:
            raise ValueError("novelty_bonus needs GuidedReplayBuffer. Leave out replay_buffer_class, or the bonus.")
        if not issubclass(buffer_class, GuidedReplayBuffer):
            return super()._setup_model()
        # SB3 drops n_steps for any buffer but its own, so that goes by way of the buffer's arguments. The user's
        # values come back afterwards: they are what gets saved, and what load() may override.
        given = self.replay_buffer_class, self.replay_buffer_kwargs, self.n_steps
        self._settings_passed = settings = self._buffer_settings()
        # A subclass's constructor need not know of these, which only bear on sampling.
        arguments = {name: value for name, value in settings.items() if name not in ("recency", "even_fraction")}
        self.replay_buffer_class, self.replay_buffer_kwargs, self.n_steps = buffer_class, arguments, 1
        super()._setup_model()
        self.replay_buffer_class, self.replay_buffer_kwargs, self.n_steps = given
        vars(self.replay_buffer).update({name: settings[name] for name in settings.keys() - arguments.keys()})

    def _setup_learn(self, *args: Any, **kwargs: Any) -> Any:
        if isinstance(noise := self.action_noise, VectorizedActionNoise) and noise.n_envs != self.n_envs:
            self.action_noise = noise.base_noise  # it was saved with another number of envs
        if isinstance(buffer := self.replay_buffer, GuidedReplayBuffer) and self._settings_passed != self._buffer_settings():
            self._settings_passed = self._buffer_settings()  # someone has set model.gamma, say
            vars(buffer).update(self._settings_passed)
        return super()._setup_learn(*args, **kwargs)

    def _on_reset(self) -> None:
        super()._on_reset()
        interrupt_episodes(self.replay_buffer)
        if self._legal is not None and not isinstance(self.replay_buffer, GuidedReplayBuffer):
            raise ValueError(
                f"The env has action_masks, which a {type(self.replay_buffer).__name__} cannot store, so that targets would "
                "count on illegal actions. Set replay_buffer_class=None."
            )

    def _store_transition(self, replay_buffer: Any, *args: Any) -> None:
        super()._store_transition(replay_buffer, *args)
        if self._watch and self._watch.masks:
            replay_buffer.attach_masks(self._watch.masks.before, self._watch.masks.after)
        if self._lost_track:
            self._reset_envs()

    def _rewards_have_shrunk(self) -> bool:
        """For a learner that fits a scale to the rewards, before it samples: whether that is out of date.

        So it is once rewards of twenty times the size of the others have been overwritten, or have proved to be freaks.
        """
        buffer = self.replay_buffer
        if not isinstance(buffer, GuidedReplayBuffer) or isinstance(buffer, EpisodeReplayBuffer):
            return False
        peak = buffer.cap_freak_rewards().peak(buffer.gamma)
        # A model may know of rewards that the buffer it got on loading has yet to see.
        shrunk = 0 < peak < (self._peak_reward if buffer.full else buffer.peak_reward) / 20
        self._peak_reward, buffer.peak_reward = (
            peak if shrunk else max(peak, old) for old in (self._peak_reward, buffer.peak_reward)
        )
        return shrunk

    def _keep_pace_with_envs(self, gradient_steps: int | None, default_train_freq: bool) -> None:
        """SB3 counts ``train_freq`` in calls of all envs together, so by its default more envs would get fewer updates."""
        if gradient_steps is None and default_train_freq and self.env is not None:
            self.gradient_steps = self.n_envs

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_settings_passed"]

    def _adopt_advice(self, buffer: GuidedReplayBuffer) -> None:
        """Make a loaded buffer's advice of the kind that this model learns from."""

    def load_replay_buffer(self, path: Any, truncate_last_traj: bool = True) -> None:
        """Load a buffer's transitions. How they are sampled stays as this model has it."""
        before = getattr(self, "replay_buffer", None)
        super().load_replay_buffer(path, truncate_last_traj)
        loaded = self.replay_buffer
        assert loaded is not None
        if loaded.n_envs != self.n_envs:
            self.replay_buffer = before
            raise ValueError(f"This buffer was filled by {loaded.n_envs} envs, and the model has {self.n_envs}. Use as many.")
        if (loaded.observation_space.shape, loaded.action_space) != (self.observation_space.shape, self.action_space):
            self.replay_buffer = before
            raise ValueError(
                f"This buffer holds {loaded.observation_space} and {loaded.action_space}, and the model has "
                f"{self.observation_space} and {self.action_space}. Load one that was filled on the same env."
            )
        if type(loaded) is not type(before) and any(isinstance(each, EpisodeReplayBuffer) for each in (before, loaded)):
            self.replay_buffer = before
            raise ValueError(
                f"This is a {type(loaded).__name__}, and the model learns from a {type(before).__name__}, which gives other "
                "rewards. Build the model with the same replay_buffer_class."
            )
        if isinstance(before, GuidedReplayBuffer) and not isinstance(loaded, GuidedReplayBuffer):
            warnings.warn(f"A {type(loaded).__name__} holds no advice, and is sampled by its own settings.", stacklevel=2)
        if isinstance(loaded, GuidedReplayBuffer):
            vars(loaded).update(self._buffer_settings())
            loaded.interrupt_episodes()
            loaded.log = getattr(before, "log", None) or loaded.log
            if loaded.log:
                loaded.log.device = self.device
            self._adopt_advice(loaded)
