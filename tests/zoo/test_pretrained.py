"""These files were written by a release, so the tests also guard the checkpoint format."""

import base64
import json
import re
import zipfile

import minigrid  # noqa: F401  # it registers DoorKey
import pytest

from sb3_guided import HC51, check_heuristic, load_pretrained, load_zoo_agent
from sb3_guided.cli import main
from sb3_guided.study.evaluation import HELD_OUT_SEED
from sb3_guided.zoo import ALGOS
from sb3_guided.zoo.config import SHIPPED, make_env, read_entry
from sb3_guided.zoo.pretrained import FOLDER, list_pretrained
from tests.helpers import TINY

AGENTS = list_pretrained()
every = pytest.mark.parametrize("agent", AGENTS, ids=lambda agent: agent["algo"])


def test_each_algorithm_has_one_and_the_command_lists_them(capsys):
    assert [agent["algo"] for agent in AGENTS] == list(ALGOS)
    assert sum(file.stat().st_size for file in FOLDER.rglob("*")) < 10_000_000
    assert main(["pretrained"]) == 0
    output = capsys.readouterr().out
    assert str(FOLDER) in output and all(agent["score"] in output for agent in AGENTS)


@every
def test_it_gets_its_score_and_trains_on(agent):
    algo, env_id = agent["algo"], agent["env"]
    env = make_env(env_id, {}, read_entry(SHIPPED / f"{algo}.yml", env_id))
    report = check_heuristic(load_zoo_agent(FOLDER, algo, env_id), env, n_episodes=20, seed=HELD_OUT_SEED)
    assert report.mean_return == pytest.approx(float(agent["score"]), rel=0.1)
    model = load_pretrained(algo, env_id, env=env)
    before = model._n_updates
    assert model.learn(8, reset_num_timesteps=False)._n_updates > before


@every
def test_it_holds_no_code_and_no_local_path(agent):
    archive = zipfile.ZipFile(next((FOLDER / agent["algo"]).glob("*/*.zip")))
    values = json.loads(archive.read("data")).values()
    pickles = [base64.b64decode(value[":serialized:"]) for value in values if isinstance(value, dict) and ":type:" in value]
    assert not any(b"_make_function" in each or b"_make_skeleton_class" in each for each in pickles)
    assert not any(re.search(rb"/\w+/\w+/\w+\.py|site-packages", each) for each in [*pickles, archive.read("data")])


def test_it_can_be_a_heuristic_by_name():
    teacher = {"algo": "dt_ppo", "env_id": "CartPole-v1"}
    model = HC51("MlpPolicy", "CartPole-v1", "sb3_guided.load_pretrained", heuristic_kwargs=teacher, **TINY).learn(40)
    assert model.replay_buffer.advice[:40].sum() == 40


def test_an_unknown_agent_lists_the_known_ones():
    with pytest.raises(ValueError, match="hc51 on MiniGrid-DoorKey-8x8-v0"):
        load_pretrained("hc51", "Pong-v0")
