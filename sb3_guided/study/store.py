"""The output folder: where each run lives, and whether it is finished."""

import hashlib
import json
import re
import shutil
from dataclasses import asdict
from pathlib import Path

from sb3_guided.study.model import Result, Run, StudyError

RESULT_FORMAT = 1
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)


def file_name(name: str, *, keep_case: bool = False) -> str:
    """``name`` as one path component on any system. A name that had to change gets a digest, so that it stays distinct."""
    safe = re.sub(r"[^A-Za-z0-9]+", lambda gap: gap[0] if gap[0] in "-_" else "-", name).strip("-")[:60]
    safe = safe if keep_case else safe.lower()
    if safe and safe == name and not _WINDOWS_DEVICE.fullmatch(name):
        return name
    return f"{safe or 'x'}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"


class Store:
    """Runs live in ``runs/<method>/<algo>/<env>_<seed + 1>``, so that ``runs/<method>`` is a Zoo log folder."""

    def __init__(self, root: Path):
        self.root = root

    def folder(self, run: Run) -> Path:
        variant = "" if run.task.name == run.task.env_id else f"--{file_name(run.task.name)}"
        method = self.root / "runs" / (file_name(run.method) + variant)
        return method / (run.algo or "heuristic") / f"{run.task.env_id.replace('/', '-')}_{run.seed + 1}"

    def load(self, run: Run) -> Result | None:
        """The run's result, if it finished with the same settings."""
        try:
            stored = json.loads((self.folder(run) / "result.json").read_bytes())
        except FileNotFoundError, ValueError:
            return None
        if stored["format"] > RESULT_FORMAT:
            raise StudyError(f"{self.folder(run)} was written by a newer sb3-guided. Upgrade, or choose another --out.")
        return Result(**stored["result"]) if stored["fingerprint"] == run.fingerprint else None

    def save(self, run: Run, result: Result, files: dict[str, bytes]) -> None:
        """Put the whole run in place with one rename, so that a kill leaves all of it or none."""
        staging, folder = self.root / "runs" / ".staging", self.folder(run)
        shutil.rmtree(staging, ignore_errors=True)
        stored = {"format": RESULT_FORMAT, "fingerprint": run.fingerprint, "result": asdict(result)}
        for name, content in (files | {"result.json": json.dumps(stored).encode()}).items():
            (staging / "new" / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / "new" / name).write_bytes(content)
        folder.parent.mkdir(parents=True, exist_ok=True)
        if folder.exists():
            folder.rename(staging / "outdated")
        (staging / "new").rename(folder)
        shutil.rmtree(staging)
