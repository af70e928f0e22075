import os
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch as th
from gymnasium import spaces

from sb3_guided.functional.choices import Choices

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent


class SharedKwargs(dict):
    """SB3's SAC writes ``use_sde=False`` into the ``policy_kwargs`` that it is given, which tests share."""

    def __setitem__(self, key, value):
        if (key, value) != ("use_sde", False):
            super().__setitem__(key, value)


#: Settings that make a model quick to build and to update.
TINY = {"policy_kwargs": SharedKwargs(net_arch=[16]), "learning_starts": 20, "batch_size": 16, "buffer_size": 2000, "seed": 0}
IMAGE = spaces.Box(0, 255, (36, 36, 3), "uint8")
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not th.cuda.is_available(), reason="needs a GPU"))]


def run(*command, cwd, check=True, **env):
    """Run a program of this virtual environment, and return what it did."""
    program, *arguments = map(str, command)
    done = subprocess.run(
        [BIN / program, *arguments], cwd=cwd, env=os.environ | env, capture_output=True, text=True, timeout=400
    )
    assert done.returncode == 0 or not check, done.stdout + done.stderr
    return done


class Counter:
    """A controller with state: 16 on an episode's first step, 17 on the next, and so on."""

    def reset(self):
        self.count = 15

    def __call__(self, obs):
        self.count += 1
        return self.count


class ToyEnv(gym.Env):
    """Shows random observations of any space, pays a fixed reward, and keeps what it showed and was sent."""

    def __init__(self, observation_space=None, action_space=None, reward=0.0, length=7, terminates=False):
        self.observation_space = observation_space or spaces.Box(5, 9, (2,))
        self.action_space = action_space or spaces.Discrete(3)
        self.reward, self.length, self.terminates = reward, length, terminates
        self.shown, self.actions = [], []
        #: If set, it replaces the second number of each observation that a step returns.
        self.glitch = None

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(int(self.np_random.integers(1 << 30)))
        self.t = 0
        self.latest = self.observation_space.sample()
        return self.latest, {"t": 0}

    def step(self, action):
        assert self.action_space.contains(np.asarray(action, dtype=self.action_space.dtype)[()])
        self.shown.append(self.latest)
        self.actions.append(action)
        self.t += 1
        self.latest, over = self.observation_space.sample(), self.t >= self.length
        if self.glitch is not None:
            self.latest[1] = self.glitch
        return self.latest, self.reward, over and self.terminates, over and not self.terminates, {"t": self.t}


def add_episode(buffer, first, rewards, actions=None):
    """An episode that terminates, whose observations count up from ``first``."""
    for t, reward in enumerate(rewards):
        obs, action = np.array([[first + t]], dtype=np.float32), np.array([actions[t] if actions else 0])
        buffer.add(obs, obs + 1, action, np.array([reward], dtype=np.float32), np.array([t == len(rewards) - 1]), [{}])


class MaskedEnv(ToyEnv):
    """About half of its choices are legal, drawn anew for each step. With ``strict``, an illegal one raises."""

    def __init__(self, action_space=None, strict=False, **kwargs):
        super().__init__(action_space=action_space or spaces.Discrete(5), **kwargs)
        self.choices, self.strict, self.n_illegal, self.masks = Choices.of(self.action_space), strict, 0, []

    def _draw(self):
        draws = self.np_random.random((1, self.choices.n))
        self.legal = ((draws > 0.5) | self.choices.mark(self.choices.best(draws)))[0]

    def action_masks(self):
        return self.legal

    def reset(self, **kwargs):
        result = super().reset(**kwargs)
        self._draw()
        return result

    def step(self, action):
        self.n_illegal += not self.legal[self.choices.columns(self.choices.indices(np.array(action)))].all()
        assert not (self.strict and self.n_illegal)
        self.masks.append(self.legal)
        self._draw()
        return super().step(action)
