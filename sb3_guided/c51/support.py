"""Fits the range of the atoms to the returns of the task."""

import warnings
from typing import Any

import torch as th


class Support:
    """The interval that the atoms span. Ends that the user left open move outwards as the targets near them.

    It learns from the sampled batches, so it follows whatever rewards the agent trains on: normalised, shaped
    or relabelled. It never passes the returns that those rewards could add up to.

    Its tensors hold each interval as ``(-low, high)``, so that one ``maximum`` widens both ends.

    :param v_min: The lower end, or ``None`` to fit it
    :param v_max: The upper end, or ``None`` to fit it
    """

    #: The width before any reward is seen. Any real reward dwarfs it, so no scale is favoured.
    INITIAL_WIDTH = 1e-12
    #: An open end moves once a target comes within the first share of the width, to the second share beyond that target.
    MARGIN, GROWTH = 0.04, 0.2

    def __init__(self, v_min: float | None, v_max: float | None):
        low = min(v_max or 0.0, 0.0) if v_min is None else v_min
        high = max(low, 0.0) if v_max is None else v_max
        if low == high:
            width = max(self.INITIAL_WIDTH, abs(low))
            low, high = (low, high + width) if v_max is None else (low - width, high)
        self.__setstate__({"v_min": v_min, "v_max": v_max, "low": low, "high": high, "floor": 0.0, "ceiling": 0.0})

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("v_min", "v_max", "low", "high", "floor", "ceiling", "warned")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.v_min, self.v_max, self.warned = state["v_min"], state["v_max"], state.get("warned", False)
        self._open = th.tensor([self.v_min is None, self.v_max is None])
        self._signs = th.tensor([-1.0, 1.0])
        #: The atoms' ends; the returns that the rewards so far could add up to; and the furthest targets so far.
        self._ends, self._limits, self._furthest = (
            self._signs * th.tensor([state[low], state[high]])
            for low, high in (("low", "high"), ("floor", "ceiling"), ("low", "high"))
        )

    def start_over(self) -> None:
        """Fit the open ends anew. The tensors stay the same ones, which a compiled update holds."""
        fresh = Support(self.v_min, self.v_max)
        for name in ("_ends", "_limits", "_furthest"):
            getattr(self, name).copy_(getattr(fresh, name))

    def to(self, device: th.device) -> None:
        vars(self).update({name: value.to(device) for name, value in vars(self).items() if isinstance(value, th.Tensor)})

    low = property(lambda self: -self._ends[0].item())
    high = property(lambda self: self._ends[1].item())
    floor = property(lambda self: 0 - self._limits[0].item())
    ceiling = property(lambda self: self._limits[1].item())

    @property
    def only_costs(self) -> th.Tensor:
        """Whether some reward so far was below 0, and none above."""
        return (self._limits[0] > 0) & (self._limits[1] <= 0)

    def atoms(self, shares: th.Tensor) -> th.Tensor:
        """The returns that lie these shares of the way from the low end to the high one."""
        low, high = (self._signs * self._ends).unbind()
        return th.lerp(low, high, shares)

    def cover(self, returns: th.Tensor) -> None:
        """Move the open ends out to at least these returns."""
        self._widen(self._span(returns), self._open)

    def fit(self, rewards: th.Tensor, discounts: th.Tensor, next_values: th.Tensor) -> None:
        """Take in a batch.

        :param discounts: What each next state's value is multiplied by; 0 after a terminal state
        """
        span = self._span(th.addcmul(rewards, discounts, next_values))
        # The return of receiving the same reward for ever. Every return lies between the extremes of these.
        self._limits.clamp_(min=self._span(rewards / (1 - discounts).clamp(min=1e-6)))
        self._furthest.clamp_(min=span)
        near = span > self._ends - self.MARGIN * self._ends.sum()
        self._widen(self._limits.minimum(span + self.GROWTH * span.maximum(self._ends).sum()), self._open & near)

    def _span(self, returns: th.Tensor) -> th.Tensor:
        return self._signs * th.stack(returns.aminmax())

    def _widen(self, ends: th.Tensor, moving: th.Tensor) -> None:
        self._ends.clamp_(min=ends.where(moving, self._ends))

    def warn_of_clipping(self) -> None:
        """Do so once, if targets have passed an end that the user set."""
        if self.warned or (self.v_min is None and self.v_max is None):
            return
        if (~self._open & (self._furthest.minimum(self._limits) > self._ends + 0.01 * self._ends.sum())).any():
            self.warned = True
            warnings.warn(
                f"Returns are being clipped to the support [{self.low:.4g}, {self.high:.4g}], which hides differences "
                f"between actions. The rewards so far fit v_min={self.floor:.4g}, v_max={self.ceiling:.4g}. "
                "Leave both out to have the support fitted to the task.",
                stacklevel=2,
            )
