"""A way to add a bias to the logits of any of SB3's actor-critic policies."""

import torch as th
from stable_baselines3.common.distributions import CategoricalDistribution
from torch.distributions import Categorical


class BiasedCategorical(CategoricalDistribution):
    """Adds :attr:`bias` to the next logits that it gets, and to those only, so ``predict`` never sees one."""

    bias: th.Tensor | None = None

    def biased(self, logits: th.Tensor) -> th.Tensor:
        bias, self.bias = self.bias, None
        return logits if bias is None else logits + bias

    def proba_distribution(self, action_logits: th.Tensor) -> "BiasedCategorical":
        # Validation would take longer than the network does.
        self.distribution = Categorical(logits=self.biased(action_logits), validate_args=False)
        return self
