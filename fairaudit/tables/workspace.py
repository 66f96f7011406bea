"""Where a table is worked on: a DuckDB connection and a temporary folder, each made when it is first needed."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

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
