"""Parquet: a file, a folder of them with any Hive partitions, or a pattern."""

import glob
import os
from pathlib import Path
from typing import Any

from fairaudit import InputError, SourceRequest, SourceTable

PARQUET = (".parquet", ".pq")


def is_folder_or_pattern(data: Any) -> bool:
    if not isinstance(data, str | os.PathLike):
        return False
    path = Path(data).expanduser()
    return path.is_dir() or bool(_files_at(path))


def read_parquet(request: SourceRequest) -> SourceTable:
    path = request.path
    if not (files := _files_at(path)):
        raise InputError(f"there is no Parquet file in {path}. A folder or a pattern is read only as Parquet.")
    names = [glob.escape(str(file)) for file in files]
    relation = request.workspace.engine.read_parquet(names, union_by_name=True, hive_partitioning=not path.is_file())
    return SourceTable(frame=relation, files=files)


def _files_at(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    found = path.rglob("*") if path.is_dir() else map(Path, glob.iglob(str(path), recursive=True))  # noqa: PTH207
    given = len(path.parts) - (not path.is_dir())
    files = [file for file in found if file.suffix.lower() in PARQUET and file.is_file()]
    # Spark and Hive mark what is not data with a leading underscore or dot.
    return sorted(file for file in files if not any(part.startswith(("_", ".")) for part in file.parts[given:]))
