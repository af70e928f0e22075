import pickle

import numpy as np
import pytest
import torch as th
from gymnasium import spaces
from stable_baselines3 import SAC
from stable_baselines3.common.utils import set_random_seed

from sb3_guided import RRDReplayBuffer
from sb3_guided.baselines import GASILReplayBuffer
from tests.helpers import TINY, ToyEnv, add_episode


def rewards_by_action(buffer_class, n_updates):
    """Each action 1 adds 1 to the score at the end. The buffer has wrapped around."""
    set_random_seed(0)
    buffer = buffer_class(501, spaces.Box(0, 9, (1,)), spaces.Discrete(2), "cpu", net_arch=[16], learning_rate=0.01)
    for _ in range(200):
        actions = np.random.randint(2, size=np.random.randint(3, 6)).tolist()
        add_episode(buffer, 0, [0] * (len(actions) - 1) + [sum(actions)], actions)
    for _ in range(n_updates):
        buffer.sample(1)
    batch = pickle.loads(pickle.dumps(buffer)).sample(500)
    return [batch.rewards[batch.actions == action].mean().item() for action in (0, 1)]


def test_regression_recovers_the_hidden_rewards():
    assert rewards_by_action(RRDReplayBuffer, 400) == pytest.approx([0, 1], abs=0.15)


def test_gasil_pays_for_what_the_best_episodes_do():
    low, high = rewards_by_action(GASILReplayBuffer, 100)
    assert high > 2 * low > 0


@pytest.mark.parametrize("buffer_class", [RRDReplayBuffer, GASILReplayBuffer])
def test_stock_sac_trains_on_dict_observations(buffer_class):
    env = ToyEnv(spaces.Dict({"a": spaces.Discrete(3), "b": spaces.Box(0, 1, (2, 2))}), spaces.Box(0, 1, (2,)), reward=1.0)
    model = SAC("MultiInputPolicy", env, replay_buffer_class=buffer_class, replay_buffer_kwargs={"n_steps": 2}, **TINY)
    before = model.replay_buffer.network[0].weight.clone()
    assert not th.equal(model.learn(30).replay_buffer.network[0].weight, before)
