import pytest
from gymnasium import spaces

from sb3_guided import HeuristicError, HeuristicReward, batched, check_heuristic
from sb3_guided.cli import main
from sb3_guided.heuristics import Advisor
from tests.helpers import ToyEnv


@pytest.mark.parametrize(("space", "action"), [(spaces.Discrete(3, start=4), 6), (spaces.Box(15, 30, (1,)), [22.5])])
def test_it_follows_advice_and_counts_it(space, action):
    env = ToyEnv(action_space=space, reward=2.0, length=4)
    report = check_heuristic(lambda obs, info: action if info["t"] == 0 else None, env, n_episodes=3)
    assert (report.returns, report.mean_length, report.advice_rate) == ((8, 8, 8), 4, 0.25)
    assert env.actions[::4] == [action] * 3


def test_it_reports_the_true_return_behind_a_reward_wrapper():
    env = HeuristicReward(ToyEnv(reward=1.0), lambda obs: 0, bonus=5)
    assert check_heuristic(batched(lambda obs: [0]), env).mean_return == 7


def test_a_stateful_heuristic_sees_the_live_env_that_it_holds():
    class Peeking:
        env = None

        def reset(self):
            pass

        def __call__(self, obs):
            return self.env.t % 3

    heuristic = Peeking()
    heuristic.env = ToyEnv(length=4)
    check_heuristic(heuristic, heuristic.env, n_episodes=1)
    assert heuristic.env.actions == [0, 1, 2, 0]
    with pytest.raises(HeuristicError, match="through info"):
        Advisor(heuristic, heuristic.env.action_space, n_envs=2)


def test_an_endless_episode_is_cut_off():
    assert check_heuristic(lambda obs: 0, ToyEnv(length=10**9), n_episodes=1, max_episode_steps=30).mean_length == 30


def test_other_action_spaces_are_refused():
    with pytest.raises(HeuristicError, match="Flatten them"):
        check_heuristic(lambda obs: 0, ToyEnv(action_space=spaces.MultiBinary([2, 2])))


def test_command_scores_the_shipped_heuristic(capsys, workdir):
    assert main(["check", "--env", "Acrobot-v1", "--episodes", "2"]) == 0
    assert "acrobot_pump keeps the contract" in (out := capsys.readouterr().out) and "Advice on 100%" in out


def test_command_finds_a_rule_in_the_working_folder(capsys, workdir):
    (workdir / "checked_rules.py").write_text("def constant(action):\n    return lambda obs: action\n")
    command = ["check", "checked_rules.constant", "--env", "CartPole-v1", "--heuristic-kwargs"]
    assert main([*command, "action:1"]) == 0
    assert main([*command, "action:2"]) == 2
    assert "no such action" in capsys.readouterr().err


def test_command_offers_the_nearest_env(capsys, workdir):
    assert main(["check", "--env", "cartpole-v1"]) == 2
    assert "Did you mean 'CartPole-v1'" in capsys.readouterr().err
