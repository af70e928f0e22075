"""A pytest plug-in that runs SB3's own tests of DQN on C51, and those of SAC on DSAC. ``make test-sb3`` uses it."""

import inspect
import sys
import types

import pytest
import stable_baselines3
import torch

from sb3_guided import C51, DSAC

#: Tests that cannot apply, with the reason. Each must fail, so that this list stays true.
CANNOT_APPLY = {
    "test_eval_callback_logs_are_written_with_the_correct_timestep": "it reads the log folder DQN_1, and C51 writes C51_1",
    "test_infinite_horizon[True-DSAC]": "it speeds up the entropy coefficient through learning_rate; DSAC's has its own",
    "test_n_steps_with_dict_obs[None]": "it expects n-step returns to be refused for Dict observations, and DSAC has them",
    "test_features_extractor_target_net[True-DSAC]": "it expects the actor to move on the first update; DSAC delays it",
}

stable_baselines3.DQN, stable_baselines3.SAC = C51, DSAC
torch.set_num_threads(1)
# test_utils.py imports the Atari emulator, which its test of DQN does not use.
sys.modules.setdefault("ale_py", types.ModuleType("ale_py"))


def uses_ours(item):
    values = list(item.callspec.params.values()) if hasattr(item, "callspec") else []
    if any(
        inspect.isclass(value) and issubclass(value, stable_baselines3.common.base_class.BaseAlgorithm) for value in values
    ):
        return any(value is C51 or value is DSAC for value in values)
    return not {"DQN", "SAC"}.isdisjoint(item.function.__code__.co_names)


def pytest_collection_modifyitems(items):
    items[:] = filter(uses_ours, items)
    for item in items:
        if item.name in CANNOT_APPLY:
            item.add_marker(pytest.mark.xfail(reason=CANNOT_APPLY[item.name], strict=True))
