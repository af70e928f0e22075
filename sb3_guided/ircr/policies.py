"""One actor for a whole team, and critics that see all of it."""

from typing import Any

from stable_baselines3.common.policies import ContinuousCritic
from stable_baselines3.common.preprocessing import get_action_dim
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, create_mlp, get_actor_critic_arch
from stable_baselines3.td3.policies import Actor, TD3Policy
from torch import nn

from sb3_guided.nn.optimizer import FusedAdam


class TeamPolicy(TD3Policy):
    """A ``TD3Policy`` for observations with a row per agent. The actor maps each row, by itself, to that agent's actions.

    :param n_atoms: If set, each critic gives that many logits, for ``CategoricalTD3``
    """

    def __init__(self, observation_space: Any, action_space: Any, *args: Any, n_atoms: int | None = None, **kwargs: Any):
        shapes: Any = observation_space.shape or (), action_space.shape
        if not (len(shapes[0]) == 2 and get_action_dim(action_space) % shapes[0][0] == 0):
            raise ValueError(
                f"TeamPolicy needs a row of observations and as many actions for each agent, not the shapes {shapes}. "
                "For a single agent, use TD3 with MlpPolicy (in the Zoo, ircr_td3)."
            )
        self.n_atoms = n_atoms
        super().__init__(observation_space, action_space, *args, **{"optimizer_class": FusedAdam, **kwargs})

    def make_actor(self, features_extractor: BaseFeaturesExtractor | None = None) -> Actor:
        actor = super().make_actor(features_extractor)
        n_agents, _ = self.observation_space.shape or ()
        n_actions = get_action_dim(self.action_space) // n_agents
        layers = create_mlp(actor.features_dim // n_agents, n_actions, actor.net_arch, self.activation_fn, squash_output=True)
        actor.mu = nn.Sequential(nn.Unflatten(1, (n_agents, -1)), *layers, nn.Flatten())
        return actor.to(self.device)

    def make_critic(self, features_extractor: BaseFeaturesExtractor | None = None) -> ContinuousCritic:
        critic = super().make_critic(features_extractor)
        if self.n_atoms:
            n_inputs = critic.features_extractor.features_dim + get_action_dim(self.action_space)
            for index in range(critic.n_critics):
                layers = create_mlp(n_inputs, self.n_atoms, get_actor_critic_arch(self.net_arch)[1], self.activation_fn)
                critic.q_networks[index] = nn.Sequential(*layers)
                critic.add_module(f"qf{index}", critic.q_networks[index])
        return critic.to(self.device)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"n_atoms": self.n_atoms}
