import io

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from stable_baselines3.common.vec_env import VecNormalize

from sb3_guided.study.evaluation import HELD_OUT_SEED, Evaluator
from sb3_guided.study.experiment import execute, make_manager
from sb3_guided.study.model import Run, Task

TASK = Task("CartPole-v1", "CartPole-v1", 300, n_evaluations=3, eval_episodes=2, final_episodes=3)


def test_scores_are_true_returns_on_the_held_out_episodes(workdir):
    bonus = {"sb3_guided.HeuristicReward": {"heuristic": "sb3_guided.envs.classic.cartpole_lean", "bonus": 9}}
    hyperparams = {"policy": "MlpPolicy", "normalize": True, "env_wrapper": bonus, "env_kwargs": {"max_episode_steps": 5}}
    run = Run(TASK, "m", "c51", hyperparams, 0)
    manager = make_manager(run, workdir)
    model = manager.setup_experiment()[0].learn(600)
    assert isinstance(model.env, VecNormalize)

    env, expected = gym.make("CartPole-v1"), []
    for episode in range(40):
        obs, length, over = env.reset(seed=HELD_OUT_SEED + episode)[0], 0, False
        while not over:
            obs, _, *ends, _ = env.step(model.predict(model.env.normalize_obs(obs), deterministic=True)[0])
            length, over = length + 1, any(ends)
        expected.append([length, length])
    evaluator = Evaluator(manager, run.eval_env_kwargs)
    assert evaluator.play(model, 40).tolist() == expected
    assert evaluator.play(model, 3).tolist() == expected[:3]


@pytest.mark.parametrize("algo", ["hc51", "dqn", "ppo_lstm"])
def test_watching_more_closely_does_not_change_the_result(algo):
    own = {"hc51": {"heuristic": "sb3_guided.envs.classic.cartpole_lean"}, "ppo_lstm": {"policy": "MlpLstmPolicy"}}
    own["ppo_lstm"] |= {"n_steps": 128, "n_epochs": 1, "policy_kwargs": {"lstm_hidden_size": 8}}
    hyperparams = {"policy": "MlpPolicy"} | own.get(algo, {})
    closely = Task("CartPole-v1", "CartPole-v1", 300, n_evaluations=6, eval_episodes=2, final_episodes=3)
    few, many = (execute(Run(task, "m", algo, hyperparams, 1))[0] for task in (TASK, closely))
    assert few.scores == many.scores[::2] and np.all(np.diff(many.seconds) >= 0)


def test_an_on_policy_algorithm_cannot_train_past_the_budget():
    result, _ = execute(Run(TASK, "m", "ppo", {"policy": "MlpPolicy", "n_steps": 512}, 0))
    untrained, _ = execute(Run(TASK, "m", "ppo", {"policy": "MlpPolicy", "n_steps": 512, "learning_rate": 0}, 0))
    assert result.scores == untrained.scores


def test_an_episode_that_never_ends_fails_the_run_with_the_remedy(monkeypatch):
    monkeypatch.setattr("sb3_guided.study.evaluation.MAX_EPISODE_STEPS", 200)
    cliff = next(name for name in gym.registry if name.startswith("CliffWalking-"))  # its version depends on Gymnasium's
    with pytest.raises(RuntimeError, match="max_episode_steps"):
        execute(Run(Task("cliff", cliff, 100), "m", "c51", {"policy": "MlpPolicy"}, 0))


def test_progress_can_be_counted_in_episodes():
    task = Task("m", "Maze-3x3-v0", 5000, n_evaluations=2, eval_episodes=1, final_episodes=1, n_episodes=6)
    result, files = execute(Run(task, "m", "ppo", {"policy": "MlpPolicy"}, 0))
    returns = pd.read_csv(io.BytesIO(files["0.monitor.csv"]), skiprows=1)["r"]
    assert len(returns) == 6 and result.training_returns == pytest.approx([None, returns[:3].mean(), returns[3:].mean()])


def test_the_steps_of_a_prefill_count():
    hyperparams = {"policy": "MlpPolicy", "heuristic": "sb3_guided.envs.classic.inverted_pendulum_pd", "prefill_steps": 200}
    hyperparams |= {"earn_trust": False, "normalize_observations": False}
    task = Task("p", "InvertedPendulum-v5", 204, n_evaluations=2, eval_episodes=1, final_episodes=1)
    result, _ = execute(Run(task, "m", "dt_sac", hyperparams, 0))
    assert result.scores[0] == result.scores[1] < 100
