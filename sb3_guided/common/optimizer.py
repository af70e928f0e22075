"""The optimiser step, with as little Python around the kernel as possible."""

from typing import Any

import torch as th


class FusedAdam(th.optim.Adam):
    """``torch.optim.Adam(fused=True)``, with the same state. Its step skips the hooks and the per-call checks."""

    def __init__(self, params: Any, **kwargs: Any):
        super().__init__(params, **{"fused": True, **kwargs})

    def zero_grad(self, set_to_none: bool = True) -> None:
        if not set_to_none:
            return super().zero_grad(set_to_none)
        for group in self.param_groups:
            for parameter in group["params"]:
                parameter.grad = None

    @th.no_grad()
    def step(self, closure: Any = None) -> Any:
        group = self.param_groups[0]
        parameters = [parameter for parameter in group["params"] if parameter.grad is not None]
        states = [self.state[parameter] for parameter in parameters]
        plain = group["fused"] and not (group["amsgrad"] or group["decoupled_weight_decay"]) and len(self.param_groups) == 1
        if closure or not (plain and states and all(states)):  # torch's own step also creates the state
            return super().step(closure)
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

    step.hooked = True  # type: ignore[attr-defined]  # or torch would wrap it in its profiler and its hooks


def apply_gradients(optimizer: th.optim.Optimizer, max_grad_norm: float | None) -> None:
    """Clip the gradients if a norm is given, take one step with any optimiser, and clear them."""
    if max_grad_norm is not None:
        th.nn.utils.clip_grad_norm_([each for group in optimizer.param_groups for each in group["params"]], max_grad_norm)
    optimizer.step()
    optimizer.zero_grad()
