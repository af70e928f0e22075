"""TD3 whose critics predict categorical distributions."""

from typing import Any, ClassVar

import torch as th
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.utils import polyak_update

from sb3_guided.functional.categorical import project
from sb3_guided.ircr.policies import TeamPolicy
from sb3_guided.ircr.stock import IRCRTD3


class CategoricalTD3(IRCRTD3):
    """The poster's distributional learner for teams: TD3's actor, and critics that learn by C51's projection.

    :param v_min: The lowest return that the critics cover
    :param v_max: The highest. By default what guidance rewards can add up to: ``2 / (1 - gamma)``, or half of that with
        ``pay_for_ending=False``
    """

    policy_aliases: ClassVar[dict[str, type[BasePolicy]]] = {"MlpPolicy": TeamPolicy}
    policy: TeamPolicy

    def __init__(self, *args: Any, v_min: float = 0.0, v_max: float | None = None, **kwargs: Any):
        self.v_min, self.v_max = v_min, v_max
        super().__init__(*args, **kwargs)

    def _setup_model(self) -> None:
        self.policy_kwargs = {"n_atoms": 51, **self.policy_kwargs}
        super()._setup_model()

    def train(self, gradient_steps: int, batch_size: int = 100) -> None:
        assert self.replay_buffer is not None and self.policy.n_atoms
        self.policy.set_training_mode(True)
        self._update_learning_rate([self.actor.optimizer, self.critic.optimizer])
        most = 1 if getattr(self.replay_buffer, "pay_for_ending", False) is False else 2
        v_max = most / max(1 - self.gamma, 1e-3) if self.v_max is None else self.v_max
        atoms = th.linspace(self.v_min, v_max, self.policy.n_atoms, device=self.device)
        for _ in range(gradient_steps):
            self._n_updates += 1
            batch = self.replay_buffer.sample(batch_size, env=self._vec_normalize_env)
            target = self._target(batch, atoms)
            logits = th.stack(self.critic(batch.observations, batch.actions))
            loss = -(target * logits.log_softmax(dim=-1)).sum() / batch_size
            _descend(self.critic.optimizer, loss)
            if self._n_updates % self.policy_delay == 0:
                logits = self.critic.q1_forward(batch.observations, self.actor(batch.observations))
                _descend(self.actor.optimizer, -(logits.softmax(dim=-1) @ atoms).mean())
                polyak_update(self.critic.parameters(), self.critic_target.parameters(), self.tau)
                polyak_update(self.actor.parameters(), self.actor_target.parameters(), self.tau)
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")
        self.logger.record("train/critic_loss", loss.item())

    @th.no_grad()
    def _target(self, batch: Any, atoms: th.Tensor) -> th.Tensor:
        """The projected Bellman target from the critic of lowest mean."""
        noise = (
            th.randn_like(batch.actions).mul_(self.target_policy_noise).clamp_(-self.target_noise_clip, self.target_noise_clip)
        )
        next_actions = (self.actor_target(batch.next_observations) + noise).clamp_(-1, 1)
        probs = th.stack(self.critic_target(batch.next_observations, next_actions)).softmax(dim=-1)
        lowest = probs.take_along_dim((probs @ atoms).argmin(dim=0)[None, :, None], dim=0)[0]
        discounts = (1 - batch.dones) * (self.gamma if batch.discounts is None else batch.discounts)
        return project(lowest, batch.rewards + discounts * atoms, float(atoms[0]), float(atoms[-1]), len(atoms))


def _descend(optimizer: th.optim.Optimizer, loss: th.Tensor) -> None:
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
