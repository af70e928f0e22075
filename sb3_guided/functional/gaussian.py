"""DSAC-T's equations (Duan et al., 2025): a tanh-squashed Gaussian policy, and Gaussian return distributions."""

import math

import torch as th

#: Keeps the logarithm of tanh's slope finite, as in SB3.
SLOPE_EPSILON = 1e-6
HUBER_DELTA = 50.0


def squashed_sample(mean: th.Tensor, log_std: th.Tensor, noise: th.Tensor) -> tuple[th.Tensor, th.Tensor]:
    """Actions in [-1, 1] from standard normal ``noise``, and their log-probabilities, ``(batch,)``."""
    actions = th.addcmul(mean, noise, log_std.exp()).tanh()
    log_density = -(noise * noise + math.log(2 * math.pi)) / 2 - log_std
    return actions, (log_density - (1 + SLOPE_EPSILON - actions * actions).log()).sum(dim=-1)


def twin_target(means: th.Tensor, sigmas: th.Tensor, noise: th.Tensor) -> tuple[th.Tensor, th.Tensor]:
    """The lowest of the critics' means, ``(n_critics, batch)``, and a draw from that critic, within three sigmas."""
    mean, lowest = means.min(dim=0)
    return mean, th.addcmul(mean, sigmas.gather(0, lowest[None])[0], noise.clamp(-3, 3))


def huber(values: th.Tensor, targets: th.Tensor) -> th.Tensor:
    return th.nn.functional.huber_loss(values, targets.expand_as(values), reduction="none", delta=HUBER_DELTA)


def critic_loss(
    means: th.Tensor, sigmas: th.Tensor, target: th.Tensor, drawn_target: th.Tensor, mean_sigma: th.Tensor
) -> th.Tensor:
    """The loss of each critic on each transition, ``(n_critics, batch)``.

    The mean learns from the expected target, and sigma from a drawn one. ``mean_sigma``, ``(n_critics, 1)``, is the
    moving average of sigma: it bounds the drawn error, and weighs each transition by how certain its return is.
    The Huber loss is half the squared error, so sigma's square is held against twice that.
    """
    with th.no_grad():
        bounded_target = drawn_target.clamp(means - 3 * mean_sigma, means + 3 * mean_sigma)
        weights = (mean_sigma * mean_sigma / (sigmas * sigmas + 0.1)).clamp(0.1, 10)
        excess = (sigmas * sigmas - 2 * huber(means, bounded_target)) / (sigmas + 0.1)
    return weights * (huber(means, target) + sigmas * excess)


def actor_loss(values: th.Tensor, log_prob: th.Tensor, alpha: th.Tensor) -> th.Tensor:
    """The loss on each state, given the critics' ``values`` of the actor's actions, ``(n_critics, batch)``."""
    return alpha * log_prob - values.min(dim=0).values


def temperature_loss(log_alpha: th.Tensor, log_prob: th.Tensor, target_entropy: float) -> th.Tensor:
    """It raises alpha while the policy's entropy is below the target (Haarnoja et al., 2018)."""
    return -(log_alpha * (log_prob.detach() + target_entropy)).mean()
