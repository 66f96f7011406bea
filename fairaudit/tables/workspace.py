"""Where a table is worked on: a DuckDB connection and a temporary folder, each made when it is first needed."""

import glob
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import duckdb


@dataclass(frozen=True, eq=False)
class Workspace:
    #: An earlier workspace that must live as long as this one.
    earlier: "Workspace | None" = None

    @cached_property
    def _temporary(self) -> TemporaryDirectory[str]:
        return TemporaryDirectory(prefix="fairaudit-")

    @property
    def folder(self) -> Path:
        return Path(self._temporary.name)

    @cached_property
    def engine(self) -> duckdb.DuckDBPyConnection:
        # No extension may be fetched, and whatever spills from memory stays out of the user's folder.
        engine = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": str(self.folder)})
        engine.execute("SET enable_progress_bar = false")
        # Keeping what was read would make memory grow with the file.
        engine.execute("SET enable_external_file_cache = false")
        return engine

    def new_path(self, suffix: str = "") -> Path:
        """A path in the folder that nothing else has."""
        return self.folder / f"{uuid4().hex}{suffix}"

    def read_parquet(self, files: Sequence[Path], file_column: str | None = None) -> duckdb.DuckDBPyRelation:
        """The files' rows in order, with columns matched by name. `file_column` gets each row's file, from 0.

        Left to itself, DuckDB takes a folder named hired=1 for a column. It also trusts a file's lowest and highest
        values, from which writers omit NaN, and would then count NaN as a high score.
        """
        extra = ', file_index::BIGINT AS "{}"'.format(file_column.replace('"', '""')) if file_column else ""
        options = "union_by_name = true, hive_partitioning = false, can_have_nan = true"
        names = [glob.escape(str(file.absolute())) for file in files]
        return self.engine.sql(f"SELECT *{extra} FROM read_parquet($names, {options})", params={"names": names})
