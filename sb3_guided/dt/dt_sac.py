"""SAC with a warm start."""

from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from stable_baselines3 import SAC
from stable_baselines3.common.type_aliases import GymEnv
from stable_baselines3.sac import policies

from sb3_guided.buffers import GuidedReplayMixin
from sb3_guided.common.checks import check_numbers
from sb3_guided.guidance.copies import GuidedPolicy
from sb3_guided.guidance.mixin import GuidedAlgorithm
from sb3_guided.guidance.race import RULE
from sb3_guided.heuristics import Advisor, Heuristic


class MlpPolicy(GuidedPolicy, policies.MlpPolicy):
    pass


class CnnPolicy(GuidedPolicy, policies.CnnPolicy):
    pass


class MultiInputPolicy(GuidedPolicy, policies.MultiInputPolicy):
    pass


class DTSAC(GuidedAlgorithm, GuidedReplayMixin, SAC):
    """SB3's ``SAC``, which a controller starts off. Its steps are part of the first ``learn``'s ``total_timesteps``.

    :param heuristic: A function from an observation to an action, or any other form of the heuristic contract
    :param heuristic_kwargs: Arguments for a heuristic that is a class or a factory
    :param earn_trust: Copy the rule into the policy, and let returns decide how much the copy counts. If not, the
        heuristic only plays the prefill, and updates start after it
    :param prefill_steps: How many steps the heuristic plays first. If neither amount is given, it plays one episode
        with ``earn_trust``, and 1,000 steps without
    :param prefill_episodes: Or how many episodes. With 0, this is SAC without any warm-up: the paper's SAC*
    """

    policy_aliases: ClassVar[dict[str, Any]] = {
        "MlpPolicy": MlpPolicy,
        "CnnPolicy": CnnPolicy,
        "MultiInputPolicy": MultiInputPolicy,
    }
    action_space: spaces.Box

    def __init__(
        self,
        policy: str | type[policies.SACPolicy],
        env: GymEnv | str,
        heuristic: Heuristic | None = None,
        *,
        heuristic_kwargs: dict[str, Any] | None = None,
        earn_trust: bool = True,
        prefill_steps: int | None = None,
        prefill_episodes: int | None = None,
        **kwargs: Any,
    ):
        self.prefill_steps = prefill_steps
        self.prefill_episodes = prefill_episodes
        self.prefilled = False
        super().__init__(policy, env, heuristic, heuristic_kwargs=heuristic_kwargs, earn_trust=earn_trust, **kwargs)

    def _setup_model(self) -> None:
        check_numbers(self, "prefill_steps prefill_episodes", 0, whole=True, optional=True)
        if self.prefill_steps is not None and self.prefill_episodes is not None:
            raise ValueError("Give either prefill_steps or prefill_episodes, and set the other to None (null in YAML).")
        if self.checkpoint_format == 1 and self.prefilled:  # it has been plain SAC ever since its prefill
            self.earn_trust = False
        super()._setup_model()

    def _make_advisor(self, n_envs: int | None = None) -> Advisor:
        if self.prefilled and not self.earn_trust:  # it is no longer needed, so its code may be gone
            return Advisor(lambda obs: None, self.action_space, n_envs or self.n_envs)
        return super()._make_advisor(n_envs)

    def _setup_learn(self, *args: Any, **kwargs: Any) -> Any:
        if not self.earn_trust:
            self.learning_starts = 0  # the Zoo's -i passes it anew
        return super()._setup_learn(*args, **kwargs)

    def _sample_action(self, *args: Any, **kwargs: Any) -> tuple[np.ndarray, np.ndarray]:
        default = 0 if self.earn_trust or self.prefill_episodes is not None else min(1000, self.buffer_size // 2)
        n_steps = default if self.prefill_steps is None else self.prefill_steps
        self.prefilled |= self.clock.steps >= n_steps and self._episode_num >= (self.prefill_episodes or 0)
        if self.prefilled and not self.guide.racing:
            self.guide.pass_step()
            return super()._sample_action(*args, **kwargs)
        self.guide.ask(self._last_obs)
        if not self.guide.racing:
            scaled = self.guide.follow().reshape(self.n_envs, *self.action_space.shape)
            return self.policy.unscale_action(scaled), scaled
        if not self.prefilled:
            self.guide.stints.hand_to(RULE)
        return self.guide.steer(self._own_actions(*args, **kwargs))

    def train(self, *args: Any, **kwargs: Any) -> None:
        if self.prefilled or self.earn_trust:
            super().train(*args, **kwargs)
