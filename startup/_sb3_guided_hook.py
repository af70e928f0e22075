"""Registers sb3_guided with RL Zoo as soon as a program imports the Zoo.

The Zoo has no plug-in system, and checks ``--algo`` before it imports any user package. So this module is
installed beside a ``.pth`` file that runs it at every interpreter start. It must stay tiny, and import only ``sys``.
"""

import sys

#: The function of ``sb3_guided.zoo`` to call once each module has loaded.
STEPS = {"rl_zoo3": "register_algorithms", "rl_zoo3.exp_manager": "register"}


class ZooFinder:
    """Leaves the finding to the other finders, and adds a step to the loading."""

    def find_spec(self, name: str, path: list[str] | None = None, target: object = None) -> object:
        if name not in STEPS:
            return None
        others = (finder for finder in sys.meta_path if not isinstance(finder, ZooFinder))
        spec = next(filter(None, (finder.find_spec(name, path) for finder in others)), None)
        if spec is not None and spec.loader is not None:
            load = spec.loader.exec_module

            def load_and_register(module: object) -> None:
                load(module)  # type: ignore[arg-type]
                _register(name)

            spec.loader.exec_module = load_and_register  # type: ignore[method-assign]
        return spec


def _register(name: str) -> None:
    try:
        getattr(__import__("sb3_guided.zoo").zoo, STEPS[name])()
    except Exception as error:  # the Zoo's own algorithms must go on working
        print(f"sb3-guided could not register with RL Zoo ({error!r}). Reinstall or uninstall it.", file=sys.stderr)


def install() -> None:
    if not any(isinstance(finder, ZooFinder) for finder in sys.meta_path):
        sys.meta_path.insert(0, ZooFinder())  # type: ignore[arg-type]
