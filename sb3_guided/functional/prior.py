"""How utilities become a prior over actions (DT-guided DRL, section 3.3)."""

import numpy as np
import torch as th


def prior(utilities: np.ndarray, temperature: float, floor: float) -> np.ndarray:
    """``softmax(utilities / temperature)``, where no action is less than ``floor`` times as likely as the best one.

    Rows of equal utilities are no advice, and give zeros.
    """
    odds = np.exp((utilities - utilities.max(axis=-1, keepdims=True)) / temperature)
    given = odds.min(axis=-1, keepdims=True) < 1
    np.maximum(odds, max(floor, 1e-30), out=odds)
    return (odds * (given / odds.sum(axis=-1, keepdims=True))).astype(np.float32)


def log_prior(probs: np.ndarray) -> np.ndarray:
    """The logarithm of :func:`prior`, and zeros for no advice."""
    return np.log(probs + (probs == 0))


def prior_loss(logits: th.Tensor, probs: th.Tensor) -> th.Tensor:
    """The cross-entropy of ``softmax(logits)`` against each row of ``probs``, which may be a mask; zero for a row of zeros."""
    return -(probs * logits.log_softmax(dim=-1)).sum(dim=-1) / probs.sum(dim=-1).clamp(min=1)
