"""How utilities become a prior over actions (DT-guided DRL, section 3.3)."""

import numpy as np
import torch as th

#: However many actions the advice passes over, together they weigh no more than this many would.
MAX_CROWD = 9


def crowd_out(weights: np.ndarray, passed_over: np.ndarray) -> np.ndarray:
    """Lower the weights of the actions that were passed over, if they are so many that the advice would drown among them."""
    if weights.shape[-1] <= MAX_CROWD + 1:
        return weights
    return np.where(passed_over, weights * MAX_CROWD / np.maximum(passed_over.sum(axis=-1, keepdims=True), MAX_CROWD), weights)


def prior(utilities: np.ndarray, temperature: float, floor: float) -> np.ndarray:
    """``softmax(utilities / temperature)``, where no action is less than ``floor`` times as likely as the best one.

    Rows of equal utilities are no advice, and give zeros.
    """
    odds = np.exp((utilities - utilities.max(axis=-1, keepdims=True)) / temperature)
    given = odds.min(axis=-1, keepdims=True) < 1
    np.maximum(odds, max(floor, 1e-30), out=odds)
    odds = crowd_out(odds, odds == odds.min(axis=-1, keepdims=True))
    return (odds * (given / odds.sum(axis=-1, keepdims=True))).astype(np.float32)


def log_prior(probs: np.ndarray) -> np.ndarray:
    """The logarithm of :func:`prior`, and zeros for no advice."""
    return np.log(probs + (probs == 0))


def prior_loss(logits: th.Tensor, probs: th.Tensor) -> th.Tensor:
    """The cross-entropy of ``softmax(logits)`` against each row of ``probs``, which may be a mask; zero for a row of zeros."""
    return -(probs * logits.log_softmax(dim=-1)).sum(dim=-1) / probs.sum(dim=-1).clamp(min=1)
