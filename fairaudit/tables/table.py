"""A table of any size, in the engine that holds it."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import duckdb
import narwhals as nw

from fairaudit import spelling
from fairaudit.errors import InputError, did_you_mean

BATCH_ROWS = 200_000
PEEK_ROWS = 2_000
NUMBER = r"^[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?$"
NO_NUMBER = sorted({each for word in spelling.NO_VALUE for each in (word, word.upper())} | {"NaN", "None"})
_COMMA_NUMBER = re.compile(r"[+-]?\d*,\d+([eE][+-]?\d+)?")
_MADE_UP_NAME = re.compile(r"column \d+|Unnamed: \d+|.* \(\d\)")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


@dataclass
class Source:
    """What every table that is derived from one file or frame shares."""

    frame: Any
    name: str
    sha256: Callable[[], str] | None = None
    #: Whether it has no types of its own, as a CSV file has none.
    untyped: bool = False
    #: From a row's position to its number as the user's spreadsheet or editor shows it.
    row_number: Callable[[int], int] = lambda position: position + 1
    #: The rows that the user has not excluded.
    kept: nw.Expr | None = None
    #: Each column of text that is read as numbers, and its cleaned text.
    numbers: dict[str, nw.Expr] = field(default_factory=dict)
    #: Whatever must live as long as the table, such as a temporary folder.
    resources: list[object] = field(default_factory=list)


@dataclass(frozen=True)
class DataTable:
    """`frame` is a Narwhals frame. A text file's columns are all text, until a role says otherwise."""

    frame: Any
    source: Source

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def untyped(self) -> bool:
        return self.source.untyped

    @property
    def columns(self) -> list[str]:
        return list(self.frame.columns)

    @property
    def named_columns(self) -> list[str]:
        """Without the columns that have no name of their own, such as an index or a repeated column."""
        return [name for name in self.columns if not _MADE_UP_NAME.fullmatch(name)]

    @property
    def is_distributed(self) -> bool:
        return bool(self.frame.implementation.is_spark_like())

    def column(self, name: str, role: str) -> str:
        """The column that the user means by `name`."""
        if found := spelling.find(name, self.columns):
            return found
        raise InputError(f"{self.name} has no column '{name}' ({role}). {did_you_mean(name, self.columns)}")

    def peek(self, column: str) -> list[Any]:
        """The distinct values among a column's first filled cells."""
        values = self.collect(self.frame.head(PEEK_ROWS).select(column).drop_nulls())[column].to_list()
        if not values:
            values = self.collect(self.frame.select(column).drop_nulls().head(PEEK_ROWS))[column].to_list()
        return list(dict.fromkeys(values))

    def dtype(self, column: str) -> Any:
        return self.frame.head(PEEK_ROWS).select(column).collect_schema()[column]

    def nested(self, columns: Sequence[str]) -> list[str]:
        """Those of the columns whose cells are lists or records, and not single values."""
        if self.untyped or not columns:
            return []
        first = self.collect(self.frame.head(20).select(list(dict.fromkeys(columns))))
        return [name for name in first.columns if not all(isinstance(cell, Hashable) for cell in first[name].to_list())]

    def number(self, column: str, unknown: Sequence[str] = ()) -> nw.Expr:
        """The column as floats, null where it is empty or holds one of the `unknown` values."""
        dtype = self.dtype(column)
        if dtype.is_numeric() or dtype == nw.Boolean:
            values = nw.col(column).cast(nw.Float64).fill_nan(None)
        else:
            text = stripped(column)
            empty = nw.col(column).is_null() | text.is_in(NO_NUMBER)
            if unknown:
                empty |= text.str.to_lowercase().is_in([spelling.key(value) for value in unknown])
            if self.source.kept is not None:
                # An engine may convert a cell before it applies the filter that excludes its row.
                empty |= ~self.source.kept
            if _has_decimal_commas(self.peek(column)):
                # A full stop would then mark thousands. Doubling it makes the cell an error, not a decimal.
                text = text.str.replace_all(".", "..", literal=True).str.replace(",", ".", literal=True)
            text = self.source.numbers[column] = nw.when(~empty).then(text)
            values = text.cast(nw.Float64).fill_nan(None)
        codes = [code for value in unknown if (code := spelling.number(value)) is not None]
        return nw.when(~values.is_in(codes)).then(values) if codes else values

    def select(self, columns: Mapping[str, nw.Expr]) -> DataTable:
        with self.explaining():
            return replace(self, frame=self.frame.select(**columns))

    def collect(self, frame: Any) -> nw.DataFrame[Any]:
        with self.explaining():
            collected: nw.DataFrame[Any] = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
        return collected

    def batches(self, frame: Any) -> Iterator[nw.DataFrame[Any]]:
        """A query on this table, a part at a time and in the rows' order."""
        if frame.implementation.is_duckdb():
            import pyarrow as pa

            with self.explaining():
                for batch in frame.to_native().to_arrow_reader(BATCH_ROWS):
                    yield nw.from_native(pa.Table.from_batches([batch]))
        else:
            whole = self.collect(frame)
            yield from (whole[start : start + BATCH_ROWS] for start in range(0, len(whole), BATCH_ROWS))

    def first(self, column: str, wrong: nw.Expr) -> tuple[str, Any] | None:
        """For a message: where the first `wrong` cell of a source column is ('row 17'), and what it holds."""
        kept = self.source.kept
        cells = self.source.frame.select(cell=nw.col(column), wrong=(wrong if kept is None else wrong & kept))
        if self.is_distributed:
            found = self.collect(cells.filter(nw.col("wrong")).head(1))
            return ("a row", found["cell"][0]) if len(found) else None
        seen = 0
        for batch in self.batches(cells):
            if len(positions := batch["wrong"].fill_null(False).cast(nw.Boolean).arg_true()):
                position = int(positions[0])
                return f"row {self.source.row_number(seen + position):,}", batch["cell"][position]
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
                raise InputError(
                    f"{self.name} has a stray quote, or mixes kinds of line end. Open it and save it as CSV again."
                ) from None
            while self.source.numbers:
                column, text = self.source.numbers.popitem()
                if found := self.first(column, ~text.str.contains(NUMBER) & ~text.is_null()):
                    raise InputError(
                        f"column '{column}' should hold numbers, but {found[0]} has '{found[1]}'. Write it as a "
                        "plain number with no unit or thousands separator, empty the cell to leave it out, or "
                        "remove the row if it holds units or notes."
                    ) from None
            raise


