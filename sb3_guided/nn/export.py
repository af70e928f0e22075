"""Writes a policy as one file that runs without SB3."""

import logging
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import torch as th
from gymnasium import spaces
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.vec_env import VecNormalize, VecTransposeImage, is_vecenv_wrapped
from torch import nn
from torch.distributions import Distribution

from sb3_guided.functional.choices import Choices
from sb3_guided.functional.observations import each
from sb3_guided.heuristics.masks import has_masks

#: The file is checked on this many observations. Rounding may tip a near tie, so it has to agree on only that share.
N_CHECKED, AGREEMENT = 64, 0.95


class _Deployed(nn.Module):
    """From observations as the env gives them, to actions as it takes them."""

    def __init__(self, policy: Any, normalizer: VecNormalize | None, channels_last: bool):
        super().__init__()
        self.policy, self.normalizer, self.channels_last = policy, normalizer, channels_last

    def _prepare(self, obs: th.Tensor, space: Any, moments: Any) -> th.Tensor:
        if self.channels_last and is_image_space(space):
            obs = obs.permute(0, 3, 1, 2)
        if self.normalizer is None or moments is None:
            return obs
        mean, deviation = (th.tensor(one).float() for one in (moments.mean, np.sqrt(moments.var + self.normalizer.epsilon)))
        return ((obs.float() - mean) / deviation).clamp(-self.normalizer.clip_obs, self.normalizer.clip_obs)

    def forward(self, obs: Any, action_masks: th.Tensor | None = None) -> th.Tensor:
        space, actions = self.policy.observation_space, self.policy.action_space
        moments: Any = self.normalizer.obs_rms if self.normalizer else {}
        if isinstance(obs, dict):
            obs = {key: self._prepare(value, space[key], moments.get(key)) for key, value in obs.items()}
        else:
            obs = self._prepare(obs, space, moments or None)
        masks = {} if action_masks is None else {"legal": action_masks}
        action = self.policy._predict(obs, deterministic=True, **masks).reshape(-1, *actions.shape)
        if not isinstance(actions, spaces.Box):
            return action
        low, high = th.tensor(actions.low).float(), th.tensor(actions.high).float()
        action = low + (action + 1) / 2 * (high - low) if self.policy.squash_output else action.maximum(low).minimum(high)
        return action if actions.dtype.kind == "f" else action.round().long()


def export(model: BaseAlgorithm, path: str | Path, normalizer: VecNormalize | None = None) -> None:
    """Write the deterministic policy, with all of its scaling, as ``.onnx`` or ``.pt2``. It is checked against ``predict``.

    If the model's env has ``action_masks``, the file takes those after the observations.

    :param normalizer: The ``VecNormalize`` that the model trained under, if that is not part of its env now
    """
    path = Path(path)
    if path.suffix.lower() not in WRITERS:
        raise ValueError(f"The name {path.name!r} must end in .onnx or .pt2, which says what to write.")
    if getattr(model, "blend", False) and getattr(model, "final_guidance_weight", 0):
        raise ValueError(
            "This actor was trained as part of a blend, and needs its heuristic. Train with final_guidance_weight=0."
        )
    normalizer = normalizer or model.get_vec_normalize_env()
    normalizer = normalizer if normalizer and normalizer.norm_obs else None
    if normalizer is None and getattr(model, "observations_were_normalized", False):
        raise ValueError("This model trained under VecNormalize. Pass that as normalizer, or to the command as --normalizer.")
    channels_last = getattr(model, "images_were_transposed", False) or bool(
        model.env and is_vecenv_wrapped(model.env, VecTransposeImage)
    )
    policy = model.policy if model.device.type == "cpu" else deepcopy(model.policy).cpu()
    policy.set_training_mode(False)
    obs = _examples(model, normalizer, channels_last)
    masks = {"action_masks": _example_masks(Choices.of(model.action_space))} if _takes_masks(model) else {}
    expected, _ = model.predict(normalizer.normalize_obs(obs) if normalizer else obs, deterministic=True, **masks)  # type: ignore[arg-type]
    inputs = obs, *masks.values()

    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder, _unvalidated(), th.no_grad():
        batch = {0: th.export.Dim("batch")}
        module, draft = _Deployed(policy, normalizer, channels_last), Path(folder, f"policy{path.suffix.lower()}")
        program = th.export.export(
            module, _tensors(inputs), dynamic_shapes=tuple(each(lambda _: batch, one) for one in inputs)
        )
        found = WRITERS[draft.suffix](program, draft, inputs)
        tolerance = (
            1e-3 * (model.action_space.high - model.action_space.low) if isinstance(model.action_space, spaces.Box) else 0
        )
        if found.shape != expected.shape or (np.abs(found - expected) <= tolerance).mean() < AGREEMENT:
            raise ValueError("The exported policy does not act as predict does, so it was not kept. Is predict overridden?")
        draft.replace(path)


