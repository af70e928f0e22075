"""Categorical return distributions (Bellemare, Dabney and Munos, 2017).

A distribution is a vector of probabilities over equally spaced returns, the atoms.
"""

import torch as th


def project(probs: th.Tensor, returns: th.Tensor, atoms: th.Tensor) -> th.Tensor:
    """Share each return's probability between the two atoms around it (their Eq. 7).

    Returns outside the support land on the edge atom.

    :param probs: Probabilities, ``(batch, k)``
    :param returns: The return that each probability belongs to, ``(batch, k)``
    :return: Probabilities over the atoms, ``(batch, n_atoms)``
    """
    last = len(atoms) - 1
    position = ((returns - atoms[0]) * (last / (atoms[-1] - atoms[0]))).clamp(0, last)
    below = position.long().clamp(0, last - 1)
    share_above = (position - below) * probs
    return (
        probs.new_zeros(len(probs), last + 1).scatter_add(1, below, probs - share_above).scatter_add(1, below + 1, share_above)
    )


def expectation(probs: th.Tensor, atoms: th.Tensor) -> th.Tensor:
    """Each distribution's mean. Unlike a matrix product, a sum fuses with its neighbours when it is compiled."""
    return (probs * atoms).sum(dim=-1)


def of_action(per_action: th.Tensor, actions: th.Tensor) -> th.Tensor:
    """From ``(batch, n_actions, n_atoms)``, the row of each of ``actions``, ``(batch, 1)``."""
    return per_action.gather(1, actions.unsqueeze(-1).expand(-1, 1, per_action.shape[-1])).squeeze(1)


def cross_entropy(logits: th.Tensor, target: th.Tensor) -> th.Tensor:
    """C51's loss for each transition."""
    return -(target * logits.log_softmax(dim=-1)).sum(dim=-1)


def mean_error_loss(probs: th.Tensor, target: th.Tensor, atoms: th.Tensor) -> th.Tensor:
    """Half the squared difference of the two distributions' means."""
    return expectation(probs - target, atoms).square() / 2


def relative_boltzmann(probs: th.Tensor, temperature: float) -> th.Tensor:
    """``exp((Q / max Q - 1) / temperature)``, with each action's mean Q measured from the lowest atom.

    Dividing by the best value makes it work alike near a distant reward, where all values are tiny.
    """
    heights = (probs @ th.arange(probs.shape[-1], dtype=probs.dtype, device=probs.device)).clamp_(min=1e-12)
    return ((heights / heights.amax(dim=-1, keepdim=True) - 1) / temperature).exp()
