"""From what the user gave as `data` to a table, through whichever source takes it."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from threading import Thread
from typing import Any

import narwhals as nw

from fairaudit import spelling
from fairaudit.config import Config, flag
from fairaudit.errors import InputError, as_input_error
from fairaudit.readers import Reader, as_path, choose
from fairaudit.tables.table import DataTable
from fairaudit.tables.workspace import Workspace

#: The options that say how to read the data, and so mean nothing to a source that does not use them.
READING_OPTIONS = {"sheet": "a workbook", "table": "a database", "query": "a database", "encoding": "a text file"}


@dataclass(frozen=True, kw_only=True)
class SourceRequest:
    """What a source is asked to read.

    Attributes:
        data: What the user gave, as it is.
        path: The same as a path, if it is text or a path.
        wanted: The names of the columns that the audit needs, which help to find a header.
        config: The audit's options.
        workspace: Its `engine` is a DuckDB connection, and its `folder` is for temporary files. Both last as long
            as the audit does.
    """

    data: Any
    path: Any
    wanted: Collection[str]
    config: Config
    workspace: Workspace


@dataclass(frozen=True, kw_only=True)
class SourceTable:
    """A data frame, with what a source knows about it.

    Attributes:
        frame: A pandas, Polars, PyArrow, DuckDB or PySpark frame. A lazy one is streamed.
        name: What the report calls it. Default: the file's name, or else the source's.
        files: The files whose hash the report gives. Default: the file that was asked for, if it is one.
        untyped: True if every column is text because the format has no types, as in a CSV file.
        separator: What separates a text file's cells, which helps to tell how it writes numbers.
        cautions: Sentences for page 1 about how the data was read.
        row_number: From a row's position to its number as the user's editor shows it, for messages.
    """

    frame: Any
    name: str = ""
    files: Sequence[Path] = ()
    untyped: bool = False
    separator: str | None = None
    cautions: Sequence[str] = ()
    row_number: Callable[[int], int] | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class Source(Reader):
    """A way to read data: a file format, a database, or a kind of object.

    Attributes:
        read: Takes a `SourceRequest`, and returns a data frame or a `SourceTable`.
        uses: The reading options that it honours, such as "sheet". Any other that the user gives is refused.
    """

    read: Callable[[SourceRequest], Any]
    uses: Collection[str] = ()


def open_table(data: Any, sources: Iterable[Source], config: Config, wanted: Collection[str] = ()) -> DataTable:
    path, source = as_path(data), choose(sources, data)
    if source is None and path:
        raise InputError(f"no source reads {path.name}. Install a plugin for it, or take its source out of --disable.")
    if source is None:
        raise InputError(
            f"data must be a path, a dataset's name or a data frame, not a {type(data).__name__}. Put the columns "
            "in one frame first: pandas.DataFrame({...}) aligns Series by their index."
        )
    # A URL may hold a password, so only what is on the disk goes by its own name.
    name = path.name if path and "://" not in str(data) else f"the {source.name} data"
    for option, kind in READING_OPTIONS.items():
        if getattr(config, option) is not None and option not in source.uses:
            raise InputError(f"{flag(option)} applies to {kind}, and {name} is not one. Leave it out.")
    request = SourceRequest(data=data, path=path, wanted=wanted, config=config, workspace=Workspace())
    with as_input_error(lambda cause: f"cannot read {name}: {cause}. Check the file, or save it again."):
        found = source.read(request)
        found = found if isinstance(found, SourceTable) else SourceTable(frame=found)
        table = table_of(found.frame, found.name or name)
    files = found.files or ([path] if path and name == path.name and path.is_file() else [])
    digest, row_number = _hashing(files) if files else None, found.row_number or table.row_number
    return replace(
        table,
        sha256=digest,
        untyped=found.untyped,
        separator=found.separator,
        cautions=found.cautions,
        row_number=row_number,
        workspace=request.workspace,
    )


def table_of(frame: Any, name: str) -> DataTable:
    if nw.dependencies.is_pandas_dataframe(frame):
        # Distinct text names, and an index that cannot be mistaken for a column.
        names, frame = [str(column) for column in frame.columns], frame.copy(deep=False)
        frame.columns = names if len(set(names)) == len(names) else spelling.column_names(names)
        frame.index = range(len(frame))
    frame = nw.from_native(frame)
    return DataTable(frame=frame, original=frame, name=name)


def sha256(*paths: Path) -> str:
    """Of a file. For several, of their hashes in order, one to a line."""
    if len(paths) > 1:
        return hashlib.sha256("".join(f"{sha256(path)}\n" for path in paths).encode()).hexdigest()
    with paths[0].open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _hashing(files: Sequence[Path]) -> Callable[[], str]:
    """Hash the files while they are counted. The thread is a daemon, so that a refusal does not wait for it."""
    digest = cache(partial(sha256, *files))
    thread = Thread(target=digest, daemon=True)
    thread.start()

    def result() -> str:
        thread.join()
        return digest()

    return result