def for_grouping(frame: Any) -> Any:
    """pandas groups text that it holds as Python objects slowly. DuckDB reads such a frame in place, on every core."""
    if not frame.implementation.is_pandas() or len(frame) < BATCH_ROWS:
        return frame
    native = frame.to_native()
    objects = [name for name, dtype in native.dtypes.items() if dtype == "object"]
    if not objects or not all(isinstance(native[name].iloc[0], str) for name in objects):
        return frame
    return nw.from_native(duckdb.default_connection().cursor().from_df(native))


def stripped(column: str) -> nw.Expr:
    return nw.col(column).cast(nw.String).str.strip_chars(" \t\u00a0")


def _has_decimal_commas(values: list[Any]) -> bool:
    """Whether some value can only be read so: 0,5 can, but 1,500 might be fifteen hundred."""
    texts = [str(value).strip() for value in values]
    commas = sum(bool(_COMMA_NUMBER.fullmatch(text) and not _THOUSANDS.fullmatch(text)) for text in texts)
    return commas > sum("." in text for text in texts)


def _bad_line(name: str, line: int, message: str) -> str:
    if widths := re.search(r"Expected Number of Columns: (\d+) Found: (\d+)", message):
        more = "more" if int(widths[2]) > int(widths[1]) else "fewer"
        return (
            f"row {line:,} of {name} has {more} cells than the header's {widths[1]}. Correct or remove the row, "
            "and put quotes around any cell that contains the separator."
        )
    if "unicode" in message.lower():
        return f"row {line:,} of {name} is not in the encoding of the rows above it. Save the file as UTF-8."
    return f"row {line:,} of {name} cannot be read as CSV. Look for a quote that is not closed."
