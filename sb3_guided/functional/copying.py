"""How a rule is copied, and how the copy bears on a choice. The last of a network's outputs says whether there is advice."""

import torch as th
from torch.nn import functional

#: The regression's loss is quadratic within this share of the advice's deviation, and linear beyond. So where the advice
#: jumps, the copy takes a side and does not average.
HUBER_SHARE = 0.05


def choice_loss(logits: th.Tensor, suggested: th.Tensor) -> th.Tensor:
    """The cross-entropy against an even choice among the suggested actions, or against "no advice"."""
    target = th.cat([suggested, ~suggested.any(dim=-1, keepdim=True)], dim=-1).float()
    return -(target * logits.log_softmax(dim=-1)).sum(dim=-1) / target.sum(dim=-1)


def toll(logits: th.Tensor) -> th.Tensor:
    """``1 - p / max p`` for each action; and 0 where the rule more likely than not says nothing."""
    actions, silence = logits[..., :-1], logits[..., -1:]
    return (1 - (actions - actions.amax(dim=-1, keepdim=True)).exp()) * (actions.logsumexp(dim=-1, keepdim=True) > silence)


def regression_loss(outputs: th.Tensor, advised: th.Tensor, given: th.Tensor, excused: th.Tensor) -> th.Tensor:
    """:param given: 1 where there is advice, and 0 elsewhere, ``(batch,)``

    :param excused: Entries that count as right
    """
    errors = functional.smooth_l1_loss(outputs[:, :-1], advised, reduction="none", beta=HUBER_SHARE).masked_fill(excused, 0)
    return given * errors.mean(dim=1) + functional.binary_cross_entropy_with_logits(outputs[:, -1], given, reduction="none")


def input_use(weight: th.Tensor, inputs: th.Tensor) -> th.Tensor:
    """The group lasso (Yuan and Lin, 2006) on a layer's columns. Each is weighed by its input's deviation."""
    return weight.norm(dim=0) @ inputs.detach().std(dim=0, correction=0)
