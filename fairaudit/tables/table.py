"""A table of any size, in the engine that holds it."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import duckdb
import narwhals as nw

from fairaudit import spelling
from fairaudit.errors import InputError, did_you_mean
from fairaudit.tables.batch import Batch
from fairaudit.tables.numbers import NumberLog, decimal_marks, explain_failure, read_numbers
from fairaudit.tables.workspace import Workspace

BATCH_ROWS = 200_000
#: A wide table's batches have fewer rows, so as to stay within this.
BATCH_CELLS = 10_000_000
PEEK_ROWS = 2_000
#: DuckDB's time and memory for a query grow faster than its columns do. Above this many, PyArrow works on batches.
MANY_COLUMNS = 100
#: Starts the name of a column that is kept for the audit's own use.
HIDDEN = "(fairaudit) "
_MADE_UP_NAME = re.compile(r"column \d+|Unnamed: \d+|.* \(\d\)")


@dataclass(frozen=True, kw_only=True, eq=False)
class DataTable:
    """`frame` is a Narwhals frame. A text file's columns are all text, until a role says otherwise."""

    frame: Any
    name: str
    #: The frame as it was read, in which messages find a cell's row.
    original: Any
    sha256: Callable[[], str] | None = None
    #: Whether it has no types of its own, as a CSV file has none.
    untyped: bool = False
    #: What separates a text file's cells.
    separator: str | None = None
    #: What the source has to say on page 1.
    cautions: Sequence[str] = ()
    #: From a row's position to its number as the user's spreadsheet or editor shows it.
    row_number: Callable[[int], int] = lambda position: position + 1
    #: The rows of `original` that the user has not excluded.
    kept: nw.Expr | None = None
    numbers: NumberLog = field(default_factory=NumberLog)
    #: It lives as long as any table that is derived from this one.
    workspace: Workspace = field(default_factory=Workspace)

    def with_frame(self, frame: Any) -> DataTable:
        return replace(self, frame=frame)

    def with_columns(self, columns: Mapping[str, nw.Expr]) -> DataTable:
        """In the rows as they were read too, so that messages can still find a cell."""
        if not columns:
            return self
        with self.explaining():
            original = self.original.with_columns(**columns)
            frame = original if self.frame is self.original else self.frame.with_columns(**columns)
        return replace(self, frame=frame, original=original)

    @property
    def columns(self) -> list[str]:
        return [name for name in self.frame.columns if not name.startswith(HIDDEN)]

    @cached_property
    def schema(self) -> Mapping[str, Any]:
        schema: Mapping[str, Any] = self.frame.collect_schema()
        return schema

    @property
    def named_columns(self) -> list[str]:
        """Without the columns that have no name of their own, such as an index or a repeated column."""
        return [name for name in self.columns if not _MADE_UP_NAME.fullmatch(name)]

    @property
    def is_distributed(self) -> bool:
        return bool(self.frame.implementation.is_spark_like())

    @cached_property
    def decimal_marks(self) -> Mapping[str, str]:
        return decimal_marks(self)

    def held_if_wide(self) -> DataTable:
        """A file with many columns that fits in one batch is read once, and not again for each query."""
        if not _is_wide(self.frame):
            return self
        first = next(self.batches(self.frame), None)
        return self.with_frame(first) if first is not None and len(first) < _batch_rows(self.frame) else self

    def column(self, name: str, role: str) -> str:
        """The column that the user means by `name`."""
        if found := spelling.find(name, self.columns):
            return found
        raise InputError(f"{self.name} has no column '{name}' ({role}). {did_you_mean(name, self.columns)}")

    def first_rows(self, columns: Sequence[str]) -> nw.DataFrame[Any]:
        """A text file's are read once, for all its columns."""
        if self.untyped and (self.frame.columns == self.original.columns or len(columns) > MANY_COLUMNS):
            return self._first_rows.select(columns)
        return self.collect(self.frame.head(PEEK_ROWS).select(columns))

    @cached_property
    def _first_rows(self) -> nw.DataFrame[Any]:
        return self.collect(self.frame.head(PEEK_ROWS))

    def peek(self, column: str) -> list[Any]:
        """The distinct values among a column's first filled cells."""
        if self.frame.implementation.is_pandas():
            values = self.frame.to_native()[column].iloc[:PEEK_ROWS].factorize()[1].tolist()
        else:
            values = self.first_rows([column])[column].drop_nulls().to_list()
        values = values or self.collect(self.frame.select(column).drop_nulls().head(PEEK_ROWS))[column].to_list()
        return list(dict.fromkeys(values))

    def distinct(self, column: str) -> list[Any]:
        """All of a column's distinct values but null."""
        return list(self.collect(self.frame.select(column).drop_nulls().unique())[column].to_list())

    def nested(self, columns: Sequence[str]) -> list[str]:
        """Those of the columns whose cells are lists or records, and not single values."""
        if self.untyped or not columns:
            return []
        if not (suspects := [name for name in dict.fromkeys(columns) if not _is_single(self.schema[name])]):
            return []
        first = self.collect(self.frame.head(20).select(suspects))
        return [name for name in first.columns if not all(isinstance(cell, Hashable) for cell in first[name].to_list())]

    def number(self, column: str, unknown: Sequence[str] = (), *, whole: bool = False) -> nw.Expr:
        """The column as floats, null where it is empty or holds one of the `unknown` values.

        With `whole`, it should hold whole numbers, which helps to tell what 1.000 means.
        """
        return read_numbers(self, column, unknown, whole=whole)

    def select(self, columns: Mapping[str, nw.Expr]) -> DataTable:
        with self.explaining():
            if len(columns) > MANY_COLUMNS and self.frame.implementation.is_duckdb():
                return self.from_batches(batch.select(**columns) for batch in self.batches(self.frame))
            return self.with_frame(self.frame.select(**columns))

    def collect(self, frame: Any) -> nw.DataFrame[Any]:
        with self.explaining():
            collected: nw.DataFrame[Any] = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
        return collected

    def count_by(self, columns: Sequence[str], keys: Mapping[str, nw.Expr], sums: Mapping[str, nw.Expr]) -> Batch:
        """For each combination of the columns' and keys' values: the sums, and its number of 'records'."""
        frame, by = self.frame.select(*columns, **keys, **sums) if keys or sums else self.frame, [*columns, *keys]
        if frame.implementation.is_pandas():
            native = frame.to_native()
            texts = [native[name] for name in by if len(native) >= BATCH_ROWS and native[name].dtype == "object"]
            # pandas' own group_by has a high fixed cost, and is slow on text that it holds as Python objects.
            if not texts or not all(isinstance(text.iloc[0], str) for text in texts):
                return Batch(frame).grouped(by, list(sums))
            uncopied = type(native)({name: native[name] for name in [*by, *sums]}, copy=False)
            frame = nw.from_native(duckdb.default_connection().cursor().from_df(uncopied))
        totals = {name: nw.col(name).sum() for name in sums}
        return Batch(self.collect(frame.group_by(by).agg(**totals, records=nw.len())))

    def batches(self, frame: Any) -> Iterator[nw.DataFrame[Any]]:
        """A query on this table, a part at a time and in the rows' order."""
        rows = _batch_rows(frame)
        if frame.implementation.is_duckdb():
            with self.explaining():
                yield from map(nw.from_native, _regrouped(frame.to_native().to_arrow_reader(rows), rows))
        else:
            whole = self.collect(frame)
            yield from (whole[start : start + rows] for start in range(0, len(whole), rows))

    def batches_of(self, columns: Sequence[str]) -> Iterator[nw.DataFrame[Any]]:
        """Some of the columns as they stand, a part at a time."""
        if len(columns) > MANY_COLUMNS and self.frame.implementation.is_duckdb():
            return (batch.select(columns) for batch in self.batches(self.frame))
        return self.batches(self.frame.select(columns))

    def from_batches(self, batches: Iterable[nw.DataFrame[Any]]) -> DataTable:
        """A table of the batches: in memory if this one is, and otherwise on disk."""
        if isinstance(self.frame, nw.DataFrame):
            return self.with_frame(nw.concat(list(batches)))
        import pyarrow.parquet as pq

        # The batches may come from a query that is still running, so they get an engine of their own.
        workspace, parts = Workspace(self.workspace), []
        for index, batch in enumerate(batches):
            parts.append(workspace.folder / f"{index}.parquet")
            pq.write_table(batch.to_arrow(), parts[-1])
        if not parts:
            raise InputError(f"{self.name} has no rows to audit, so there is nothing to compare.")
        relation = workspace.read_parquet(parts)
        return replace(self, frame=nw.from_native(relation), workspace=workspace)

    def first(self, column: str, wrong: nw.Expr) -> tuple[str, Any] | None:
        """For a message: where the first `wrong` cell of a source column is ('row 17'), and what it holds."""
        kept = self.kept
        cells = self.original.select(cell=nw.col(column), wrong=(wrong if kept is None else wrong & kept))
        if self.is_distributed:
            found = self.collect(cells.filter(nw.col("wrong")).head(1))
            return ("a row", found["cell"][0]) if len(found) else None
        seen = 0
        for batch in self.batches(cells):
            if len(positions := batch["wrong"].fill_null(False).cast(nw.Boolean).arg_true()):
                position = int(positions[0])
                return f"row {self.row_number(seen + position):,}", batch["cell"][position]
            seen += len(batch)
        return None

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Turn an engine's complaint about the data into a message that names the cell."""
        try:
            yield
        except InputError:
            raise
        except Exception as error:
            if "Query interrupted" in str(error):
                raise KeyboardInterrupt from None
            if line := re.search(r"CSV Error on Line: (\d+)", str(error)):
                raise InputError(_bad_line(self.name, int(line[1]), str(error))) from None
            if "CSV Parser state machine" in str(error):
                cause = "has a stray quote, or mixes kinds of line end"
                raise InputError(f"{self.name} {cause}. Open it and save it as CSV again.") from None
            explain_failure(self)
            raise


