import argparse
from pathlib import Path

import optuna
import pytest
import rl_zoo3
from rl_zoo3.exp_manager import HYPERPARAMS_CONVERTER, HYPERPARAMS_SAMPLER, ExperimentManager

from sb3_guided import C51, register
from sb3_guided.zoo import ALGOS
from sb3_guided.zoo.config import SHIPPED, read_conf_file, read_numbers

FILES = [file.relative_to(SHIPPED).as_posix() for file in (*SHIPPED.glob("*.yml"), *SHIPPED.glob("paper/*.yml"))]
ENTRIES = [(file, env_id) for file in FILES for env_id in read_conf_file(SHIPPED / file).keys() - {"default", "atari"}]


def manager(algo, env_id, **kwargs):
    return ExperimentManager(argparse.Namespace(), algo, env_id, "logs", verbose=0, **kwargs)


@pytest.mark.parametrize(("file", "env_id"), sorted(ENTRIES))
def test_every_shipped_entry_trains(file, env_id, workdir):
    algo = Path(file).stem.replace("reward_machine", "c51")
    quick = {"learning_starts": 8} | ({"prefill_steps": 8, "prefill_episodes": None} if algo == "dt_sac" else {})
    quick = {"n_steps": 8, "batch_size": 8} if algo == "dt_ppo" else quick
    model, _ = manager(algo, env_id, config=file, eval_freq=-1, hyperparams=quick).setup_experiment()
    assert model.learn(16)._n_updates > 0


def test_a_file_extends_another(workdir):
    (workdir / "mine.yml").write_text("extends: c51.yml\nAcrobot-v1: {n_timesteps: 7}\nFrozenLake-v1: {gamma: 0.5}")
    assert [manager("c51", env, config="mine.yml").read_hyperparameters()[0] for env in ("Acrobot-v1", "FrozenLake-v1")] == [
        {"policy": "MlpPolicy", "n_timesteps": 7, "learning_rate": "lin_1e-3"},
        {"policy": "MlpPolicy", "n_timesteps": 100_000, "gamma": 0.5},
    ]
    (workdir / "c51.yml").write_text("extends: mine.yml")
    with pytest.raises(ValueError, match="leads back to it"):
        read_conf_file("mine.yml")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "mine.yml must map"),
        ("default: {policy: }", "policy of default is empty"),
        ("default: {learning_rate: slow}", "learning_rate"),
    ],
)
def test_a_faulty_file_names_its_fault(text, cause, workdir):
    (workdir / "mine.yml").write_text(text)
    with pytest.raises(ValueError, match=cause):
        manager("c51", "CartPole-v1", config="mine.yml").read_hyperparameters()


def test_a_quoted_learning_rate_is_a_number(workdir):
    (workdir / "mine.YML").write_text("default: {learning_rate: '0.0005'}")
    assert manager("c51", "CartPole-v1", config="mine.YML").read_hyperparameters()[0] == {"learning_rate": 0.0005}


def test_a_run_goes_on_from_a_checkpoint_with_its_normalisation(workdir):
    settings = {"hyperparams": {"normalize": True}, "eval_freq": -1}
    first = manager("c51", "CartPole-v1", log_interval=-1, save_freq=20, n_timesteps=40, **settings)
    first.learn(first.setup_experiment()[0])
    settings["trained_agent"] = str(Path(first.save_path, "rl_model_20_steps.zip"))
    assert round(manager("c51", "CartPole-v1", **settings).setup_experiment()[0].get_vec_normalize_env().obs_rms.count) == 21
    Path(first.save_path, "rl_model_vecnormalize_20_steps.pkl").unlink()
    with pytest.raises(ValueError, match="was not saved"):
        manager("c51", "CartPole-v1", **settings).setup_experiment()


def test_stock_algorithms_are_left_alone(workdir):
    stock = manager("ppo", "MiniGrid-DoorKey-8x8-v0", hyperparams={"gamma": "1e-1"})
    assert Path(stock.config) == Path(rl_zoo3.__file__).parent / "hyperparams" / "ppo.yml"
    assert stock.read_hyperparameters()[0] == {"n_timesteps": 1e6, "policy": "MlpPolicy", "gamma": "1e-1"}


def test_a_users_file_wins_over_a_shipped_one_of_the_same_name(workdir):
    (workdir / "hc51.yml").write_text("default: {policy: MlpPolicy}")
    assert manager("hc51", "CartPole-v1", config="hc51.yml").read_hyperparameters()[0] == {"policy": "MlpPolicy"}
    assert manager("hc51", "CartPole-v1").config == str(SHIPPED / "hc51.yml")


def test_evaluation_shares_the_map_but_not_the_training_time_limit(workdir):
    office = manager("hc51", "OfficePatrol-v0", hyperparams={"env_kwargs": {"map_seed": 4, "max_episode_steps": 9}})
    model, _ = office.setup_experiment()
    specs = [env.get_attr("spec")[0] for env in (model.env, office.callbacks[-1].eval_env)]
    assert [(spec.kwargs["map_seed"], spec.max_episode_steps) for spec in specs] == [(4, 9), (4, None)]


def test_minigrid_is_evaluated_greedily_for_our_algorithms_only():
    assert [manager(algo, "MiniGrid-DoorKey-8x8-v0").deterministic_eval for algo in ("hc51", "ppo")] == [True, False]


def test_registering_twice_changes_nothing():
    before = ExperimentManager.__init__
    register()
    assert ExperimentManager.__init__ is before and rl_zoo3.ALGOS["c51"] is C51


@pytest.mark.parametrize("algo", ALGOS)
def test_a_stored_trial_converts_to_what_was_sampled(algo):
    trial = optuna.create_study().ask()
    sampled = HYPERPARAMS_SAMPLER[algo](trial, 0, 1, {"using_her_replay_buffer": False})
    assert HYPERPARAMS_CONVERTER[algo](trial.params) == sampled and "policy_kwargs" not in sampled
    env_id = "Rovers-Coupling1-v0" if "sac" in algo or "ircr" in algo else "CartPole-v1"
    assert rl_zoo3.ALGOS[algo]("MlpPolicy", env_id, **sampled).gamma == 1 - trial.params["one_minus_gamma"]


def test_numbers_that_yaml_leaves_as_text():
    assert read_numbers({"a": ["1e5", "2.5E-4", "lin_1e-3", "e5"]}) == {"a": [100_000, 0.00025, "lin_1e-3", "e5"]}
