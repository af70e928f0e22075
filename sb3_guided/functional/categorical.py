"""Categorical return distributions (Bellemare, Dabney and Munos, 2017).

A distribution is a vector of probabilities over equally spaced returns, the atoms.
"""

import torch as th


def project(probs: th.Tensor, returns: th.Tensor, v_min: float, v_max: float, n_atoms: int) -> th.Tensor:
    """Share each return's probability between the two atoms around it (their Eq. 7).

    Returns outside the support land on the edge atom.

    :param probs: Probabilities, ``(batch, k)``
    :param returns: The return that each probability belongs to, ``(batch, k)``
    :return: Probabilities over the atoms, ``(batch, n_atoms)``
    """
    position = (returns - v_min).mul_((n_atoms - 1) / (v_max - v_min)).clamp_(0, n_atoms - 1)
    below = position.floor().clamp_(max=n_atoms - 2)
    share_above = position.sub_(below).mul_(probs)
    index = below.long()
    projected = probs.new_zeros(len(probs), n_atoms).scatter_add_(1, index, probs - share_above)
    projected[:, 1:].scatter_add_(1, index, share_above)
    return projected


def expectation_gradient(probs: th.Tensor, atoms: th.Tensor, means: th.Tensor, mean_gradient: th.Tensor) -> th.Tensor:
    """Carry a gradient on the distributions' means back to their logits.

    :param probs: ``(batch, n_actions, n_atoms)``
    :param means: ``probs @ atoms``
    :param mean_gradient: The gradient with respect to ``means``
    """
    return (atoms - means.unsqueeze(-1)).mul_(probs).mul_(mean_gradient.unsqueeze(-1))


def relative_boltzmann(probs: th.Tensor, temperature: float) -> th.Tensor:
    """``exp((Q / max Q - 1) / temperature)``, with each action's mean Q measured from the lowest atom.

    Dividing by the best value makes it work alike near a distant reward, where all values are tiny.
    """
    heights = (probs @ th.arange(probs.shape[-1], dtype=probs.dtype, device=probs.device)).clamp_(min=1e-12)
    return ((heights / heights.amax(dim=-1, keepdim=True) - 1) / temperature).exp()
