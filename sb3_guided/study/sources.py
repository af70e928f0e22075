"""The user's own modules: what a cluster needs to be sent, and what outdates a run when it is edited."""

import hashlib
import re
import sys
from pathlib import Path

from sb3_guided.guidance.logs import MINARI, load_minari, read_log


def own_modules(roots: list[Path]) -> dict[str, Path]:
    """The imported modules that live beside the study file or in the working folder."""
    sources = {}
    for name, module in list(sys.modules.items()):
        file = Path(getattr(module, "__dict__", {}).get("__file__") or "")
        depth = name.count(".") + (file.name == "__init__.py")
        own = file.suffix == ".py" and name.partition(".")[0] != "sb3_guided" and depth < len(file.parents)
        if own and file.parents[depth] in roots:
            sources[file.relative_to(file.parents[depth]).as_posix()] = file
    return dict(sorted(sources.items()))


def digest_of_logs(demonstrations: object) -> str:
    """A run is out of date once the file that it learns from has changed."""
    if not isinstance(demonstrations, str):
        return ""
    if not demonstrations.startswith(MINARI):
        return hashlib.sha256(Path(demonstrations).read_bytes()).hexdigest()
    dataset = load_minari(demonstrations.removeprefix(MINARI))
    return str(read_log(dataset, dataset.observation_space, dataset.action_space).digest)


def digest(settings: str, sources: dict[str, Path]) -> str:
    """A digest of the modules that ``settings`` name, and of those that they name in turn. Empty if there are none."""
    named: dict[str, bytes] = {}
    texts = [settings]
    while texts:
        words = set(re.findall(r"\w+", texts.pop()))
        for path, file in sources.items():
            if path not in named and re.split(r"[/.]", path)[0] in words:
                named[path] = file.read_bytes()
                texts.append(named[path].decode(errors="replace"))
    return hashlib.sha256(b"".join(named[path] for path in sorted(named))).hexdigest() if named else ""
