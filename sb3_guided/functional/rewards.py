"""The losses of networks that learn per-step rewards from whole episodes."""

import torch as th
from torch.nn.functional import softplus


def decomposition_loss(rewards: th.Tensor, mean_rewards: th.Tensor) -> th.Tensor:
    """Randomised return decomposition (Ren et al., 2022).

    :param rewards: The predictions for random steps of each episode, ``(n_steps, n_episodes)``
    :param mean_rewards: Each episode's return over its length
    """
    return (rewards.mean(dim=0) - mean_rewards).square().mean()


def discriminator_loss(on_best: th.Tensor, on_others: th.Tensor) -> th.Tensor:
    """The cross-entropy of logits that should be high on steps of the best episodes, and low on others (Guo et al., 2018)."""
    return (softplus(-on_best).mean() + softplus(on_others).mean()) / 2