def _is_wide(frame: Any) -> bool:
    return bool(frame.implementation.is_duckdb()) and len(frame.columns) > MANY_COLUMNS


def _batch_rows(frame: Any) -> int:
    return max(min(BATCH_ROWS, BATCH_CELLS // max(len(frame.columns), 1)), 1)


def _regrouped(parts: Iterable[Any], rows: int) -> Iterator[Any]:
    """PyArrow tables of exactly that many rows, but for the last. DuckDB gives fewer at a time when they are wide."""
    import pyarrow as pa

    waiting = []
    for part in parts:
        waiting.append(part)
        while sum(map(len, waiting)) >= rows:
            joined = pa.Table.from_batches(waiting)
            yield joined.slice(0, rows).combine_chunks()
            waiting = joined.slice(rows).to_batches()
    if sum(map(len, waiting)):
        yield pa.Table.from_batches(waiting).combine_chunks()


def _is_single(dtype: Any) -> bool:
    return bool(dtype.is_numeric() or dtype.is_temporal() or dtype in (nw.String, nw.Boolean))


def _bad_line(name: str, line: int, message: str) -> str:
    if widths := re.search(r"Expected Number of Columns: (\d+) Found: (\d+)", message):
        more = "more" if int(widths[2]) > int(widths[1]) else "fewer"
        remedy = "Correct or remove the row, and put quotes around any cell that contains the separator."
        return f"row {line:,} of {name} has {more} cells than the header's {widths[1]}. {remedy}"
    if "unicode" in message.lower():
        return f"row {line:,} of {name} is not in the encoding of the rows above it. Save the file as UTF-8."
    return f"row {line:,} of {name} cannot be read as CSV. Look for a quote that is not closed."
