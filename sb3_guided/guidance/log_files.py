"""Opens the files that logs are kept in, as columns by name."""

import csv
import re
from collections import defaultdict
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from stable_baselines3.common.save_util import load_from_pkl

MAX_BYTES, CHUNK_ROWS = 2_000_000_000, 10_000
#: A number whose comma or point could mark decimals or thousands.
AMBIGUOUS = r"-?[1-9]\d{0,2}[,.]\d{3}"


def plain(name: Any) -> str:
    """A column's name, however it was typed."""
    return re.sub(r"[\s_-]+", "_", str(name).strip().lower())


def open_log(path: Path, names: dict[str, list[str]], doubles: bool) -> Any:
    """:param names: The user's own names for columns, by role
    :param doubles: Whether the env has numbers of double precision
    """
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is over {MAX_BYTES // 10**9} GB. Keep fewer episodes.")
    suffix = path.suffix.lower()
    if suffix in (".csv", ".tsv", ".txt"):
        return _read_csv(path, names.get("action", ["action_0", "action"]), names.get("episode", ["episode"]), doubles)
    readers: dict[str, Any] = {".parquet": _read_parquet, ".npz": lambda file: dict(np.load(file)), ".pkl": load_from_pkl}
    if suffix not in readers or path.is_dir():
        raise ValueError(f"{path} is no .csv, .parquet, .npz or .pkl file. Save it as one of these.")
    return readers[suffix](path)


def _read_parquet(path: Path) -> dict[str, Any]:
    """A column at a time, which takes two thirds of the memory."""
    try:
        from pyarrow.parquet import ParquetFile
    except ImportError:
        raise ImportError("Reading Parquet needs pyarrow: pip install '.[parquet]'.") from None
    with ParquetFile(path) as file:
        return {name: file.read([name])[name].to_pandas() for name in file.schema_arrow.names}


def _read_csv(path: Path, action_names: list[str], episode_names: list[str], doubles: bool) -> Any:
    """Rows are numbered as lines. It reads in chunks, or pandas would hold the whole text and two copies of the table."""
    import pandas as pd

    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = list(islice(file, 100))
        n_skipped, separator = _find_header(lines, action_names, path)
        header, decimal = _cells(lines[n_skipped - 1], separator), _decimal_mark(lines[n_skipped:], separator)
        file.seek(0)
        list(islice(file, n_skipped))
        spare, pieces = len(header), defaultdict(list)
        ids = {index: str for index, name in enumerate(header) if plain(name) in map(plain, episode_names)}
        settings = {"index_col": False, "skip_blank_lines": False, "skipinitialspace": True, "low_memory": False}
        layout = {"sep": separator, "decimal": decimal, "names": range(spare + 1), "dtype": ids}
        for chunk in pd.read_csv(file, chunksize=CHUNK_ROWS, **layout, **settings):
            chunk.index += n_skipped + 1
            if (row := chunk.pop(spare).first_valid_index()) is not None:
                raise ValueError(f"Row {row} of {path} has more cells than the header. Mend that row, or name their column.")
            if len(rows := chunk.dropna(how="all")):
                for index, column in rows.items():
                    narrows = column.dtype == float and not doubles
                    pieces[index].append(pd.to_numeric(column, downcast="float") if narrows else column.copy())
    if not pieces:
        raise ValueError(f"{path} has no rows below its header. Give one row per step.")
    table = pd.DataFrame({name: pd.concat(pieces.pop(header.index(name))) for name in dict.fromkeys(header)}, copy=False)
    table.attrs["decimal"] = decimal
    return table


def _find_header(lines: list[str], action_names: list[str], path: Path) -> tuple[int, str]:
    """The number of the first line that names an action's column, and the separator that it shows."""
    for number, line in enumerate(lines, 1):
        for separator in ",;\t|":
            if {*map(plain, action_names)} & {*map(plain, _cells(line, separator))}:
                return number, separator
    raise ValueError(
        f"No line of {path} names the column {action_names[0]!r}. Save it as UTF-8, or give demonstration_columns."
    )


def _decimal_mark(lines: list[str], separator: str) -> str:
    """A comma if these lines leave no doubt of it."""
    cells = (cell for line in lines for cell in _cells(line, separator) if not re.fullmatch(AMBIGUOUS, cell))
    marks = {found[1] for cell in cells if (found := re.fullmatch(r"-?\d+([,.])\d+", cell))}
    return "," if marks == {","} and separator != "," else "."


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
