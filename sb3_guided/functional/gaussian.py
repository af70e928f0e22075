"""DSAC-T's equations (Duan et al., 2025): a tanh-squashed Gaussian policy, and Gaussian return distributions."""

import math
from typing import NamedTuple

import torch as th

#: Keeps the logarithm of tanh's slope finite, as in SB3.
SLOPE_EPSILON = 1e-6
HUBER_DELTA = 50.0


class SquashedSample(NamedTuple):
    """Actions ``tanh(mean + offsets)``, with their log-probabilities, ``(batch,)``."""

    actions: th.Tensor
    log_prob: th.Tensor
    offsets: th.Tensor


def squashed_sample(mean: th.Tensor, log_std: th.Tensor, noise: th.Tensor) -> SquashedSample:
    """:param noise: Standard normal draws"""
    offsets = noise * log_std.exp()
    actions = (mean + offsets).tanh_()
    log_slope = (1 + SLOPE_EPSILON - actions * actions).log_()
    log_prob = th.addcmul(log_slope.add_(log_std), noise, noise, value=0.5).sum(dim=-1).neg_()
    return SquashedSample(actions, log_prob.sub_(mean.shape[-1] * math.log(2 * math.pi) / 2), offsets)


def actor_gradient(sample: SquashedSample, value_slope: th.Tensor, alpha: float) -> tuple[th.Tensor, th.Tensor]:
    """The gradients of ``alpha * log_prob - Q`` on the mean and on the log standard deviation.

    :param value_slope: The gradient of Q on the actions
    """
    slope = 1 - sample.actions * sample.actions
    on_mean = th.addcdiv(-value_slope, sample.actions, slope + SLOPE_EPSILON, value=2 * alpha).mul_(slope)
    return on_mean, (on_mean * sample.offsets).sub_(alpha)


def twin_target(means: th.Tensor, sigmas: th.Tensor, noise: th.Tensor) -> tuple[th.Tensor, th.Tensor]:
    """The lowest of the critics' means, ``(n_critics, batch)``, and a draw from that critic, within three sigmas."""
    mean, lowest = means.min(dim=0)
    return mean, th.addcmul(mean, sigmas.gather(0, lowest[None])[0], noise.clamp(-3, 3))


def critic_gradient(
    means: th.Tensor, sigmas: th.Tensor, target: th.Tensor, drawn_target: th.Tensor, mean_sigma: th.Tensor
) -> tuple[th.Tensor, th.Tensor]:
    """The gradients of each transition's loss on the critics' means and standard deviations, ``(n_critics, batch)``.

    The mean learns from the expected target, and sigma from a drawn one. ``mean_sigma``, ``(n_critics, 1)``, is the
    moving average of sigma: it bounds the drawn error, and weighs each transition by how certain its return is.
    """
    variances = sigmas * sigmas
    weights = (mean_sigma * mean_sigma / (variances + 0.1)).clamp_(0.1, 10)
    error = th.minimum((means - drawn_target).abs_(), 3 * mean_sigma)
    spread = th.nn.functional.huber_loss(error, th.zeros_like(error), reduction="none", delta=HUBER_DELTA)
    on_means = (means - target).clamp_(-HUBER_DELTA, HUBER_DELTA).mul_(weights)
    return on_means, variances.sub_(spread).div_(sigmas + 0.1).mul_(weights)
