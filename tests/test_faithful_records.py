"""Whatever the spaces, the wrappers and the order of calls: the buffer holds what the env did, and the heuristic saw that."""

import numpy as np
import pytest
from gymnasium import spaces
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

from sb3_guided import C51, DSAC, DTDQN, DTPPO, DTSAC, HC51, HDSAC
from sb3_guided.ircr import IRCRSAC, IRCRTD3
from tests.helpers import TINY, ToyEnv

BOXES = [spaces.Box(5, 9, (2,)), spaces.Box(-1e5, 1e5, (2, 3), np.float64)]
OTHERS = [spaces.Discrete(5), spaces.MultiBinary(9), spaces.MultiDiscrete([3, 4])]
#: What the heuristic was shown. It is no attribute of the heuristic, as that is pickled with the model.
SEEN = []


def watcher(obs):
    SEEN.append(obs)


class Recorder(ToyEnv):
    """Keeps each step that it takes while ``training``, and whether that followed on from the one before."""

    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.steps, self.training, self.goes_on = [], True, False

    def reset(self, **kwargs):
        self.goes_on = False
        return super().reset(**kwargs)

    def step(self, action):
        before, self.reward = self.latest, float(self.np_random.integers(9))
        result = super().step(action)
        if self.training:
            self.steps.append(
                {"obs": before, "action": action, "reward": result[1], "next": result[0], "goes_on": self.goes_on}
            )
        self.goes_on = self.training
        return result


def flat(obs):
    return np.concatenate([np.ravel(obs[key]) for key in sorted(obs)]) if isinstance(obs, dict) else np.ravel(obs)


def at(stored, *index):
    return {key: value[index] for key, value in stored.items()} if isinstance(stored, dict) else stored[index]


def interrupt(model, call, toys, wrap, tmp_path):
    algo = type(model)
    if call == "load":
        model.save(tmp_path / "model")
        loaded = algo.load(tmp_path / "model", model.env)
        if algo is not DTPPO:
            model.save_replay_buffer(tmp_path / "buffer")
            loaded.load_replay_buffer(tmp_path / "buffer")
        model = loaded
    elif call == "set_env":
        model.set_env(wrap())
    elif call == "evaluate":
        for toy in toys:
            toy.training = False
        evaluate_policy(model, model.env, n_eval_episodes=2)
        for toy in toys:
            toy.training = True
    return model


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("algo", [C51, HC51, DSAC, HDSAC, DTPPO, DTDQN, DTSAC, IRCRSAC, IRCRTD3])
def test_the_buffer_and_the_heuristic_get_exactly_what_happened(algo, seed, tmp_path):
    rng = np.random.default_rng([seed, *algo.__name__.encode()])

    def pick(options):
        return options[rng.integers(len(options))]

    space = pick([*BOXES, *BOXES, *OTHERS, spaces.Dict({"a": pick(BOXES), "b": pick(OTHERS)})])
    discrete = algo in (C51, HC51, DTPPO, DTDQN)
    ranges, parts = (
        [spaces.Box(15, 30, (1,)), spaces.Box(-2, 8, (2, 2))],
        [spaces.MultiDiscrete([2, 4]), spaces.MultiBinary(3)],
    )
    actions = pick([spaces.Discrete(3), *parts * (algo is not DTDQN), *ranges * (algo is DTPPO)] if discrete else ranges)
    toys = [Recorder(space, actions, length=rng.integers(2, 9), terminates=pick([True, False])) for _ in range(pick([1, 2]))]
    stacked, normalized = (isinstance(space, spaces.Box) and pick([True, False]) for _ in range(2))

    def wrap():
        env = make_vec_env(iter(toys).__next__, len(toys))
        env = VecFrameStack(env, 2) if stacked else env
        return VecNormalize(env, clip_obs=1e9) if normalized else env

    settings = {"n_steps": 4, "batch_size": 4, "n_epochs": 1} if algo is DTPPO else TINY | {"train_freq": 4}
    settings = settings | ({"heuristic": watcher} if hasattr(algo, "heuristic") else {})
    model = algo("MultiInputPolicy" if isinstance(space, spaces.Dict) else "MlpPolicy", wrap(), **settings)
    SEEN.clear()
    for call in rng.choice(["learn", "go on", "go on", "load", "set_env", "evaluate"], 8):
        model = interrupt(model, call, toys, wrap, tmp_path)
        model.learn(8, reset_num_timesteps=call == "learn")

    for index, toy in enumerate(toys):
        if "heuristic" in settings:
            np.testing.assert_equal(SEEN[index :: len(toys)], [step["obs"] for step in toy.steps])
        if algo is DTPPO:
            continue
        buffer = model.replay_buffer
        assert buffer.size() == len(toy.steps)
        stored = buffer.observations, buffer.next_observations
        for position, step in enumerate(toy.steps):
            for name, observations in zip(("obs", "next"), stored, strict=True):
                obs = at(observations, position, index)
                assert flat(np.split(obs, 2, axis=-1)[1] if stacked else obs) == pytest.approx(
                    flat(step[name]), rel=1e-4, abs=0.1 if normalized and space.high.max() > 9 else 1e-4
                )
            taken = buffer.actions[position, index]
            assert np.ravel(step["action"]) == pytest.approx(
                taken if discrete else model.policy.unscale_action(taken.reshape(actions.shape)).ravel(), abs=1e-4
            )
            assert buffer.rewards[position, index] == step["reward"]
            assert position == 0 or buffer.continues[position - 1, index] == step["goes_on"]
