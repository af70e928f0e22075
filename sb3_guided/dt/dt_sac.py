"""SAC with a warm start."""

from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3 import SAC
from stable_baselines3.common.type_aliases import GymEnv
from stable_baselines3.sac.policies import SACPolicy

from sb3_guided.buffers import GuidedReplayMixin
from sb3_guided.common.checks import check_numbers
from sb3_guided.dt.warm_start import play
from sb3_guided.guidance.saved_heuristic import HeuristicMixin
from sb3_guided.guidance.trust import Trust
from sb3_guided.heuristics import Heuristic


class DTSAC(HeuristicMixin, GuidedReplayMixin, SAC):
    """SB3's ``SAC``, whose first ``learn`` starts with :func:`prefill`. Those steps are part of its ``total_timesteps``.

    :param heuristic: A function from an observation to an action, or any other form of the heuristic contract
    :param heuristic_kwargs: Arguments for a heuristic that is a class or a factory
    :param earn_trust: Put the heuristic on trial, and use it only as far as it helps. If not, it plays all of the prefill
    :param prefill_steps: How many steps the heuristic plays. It is 1,000 if neither amount is given
    :param prefill_episodes: Or how many episodes. With 0, this is SAC without any warm-up: the paper's SAC*
    """

    action_kind = spaces.Box

    def __init__(
        self,
        policy: str | type[SACPolicy],
        env: GymEnv | str,
        heuristic: Heuristic | None = None,
        *,
        heuristic_kwargs: dict[str, Any] | None = None,
        earn_trust: bool = True,
        prefill_steps: int | None = None,
        prefill_episodes: int | None = None,
        **kwargs: Any,
    ):
        self.heuristic = heuristic
        self.heuristic_kwargs = heuristic_kwargs
        self.earn_trust = earn_trust
        self.prefill_steps = prefill_steps
        self.prefill_episodes = prefill_episodes
        self.prefilled = False
        super().__init__(policy, env, **kwargs)
        if heuristic is not None:
            self._make_advisor()

    def _setup_model(self) -> None:
        check_numbers(self, "prefill_steps prefill_episodes", 0, whole=True, optional=True)
        if self.prefill_steps is not None and self.prefill_episodes is not None:
            raise ValueError("Give either prefill_steps or prefill_episodes, and set the other to None (null in YAML).")
        super()._setup_model()

    def _setup_learn(self, *args: Any, **kwargs: Any) -> Any:
        advisor = None if self.prefilled else self._make_advisor()
        total_timesteps, callback = super()._setup_learn(*args, **kwargs)
        if advisor is not None:
            default = min(1000, self.buffer_size // 2) if self.prefill_episodes is None else 0
            n_steps = min(default if self.prefill_steps is None else self.prefill_steps, total_timesteps - self.num_timesteps)
            self.trust = Trust() if self.earn_trust else None
            endings = play(self, advisor, n_steps, self.prefill_episodes or 0, self.trust)
            self._update_info_buffer(endings, np.ones(len(endings), dtype=bool))
            self.prefilled = True
        self.learning_starts = 0  # the Zoo's -i passes it anew
        return total_timesteps, callback

    def dump_logs(self) -> None:
        if self.trust:
            self.trust.record(self.logger)
        super().dump_logs()
