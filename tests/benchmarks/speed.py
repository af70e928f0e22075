"""Steps per second beside the peers, on the papers' settings, one env and one core. Guidance is on throughout."""

import gymnasium as gym
import sbx
from sb3_contrib import QRDQN
from stable_baselines3 import DQN, PPO, SAC
from tianshou.algorithm.modelfree import c51
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.utils.net.common import Net
from tianshou.utils.torch_utils import policy_within_training_step
from timing import race_learning, use_one_core

from sb3_guided import C51, DSAC, DTDQN, DTPPO, HC51, HDSAC
from sb3_guided.envs.classic import cartpole_catch, cartpole_utilities
from sb3_guided.envs.doorkey import rules
from sb3_guided.envs.minigrid_views import FlatView
from sb3_guided.envs.reacher import weak_pull

#: With the fixed schedule, every update pays for distillation.
GUIDED = {"schedule_timesteps": 10**9, "earn_trust": False, "compile_updates": True}
EAGER = GUIDED | {"compile_updates": False}
COMMON = {"seed": 0, "device": "cpu"}
#: Epsilon is at its final 0.2, where a run spends most of its time.
DOORKEY = COMMON | {"learning_rate": 2e-4, "learning_starts": 500, "batch_size": 128, "target_update_interval": 5000}
DOORKEY |= {"train_freq": 4, "buffer_size": 100_000, "exploration_initial_eps": 0.2, "exploration_final_eps": 0.2}
PUBLISHED = {"v_min": -1, "v_max": 1, "n_steps": 1, "guidance_fraction": None, "h_exploitation": "product"}
PUBLISHED |= dict.fromkeys(("action_gap", "mean_loss", "recency", "best_fraction", "distillation", "average_q_net"), 0)
PLAIN = {"layer_norm": False, "dueling": False}


def doorkey():
    return FlatView(gym.make("MiniGrid-DoorKey-8x8-v0"))


def on_doorkey(algo, policy_kwargs, **kwargs):
    return algo("MlpPolicy", doorkey(), policy_kwargs={"net_arch": [256, 128], **policy_kwargs}, **DOORKEY, **kwargs)


class TianshouC51:
    def __init__(self):
        network = Net(state_shape=151, action_shape=7, hidden_sizes=[256, 128], softmax=True, num_atoms=51)
        self.policy = c51.C51Policy(network, doorkey().action_space, v_min=-1, v_max=1, eps_training=0.2)
        self.algorithm = c51.C51(policy=self.policy, optim=AdamOptimizerFactory(lr=2e-4), target_update_freq=1250)
        self.collector = Collector(self.algorithm, DummyVectorEnv([doorkey]), VectorReplayBuffer(100_000, 1), True)
        self.collector.reset()

    def learn(self, n_steps, **_):
        with policy_within_training_step(self.policy):
            for _ in range(n_steps // 4):
                self.collector.collect(n_step=4)
                self.algorithm.update(self.collector.buffer, 128)


def main():
    use_one_core()
    models = {
        "QR-DQN": on_doorkey(QRDQN, {"n_quantiles": 51}),
        "Tianshou C51": TianshouC51(),
        "HC51 as published": on_doorkey(HC51, PLAIN, heuristic=rules, **PUBLISHED | GUIDED),
        "HC51 with all additions": on_doorkey(HC51, {}, heuristic=rules, **GUIDED),
        "the same, eager": on_doorkey(HC51, {}, heuristic=rules, **EAGER),
    }
    race_learning("DoorKey", models, 1200, rounds=5)
    ways = {"DTDQN": GUIDED, "eager": EAGER, "without scaling": GUIDED | {"normalize_observations": False}}
    models = {name: on_doorkey(DTDQN, {}, heuristic=rules, n_steps=1, **how) for name, how in ways.items()}
    race_learning("DoorKey", {"DQN": on_doorkey(DQN, {})} | models, 1200, rounds=5)

    reacher = COMMON | {"policy": "MlpPolicy", "env": "SparseReacher-v0", "learning_starts": 100, "batch_size": 256}
    models = {"SBX SAC": sbx.SAC(**reacher), "SAC": SAC(**reacher), "HDSAC": HDSAC(heuristic=weak_pull, **reacher | GUIDED)}
    models |= {"DSAC": DSAC(**reacher, compile_updates=True), "eager": DSAC(**reacher, compile_updates=False)}
    models["without scaling"] = DSAC(**reacher, compile_updates=True, normalize_observations=False)
    race_learning("Reacher", models, 300, rounds=5)

    cartpole = COMMON | {"policy": "MlpPolicy", "env": "CartPole-v1"}
    models = {
        name: DTPPO(heuristic=cartpole_utilities, **cartpole | how) for name, how in (("DTPPO", GUIDED), ("eager", EAGER))
    }
    race_learning("CartPole", {"SBX PPO": sbx.PPO(**cartpole), "PPO": PPO(**cartpole)} | models, 4096, rounds=5)

    # What the race costs, once the copy's early lessons are over.
    pole = COMMON | {"policy": "MlpPolicy", "env": "CartPole-v1", "compile_updates": False, "exploration_initial_eps": 0.02}
    models = {"C51": C51(**pole), "HC51": HC51(heuristic=cartpole_catch, **pole).learn(10_000)}
    race_learning("Default guidance, eager", models, 2000)
    reacher |= {"compile_updates": True}
    models = {"DSAC": DSAC(**reacher), "HDSAC": HDSAC(heuristic=weak_pull, **reacher).learn(2500)}
    race_learning("Default guidance, compiled", models, 400)


if __name__ == "__main__":
    main()
