"""The optimiser step, with as little Python around the kernel as possible."""

from typing import Any

import torch as th


class FusedAdam(th.optim.Adam):
    """``torch.optim.Adam(fused=True)``, with the same state, plus a step that skips the bookkeeping."""

    def __init__(self, params: Any, **kwargs: Any):
        super().__init__(params, **{"fused": True, **kwargs})

    def quick_step(self) -> None:
        """What ``step`` does, without its hooks and per-call checks. Call it under ``no_grad``."""
        group = self.param_groups[0]
        parameters = [parameter for parameter in group["params"] if parameter.grad is not None]
        states = [self.state[parameter] for parameter in parameters]
        plain = group["fused"] and not (group["amsgrad"] or group["decoupled_weight_decay"]) and len(self.param_groups) == 1
        if not (plain and all(states)):  # torch's own step also creates the state
            self.step()
            return
        steps = [state["step"] for state in states]
        th._foreach_add_(steps, [th.ones_like(steps[0])] * len(steps))  # twice as quick as adding a Python number
        th._fused_adam_(
            parameters,
            [parameter.grad for parameter in parameters],
            [state["exp_avg"] for state in states],
            [state["exp_avg_sq"] for state in states],
            [],
            steps,
            lr=group["lr"],
            beta1=group["betas"][0],
            beta2=group["betas"][1],
            weight_decay=group["weight_decay"],
            eps=group["eps"],
            amsgrad=False,
            maximize=group["maximize"],
        )


def apply_gradients(optimizer: th.optim.Optimizer, max_grad_norm: float | None) -> None:
    """Clip the gradients if a norm is given, take one step with any optimiser, and clear them."""
    parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
    if max_grad_norm is not None:
        th.nn.utils.clip_grad_norm_(parameters, max_grad_norm)
    if isinstance(optimizer, FusedAdam):
        optimizer.quick_step()
    else:
        optimizer.step()
    for parameter in parameters:
        parameter.grad = None
