"""From what the user gave as `data` to a table, through whichever source takes it."""

import hashlib
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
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
#: DuckDB and Polars take a column named * for all columns, and Polars takes ^a.*$ for those that match it.
_WILDCARD = re.compile(r"\*|\^.*\$", re.DOTALL)


@dataclass(frozen=True, kw_only=True, repr=False)
class SourceRequest:
    """What a source is asked to read.

    Attributes:
        data: What the user gave, as it is.
        path: The same as a path, if it is text or a path.
        wanted: The names of the columns that the audit needs, which help to find a header.
        config: The audit's options.
        workspace: Its `engine` is a DuckDB connection, and its `folder` is for temporary files. Both last as long
            as the audit does. Its `read_parquet(paths)` is safer than DuckDB's own, which can overlook NaN.
        sources: All of the audit's sources.
    """

    data: Any
    path: Any
    wanted: Collection[str]
    config: Config
    workspace: Workspace
    sources: Sequence["Source"] = field(default_factory=list)

    def read_file(self, path: Path) -> "SourceTable":
        """Read another file with the same options, through whichever source takes it: one from an archive, say."""
        return _read(replace(self, data=path, path=path))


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
    request = SourceRequest(
        data=data, path=as_path(data), wanted=wanted, config=config, workspace=Workspace(), sources=list(sources)
    )
    found = _read(request)
    with as_input_error(partial(_unreadable, found.name)):
        table = table_of(found.frame, found.name)
    _refuse_twins(table, wanted)
    return replace(
        table,
        sha256=_hashing(found.files) if found.files else None,
        untyped=found.untyped,
        separator=found.separator,
        cautions=found.cautions,
        row_number=found.row_number or table.row_number,
        workspace=request.workspace,
    )


def _read(request: SourceRequest) -> SourceTable:
    """What the source that takes the data gives, with its name and files filled in."""
    data, path = request.data, request.path
    source = choose(request.sources, data)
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
        if getattr(request.config, option) is not None and option not in source.uses:
            raise InputError(f"{flag(option)} applies to {kind}, and {name} is not one. Leave it out.")
    if request.config.table is not None and request.config.query is not None:
        raise InputError("--table and --query both say what to read. Give one of them.")
    with as_input_error(partial(_unreadable, name)):
        found = source.read(request)
    found = found if isinstance(found, SourceTable) else SourceTable(frame=found)
    files = found.files or ([path] if path and name == path.name and path.is_file() else [])
    return replace(found, name=found.name or name, files=files)


def _refuse_twins(table: DataTable, wanted: Collection[str]) -> None:
    """Of the columns 'hired' and 'Hired', the second becomes 'Hired (2)', and its own name would find the first."""
    columns = table.columns
    for name in wanted:
        if f"{name} (2)" in columns and (first := spelling.find(name, columns)) not in (name, None):
            raise InputError(
                f"{table.name} has both '{first}' and '{name}', and names match whatever their case. Write "
                f"'{first}' for the first, or '{name} (2)' for the second."
            )


def _unreadable(name: str, cause: str) -> str:
    return f"cannot read {name}: {cause.rstrip('.')}. Check the file, or save it again."


def table_of(frame: Any, name: str) -> DataTable:
    if nw.dependencies.is_pandas_dataframe(frame):
        # Distinct text names, and an index that cannot be mistaken for a column.
        names, frame = [str(column) for column in frame.columns], frame.copy(deep=False)
        frame.columns = names if len(set(names)) == len(names) else spelling.column_names(names)
        frame.index = range(len(frame))
    elif nw.dependencies.is_duckdb_relation(frame):
        frame = _without_decimals(frame)
    frame = _without_wildcards(nw.from_native(frame))
    return DataTable(frame=frame, original=frame, name=name)


def _without_decimals(relation: Any) -> Any:
    """As floats, so that a decision of 1.0000 is 1. Whole numbers stay, since a long one may be an id."""
    kinds = zip(relation.columns, map(str, relation.dtypes), strict=True)
    names = [name.replace('"', '""') for name, kind in kinds if re.fullmatch(r"DECIMAL\(\d+, ?[1-9]\d*\)", kind)]
    casts = ", ".join(f'"{name}"::DOUBLE AS "{name}"' for name in names)
    return relation.select(f"* REPLACE ({casts})") if casts else relation


def _without_wildcards(frame: Any) -> Any:
    """A name that the engine would expand gets a space at its end. Names match whatever their spaces."""
    is_polars, is_duckdb = frame.implementation.is_polars(), frame.implementation.is_duckdb()
    if is_polars and (wild := list(filter(_WILDCARD.fullmatch, frame.columns))):
        return nw.from_native(frame.to_native().rename({name: f"{name} " for name in wild}))
    if is_duckdb and "*" in frame.columns:
        return nw.from_native(frame.to_native().select('* RENAME ("*" AS "* ")'))
    return frame


def sha256(*paths: Path) -> str:
    """Of a file. For several, of their hashes in order, one to a line."""
    if len(paths) > 1:
        return hashlib.sha256("".join(f"{sha256(path)}\n" for path in paths).encode()).hexdigest()
    with paths[0].open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _hashing(files: Sequence[Path]) -> Callable[[], str]:
    """Hash the files while they are counted. The thread is a daemon, so that a refusal does not wait for it."""
    digest = cache(partial(sha256, *(file.absolute() for file in files)))
    thread = Thread(target=digest, daemon=True)
    thread.start()

    def result() -> str:
        thread.join()
        return digest()

    return result
