"""Categorical return distributions (Bellemare, Dabney and Munos, 2017).

A distribution is a vector of probabilities over equally spaced returns, the atoms.
"""

import torch as th


def project(probs: th.Tensor, returns: th.Tensor, atoms: th.Tensor) -> th.Tensor:
    """Share each return's probability between the two atoms around it (their Eq. 7).

    Returns outside the support land on the edge atom.

    :param probs: Probabilities, ``(..., k)``
    :param returns: The return that each probability belongs to, ``(..., k)``
    :return: Probabilities over the atoms, ``(..., n_atoms)``
    """
    last = len(atoms) - 1
    position = ((returns - atoms[0]) * (last / (atoms[-1] - atoms[0]))).clamp(0, last)
    below = position.long().clamp(0, last - 1)
    share_above = (position - below) * probs
    empty = probs.new_zeros(*below.shape[:-1], last + 1)
    return empty.scatter_add(-1, below, probs - share_above).scatter_add(-1, below + 1, share_above)


def expectation(probs: th.Tensor, atoms: th.Tensor) -> th.Tensor:
    """Each distribution's mean. Unlike a matrix product, a sum fuses with its neighbours when it is compiled."""
    return (probs * atoms).sum(dim=-1)


def of_choices(per_choice: th.Tensor, columns: th.Tensor) -> th.Tensor:
    """From ``(batch, n_choices, n_atoms)``, the rows in ``columns``, ``(batch, n_parts)``."""
    return per_choice.gather(1, columns.unsqueeze(-1).expand(-1, -1, per_choice.shape[-1]))


def advantage_terms(shortfalls: th.Tensor, action_gap: float) -> th.Tensor:
    """What to add to each part's target, given how far its choice's value is below the best one's, ``(batch, n_parts)``.

    With one part that is ``-action_gap * shortfall``: advantage learning (Bellemare et al., 2016), which widens each
    shortfall by ``1 / (1 - action_gap)``. Each part also gets back what the others lost, and so is judged as if
    they had been greedy.
    """
    return (1 - action_gap) * (shortfalls.sum(dim=1, keepdim=True) - shortfalls) - action_gap * shortfalls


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
