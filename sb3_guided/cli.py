"""The ``sb3-guided`` command: what the Zoo's own lacks."""

import argparse
import shlex
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import gymnasium as gym
import yaml

from sb3_guided import __version__, export
from sb3_guided.common.bytecode import NO_SCHEDULES
from sb3_guided.heuristics import HeuristicError
from sb3_guided.study.model import StudyError, unknown
from sb3_guided.zoo import ALGOS
from sb3_guided.zoo.agent import load_normalizer
from sb3_guided.zoo.config import (
    SHIPPED,
    allow_local_imports,
    check_entry,
    evaluation_env_kwargs,
    find_conf_file,
    read_conf_file,
    read_entry,
    read_numbers,
)
from sb3_guided.zoo.pretrained import FOLDER, list_pretrained
from sb3_guided.zoo.registration import statistics_of


def _guided_conf_file(env_id: str) -> Path:
    files = [SHIPPED / f"{algo}.yml" for algo in ("hc51", "hdsac", "dt_ppo")]
    return next((file for file in files if env_id in read_conf_file(file)), files[0])


def _check(args: argparse.Namespace) -> int:
    allow_local_imports(".")
    for package in ("rl_zoo3.import_envs", *args.gym_packages):
        import_module(package)
    if args.env not in gym.registry:
        raise StudyError(
            f"{unknown('env', args.env, gym.registry)} If a module of yours registers it, add --gym-packages MODULE."
        )
    entry = read_entry(find_conf_file(args.conf_file) if args.conf_file else _guided_conf_file(args.env), args.env)
    if args.heuristic:
        entry |= {"heuristic": args.heuristic, "heuristic_kwargs": None}
    if "heuristic" not in entry:
        raise HeuristicError(
            f"No heuristic is listed for {args.env}. Name yours: sb3-guided check my_module.my_rule --env ..."
        )
    if args.heuristic_kwargs is not None:
        entry["heuristic_kwargs"] = (entry.get("heuristic_kwargs") or {}) | dict(args.heuristic_kwargs)
    env_kwargs = evaluation_env_kwargs(entry) | dict(args.env_kwargs)
    report = check_entry(args.env, env_kwargs, entry, n_episodes=args.episodes, seed=args.seed)
    print(f"{entry['heuristic']} keeps the contract on {args.env}.\n{report}")
    return 0


def _compare(args: argparse.Namespace) -> int:
    from sb3_guided.study.compare import compare  # this loads the Zoo and matplotlib

    return int(compare(Path(find_conf_file(args.study)), args.out, args.jobs, args.scheduler) > 0)


def _export(args: argparse.Namespace) -> int:
    # The Zoo keeps them beside a mid-run checkpoint, or else with the run's config.
    kept = [
        statistics_of(args.checkpoint),
        *(file.with_name("vecnormalize.pkl") for file in args.checkpoint.parent.glob("*/config.yml")),
    ]
    file = args.normalizer or next(filter(Path.is_file, kept), None)
    normalizer = load_normalizer(file) if file else None
    export(ALGOS[args.algo].load(args.checkpoint, device="cpu", custom_objects=NO_SCHEDULES), args.out, normalizer)
    print(f"Wrote {args.out}, which acts as predict does.")
    return 0


def _pretrained(args: argparse.Namespace) -> int:
    row = "{algo:10}{env:26}{steps:>8}{score:>8}".format
    print(row(algo="Algo", env="Env", steps="Steps", score="Score"), *(row(**agent) for agent in list_pretrained()), sep="\n")
    print(f"\nTo watch one: rl_zoo3 enjoy --algo ALGO --env ENV --deterministic -f {shlex.quote(str(FOLDER))}")
    return 0


def _key_value(text: str) -> tuple[str, Any]:
    key, colon, value = text.partition(":")
    try:
        if colon:
            return key, read_numbers(yaml.safe_load(value))
    except yaml.YAMLError:
        pass
    raise argparse.ArgumentTypeError(f"write {text!r} as key:value, such as map_seed:3")


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of at least 1")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="sb3-guided", description="To train, use: rl_zoo3 train --algo hc51 --env ID")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, dest="command")

    check = commands.add_parser("check", help="validate a heuristic, and score it alone")
    check.set_defaults(handler=_check)
    check.add_argument("heuristic", nargs="?", help="an import path (default: the one that the conf file lists for the env)")
    check.add_argument("--env", required=True, help="the env's id")
    check.add_argument("--conf-file", help="a Zoo YAML file with the env's wrappers (default: the shipped one that lists it)")
    check.add_argument("--episodes", type=_positive, default=20, help="how many to play (default: 20)")
    check.add_argument("--seed", type=int, default=0, help="of the first episode (default: 0)")
    pairs: dict[str, Any] = {"nargs": "*", "type": _key_value, "metavar": "KEY:VALUE"}
    check.add_argument("--heuristic-kwargs", **pairs, help="arguments for a class or factory")
    check.add_argument("--env-kwargs", **pairs, default=[], help="arguments for the env")
    check.add_argument("--gym-packages", nargs="+", default=[], metavar="MODULE", help="modules that register envs")

    compare = commands.add_parser("compare", help="run a study file, and write curves and a table")
    compare.set_defaults(handler=_compare)
    compare.add_argument("study", help="a YAML file: your own, or a shipped one such as studies/main_job.yml")
    compare.add_argument("--out", type=Path, required=True, metavar="DIR", help="finished runs in it are kept")
    where = compare.add_mutually_exclusive_group()
    where.add_argument("--jobs", type=_positive, metavar="N", help="local processes (default: one per core)")
    where.add_argument("--scheduler", metavar="ADDRESS", help="send the runs to this Dask scheduler")

    exporting = commands.add_parser("export", help="write a policy as one file that runs without SB3")
    exporting.set_defaults(handler=_export)
    exporting.add_argument("checkpoint", type=Path, help="a saved model's .zip")
    exporting.add_argument("out", type=Path, help="a name that ends in .onnx or .pt2")
    exporting.add_argument("--algo", required=True, choices=ALGOS, help="the algorithm that trained it")
    exporting.add_argument("--normalizer", type=Path, metavar="FILE", help="the vecnormalize.pkl that it trained with")

    commands.add_parser("pretrained", help="list the agents that ship with the package").set_defaults(handler=_pretrained)
    return parser


def main(argv: list[str] | None = None) -> int:
    """Exit with 1 if a run failed, and with 2 if the input needs a correction."""
    args = _parser().parse_args(argv)
    try:
        return int(args.handler(args))
    except (HeuristicError, StudyError, ImportError, OSError, ValueError) as error:
        print(f"sb3-guided {args.command}: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Stopped. Finished runs, if any, are kept.", file=sys.stderr)
        return 130


if __name__ == "__main__":
    sys.exit(main())
