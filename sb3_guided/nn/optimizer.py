"""The optimiser, and its step as arithmetic that a compiler can fuse with the rest of an update."""

from typing import Any

import torch as th
from torch import nn


class FusedAdam(th.optim.Adam):
    """``torch.optim.Adam(fused=True)``."""

    def __init__(self, params: Any, **kwargs: Any):
        super().__init__(params, **{"fused": True, **kwargs})

    def quick_step(self) -> None:
        """``step``, less checks that take longer than the kernel, where nothing calls for them."""
        group, *others = self.param_groups
        parameters = [parameter for parameter in group["params"] if parameter.grad is not None]
        states = [self.state[parameter] for parameter in parameters]
        special = others or self._optimizer_step_pre_hooks or self._optimizer_step_post_hooks
        if (
            special
            or not (group["fused"] and states and all(states))
            or any(group[name] for name in ("amsgrad", "weight_decay"))
        ):
            return self.step()
        means, squares, steps = ([state[name] for state in states] for name in ("exp_avg", "exp_avg_sq", "step"))
        settings = {name: group[name] for name in ("lr", "eps", "weight_decay", "amsgrad", "maximize")}
        with th.no_grad():
            th._foreach_add_(steps, [th.ones_like(steps[0])] * len(steps))
            gradients, (beta1, beta2) = [parameter.grad for parameter in parameters], group["betas"]
            th._fused_adam_(parameters, gradients, means, squares, [], steps, beta1=beta1, beta2=beta2, **settings)


def descend(optimizer: th.optim.Optimizer, loss: th.Tensor, max_grad_norm: float | None = None) -> None:
    """Take one step down ``loss`` with any optimiser. No other parameter gets a gradient."""
    parameters = [each for group in optimizer.param_groups for each in group["params"] if each.requires_grad]
    if not parameters:
        return
    for parameter, gradient in zip(parameters, th.autograd.grad(loss, parameters, allow_unused=True), strict=True):
        # The fused kernel pairs entries by their place in memory, so it needs the parameter's layout, as backward() gives.
        alike = gradient is None or gradient.stride() == parameter.stride()
        parameter.grad = gradient if alike else th.empty_like(parameter).copy_(gradient)
    if max_grad_norm is not None:
        th.nn.utils.clip_grad_norm_(parameters, max_grad_norm, foreach=True)
    optimizer.quick_step() if type(optimizer) is FusedAdam else optimizer.step()
    for parameter in parameters:
        parameter.grad = None


def descend_by_arithmetic(
    optimizer: th.optim.Optimizer, loss: th.Tensor, max_grad_norm: float | None, learning_rate: th.Tensor
) -> None:
    """:func:`descend` for an Adam that has taken a step before (Kingma and Ba, 2015, Algorithm 1)."""
    group, *others = optimizer.param_groups
    if type(optimizer) not in (FusedAdam, th.optim.Adam, th.optim.AdamW) or others or group["amsgrad"] or group["maximize"]:
        raise NotImplementedError("the optimiser is no plain Adam or AdamW with one group of parameters")
    parameters = [parameter for parameter in group["params"] if parameter.requires_grad]
    found = th.autograd.grad(loss, parameters, allow_unused=True)
    gradients = {parameter: gradient for parameter, gradient in zip(parameters, found, strict=True) if gradient is not None}
    (beta1, beta2), decay = group["betas"], group["weight_decay"]
    with th.no_grad():
        if max_grad_norm is not None:
            norm = th.stack([gradient.square().sum() for gradient in gradients.values()]).sum().sqrt()
            share = (max_grad_norm / (norm + 1e-6)).clamp(max=1)
            gradients = {parameter: share * gradient for parameter, gradient in gradients.items()}
        steps = th.stack([optimizer.state[parameter]["step"].add_(1) for parameter in gradients]).to(learning_rate.device)
        # Stacked, these are worked out once for each parameter, and not once for each of its entries.
        sizes, corrections = th.stack([learning_rate / (1 - beta1**steps), (1 - beta2**steps).rsqrt()])
        for (parameter, gradient), size, correction in zip(gradients.items(), sizes, corrections, strict=True):
            if decay and group["decoupled_weight_decay"]:
                parameter.mul_(1 - learning_rate * decay)
            elif decay:
                gradient = gradient + decay * parameter
            mean = optimizer.state[parameter]["exp_avg"].lerp_(gradient, 1 - beta1)
            square = optimizer.state[parameter]["exp_avg_sq"].lerp_(gradient * gradient, 1 - beta2)
            parameter.sub_(size * mean / (square.sqrt() * correction + group["eps"]))


@th.no_grad()
def follow(target: nn.Module, online: nn.Module, tau: float) -> None:
    """Move a target network ``tau`` of the way to the online one, and copy that one's batch statistics.

    Layers are paired by name, so the online one may be pruned or parametrised without the target.
    """
    pairs, seen = [(target, online)], set()
    for ours, theirs in pairs:
        for name, tensor in (*ours._parameters.items(), *ours._buffers.items()):
            if tensor is not None and tensor not in seen and (name in ours._parameters or name.startswith("running_")):
                seen.add(tensor)
                tensor.lerp_(getattr(theirs, name), tau if name in ours._parameters else 1.0)
        pairs += [(layer, theirs._modules[name]) for name, layer in ours._modules.items() if layer is not None]  # type: ignore[misc]