def _tensors(inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(each(th.as_tensor, one) for one in inputs)


def _takes_masks(model: BaseAlgorithm) -> bool:
    if hasattr(model, "actions_were_masked"):  # it has learned, and its env may be closed by now
        return model.actions_were_masked
    return hasattr(model, "choices") and model.env is not None and has_masks(model.env)


def _example_masks(choices: Choices) -> np.ndarray:
    draws = np.random.default_rng(0).random((N_CHECKED, choices.n))
    return (draws > 0.5) | choices.mark(choices.best(draws))


def _examples(model: BaseAlgorithm, normalizer: VecNormalize | None, channels_last: bool) -> Any:
    """Random observations, around those that the policy has seen where that is known."""
    rng = np.random.default_rng(0)
    scalers: Any = getattr(model.policy, "scalers", dict)()
    statistics: Any = normalizer and normalizer.obs_rms

    def draw(key: str | None, space: Any) -> np.ndarray:
        (space := deepcopy(space)).seed(0)
        rows = np.array([space.sample() for _ in range(N_CHECKED)])
        if is_image_space(space):
            return np.ascontiguousarray(rows.transpose(0, 2, 3, 1)) if channels_last else rows
        moments = statistics.get(key) if isinstance(statistics, dict) else statistics
        if rows.dtype.kind == "f" and (moments or key in scalers):
            mean, variance = (
                (moments.mean, moments.var) if moments else (scalers[key].mean.tolist(), scalers[key].variance.tolist())
            )
            rows = rng.normal(np.reshape(mean, space.shape), np.sqrt(np.reshape(variance, space.shape)), rows.shape)
        return rows.astype(np.float32) if rows.dtype.kind == "f" else rows

    space = model.observation_space
    return {key: draw(key, part) for key, part in space.items()} if isinstance(space, spaces.Dict) else draw(None, space)


@contextmanager
def _unvalidated() -> Iterator[None]:
    """A distribution's checks of its arguments cannot be exported."""
    before = Distribution._validate_args
    Distribution.set_default_validate_args(False)
    try:
        yield
    finally:
        Distribution.set_default_validate_args(before)


def _write_pt2(program: Any, path: Path, inputs: tuple[Any, ...]) -> np.ndarray:
    """Write the file, and return what it gives for ``inputs``."""
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)  # it names the folders of this installation
    th.export.save(program, path)
    return th.export.load(path).module()(*_tensors(inputs)).numpy()


def _write_onnx(program: Any, path: Path, inputs: tuple[Any, ...]) -> np.ndarray:
    try:
        import onnxruntime
        import onnxscript  # noqa: F401
    except ImportError:
        raise ImportError("Writing .onnx needs onnxscript and onnxruntime: pip install '.[onnx]'. Or write .pt2.") from None
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)
    obs, *masks = inputs
    named = obs if isinstance(obs, dict) else {"obs": obs}
    if masks:  # an observation may have a key of that name
        named = named | {"action_masks" + "_" * ("action_masks" in named): masks[0]}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it would list each optional package that is missing
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        th.onnx.export(
            program, f=path, input_names=list(named), output_names=["action"], dynamo=True, external_data=False, verbose=False
        )
    return onnxruntime.InferenceSession(path).run(None, named)[0]


WRITERS = {".pt2": _write_pt2, ".onnx": _write_onnx}
