"""PPO's objective (Schulman et al., 2017)."""

import torch as th


def clipped_loss(ratios: th.Tensor, advantages: th.Tensor, clip_range: th.Tensor | float) -> th.Tensor:
    """The negative of their Eq. 7, for each step."""
    return -th.minimum(advantages * ratios, advantages * ratios.clamp(1 - clip_range, 1 + clip_range))  # type: ignore[arg-type]


def approximate_kl(log_ratios: th.Tensor) -> th.Tensor:
    """How far the policy has moved from the one that acted, by the estimator that SB3 uses."""
    return (log_ratios.exp() - 1 - log_ratios).mean()
