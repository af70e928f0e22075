"""TD3 whose critics predict categorical distributions."""

from typing import Any, ClassVar

import torch as th
from stable_baselines3.common.policies import BasePolicy

from sb3_guided.common.updates import CompileMode, UpdateMixin
from sb3_guided.functional.categorical import cross_entropy, expectation, project
from sb3_guided.ircr.policies import TeamPolicy
from sb3_guided.ircr.stock import IRCRTD3
from sb3_guided.nn.optimizer import follow


class CategoricalTD3(UpdateMixin, IRCRTD3):
    """The poster's distributional learner for teams: TD3's actor, and critics that learn by C51's projection.

    :param v_min: The lowest return that the critics cover
    :param v_max: The highest. By default what guidance rewards can add up to: ``2 / (1 - gamma)``, or half of that with
        ``pay_for_ending=False``
    :param compile_updates: Whether to compile the update. ``"auto"`` does where the run is long enough to repay it
    """

    policy_aliases: ClassVar[dict[str, type[BasePolicy]]] = {"MlpPolicy": TeamPolicy}
    policy: TeamPolicy

    def __init__(
        self, *args: Any, v_min: float = 0.0, v_max: float | None = None, compile_updates: CompileMode = "auto", **kwargs: Any
    ):
        self.v_min, self.v_max = v_min, v_max
        super().__init__(*args, compile_updates=compile_updates, **kwargs)

    def _setup_model(self) -> None:
        self.policy_kwargs = {"n_atoms": 51, **self.policy_kwargs}
        super()._setup_model()

    def train(self, gradient_steps: int, batch_size: int = 100) -> None:
        assert self.replay_buffer is not None and self.policy.n_atoms
        self._update_learning_rate([self.actor.optimizer, self.critic.optimizer])
        most = 1 if getattr(self.replay_buffer, "pay_for_ending", False) is False else 2
        v_max = most / max(1 - self.gamma, 1e-3) if self.v_max is None else self.v_max
        atoms = th.linspace(self.v_min, v_max, self.policy.n_atoms, device=self.device)
        for _ in range(gradient_steps):
            self._n_updates += 1
            batch = self.replay_buffer.sample(batch_size, env=self._vec_normalize_env)
            self.updates.update(self._update_critics, batch, th.randn_like(batch.actions), atoms)
            if self._n_updates % self.policy_delay == 0:
                self.updates.update(self._update_actor, batch.observations, atoms)
        self._finish_training()

    def _update_critics(self, batch: Any, noise: th.Tensor, atoms: th.Tensor) -> None:
        target = self._target(batch, noise, atoms)
        loss = cross_entropy(th.stack(self.critic(batch.observations, batch.actions)), target).sum() / len(target)
        self.updates.descend(self.critic.optimizer, self.updates.note("train/critic_loss", loss))

    @th.no_grad()
    def _target(self, batch: Any, noise: th.Tensor, atoms: th.Tensor) -> th.Tensor:
        """The projected Bellman target from the critic of lowest mean."""
        noise = (self.target_policy_noise * noise).clamp(-self.target_noise_clip, self.target_noise_clip)
        next_actions = (self.actor_target(batch.next_observations) + noise).clamp(-1, 1)
        probs = th.stack(self.critic_target(batch.next_observations, next_actions)).softmax(dim=-1)
        lowest = probs.take_along_dim(expectation(probs, atoms).argmin(dim=0)[None, :, None], dim=0)[0]
        return project(lowest, batch.rewards + self._discounts(batch) * atoms, atoms)

    def _update_actor(self, obs: th.Tensor, atoms: th.Tensor) -> None:
        loss = -expectation(self.critic.q1_forward(obs, self.actor(obs)).softmax(dim=-1), atoms).mean()
        self.updates.descend(self.actor.optimizer, self.updates.note("train/actor_loss", loss))
        follow(self.critic_target, self.critic, self.tau)
        follow(self.actor_target, self.actor, self.tau)
