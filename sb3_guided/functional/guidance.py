"""How advice bends an agent's choices and its loss.

``suggested`` is a bool mask, ``(batch, n_actions)``. A row with no true entry means no advice.
Algorithm numbers are those of the heuristic-guided distributional RL paper.
"""

import math

import torch as th


def shift(probs: th.Tensor, suggested: th.Tensor, weight: float) -> th.Tensor:
    """Move the distributions of actions that were not suggested ``floor(weight * n_atoms)`` atoms down (Algorithm 3).

    Mass that falls off the support piles up on the lowest atom.
    """
    n_atoms = probs.shape[-1]
    destination = (th.arange(n_atoms, device=probs.device) - int(weight * n_atoms)).clamp_(min=0)
    shifted = th.zeros_like(probs).index_add_(-1, destination, probs)
    penalised = suggested.any(dim=-1, keepdim=True) & ~suggested
    return th.where(penalised.unsqueeze(-1), shifted, probs)


def product(probs: th.Tensor, suggested: th.Tensor, weight: float, rho: th.Tensor) -> th.Tensor:
    """Multiply the distributions of suggested actions by ``1 + weight * rho``, and renormalise (Algorithm 4)."""
    tilted = th.addcmul(probs, probs, suggested.unsqueeze(-1) * rho, value=weight)
    return tilted.div_(tilted.sum(dim=-1, keepdim=True))


def sigmoid_rho(n_atoms: int, centre: float = 0.8, slope: float = 20.0) -> th.Tensor:
    """The default ``rho`` of :func:`product`: a sigmoid over the support, which runs from 0 to 1 here."""
    return th.sigmoid(slope * (th.linspace(0, 1, n_atoms) - centre))


def distillation_loss(preferences: th.Tensor, suggested: th.Tensor) -> th.Tensor:
    """``-log(the suggested actions' share of softmax(preferences))`` for each state; zero without advice."""
    ruled_out = suggested.any(dim=-1, keepdim=True) > suggested
    return -(preferences.softmax(dim=-1).masked_fill(ruled_out, 0).sum(dim=-1)).log()


def blend(mean: th.Tensor, advised: th.Tensor, weight: th.Tensor | float) -> th.Tensor:
    """Move a policy's mean, before its tanh, towards an action in [-1, 1] (Algorithm 5). Weight 1 gives that action."""
    return th.lerp(mean, advised.clamp(-0.999, 0.999).atanh(), weight)


def matching_loss(mean: th.Tensor, advised: th.Tensor) -> th.Tensor:
    """``log(cosh(mean)) - advised * mean``, which is least where ``tanh(mean)`` is the advised action.

    Its slope is ``tanh(mean) - advised``. Unlike that of a squared error, it does not vanish where the tanh saturates.
    """
    return th.logaddexp(mean, -mean) - math.log(2) - advised * mean


def with_slopes(loss: th.Tensor, *outputs: th.Tensor) -> tuple[th.Tensor, tuple[th.Tensor, ...]]:
    """``loss``, and its gradients on ``outputs``, which must be all that it learns through.

    The loss that is returned has the same value and gradients, and does not work them out a second time.
    """
    slopes = th.autograd.grad(loss, outputs, retain_graph=True)
    tangent = th.stack([(output * slope).sum() for output, slope in zip(outputs, slopes, strict=True)]).sum()
    return loss.detach() + (tangent - tangent.detach()), slopes
