"""Text to numbers, for every role and for features.

A column whose first rows are plain is cast as it is read, and the cast fails on a cell that those rows do not account
for. Any other column is surveyed first: one pass finds examples of every shape of cell, and they decide the style.
"""

from __future__ import annotations

import math
import re
import shlex
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import narwhals as nw

from fairaudit import spelling
from fairaudit.errors import InputError
from fairaudit.tables.notation import CASTABLE, NumberStyle, Written, parse
from fairaudit.tables.number_style import Clues, Unclear, style_of

if TYPE_CHECKING:
    from fairaudit.tables.table import DataTable

BLANKS = " \t\u00a0"
NO_NUMBER = sorted({*spelling.NO_VALUE, *map(str.upper, spelling.NO_VALUE), "NaN", "None", "-nan", "-NaN"})
#: Numbers come in far fewer shapes than this, so a column with more has a word among them.
MOST_SHAPES = 20_000
#: The cells that are read to learn how the other columns write decimals.
CLUE_CELLS = 20_000
_DECIMAL = r"^-?[0-9]+\.[0-9]+$"


class ReadAgain(InputError):
    """A late cell is written unlike the first rows. The same work will now survey its column, and may succeed."""


@dataclass(frozen=True)
class NumberLog:
    """What has been read as numbers, by column. A table shares it with those that are derived from it."""

    styles: dict[str, NumberStyle] = field(default_factory=dict)
    #: The text that is cast on the strength of the first rows alone: where to look when an engine fails.
    unchecked: dict[str, nw.Expr] = field(default_factory=dict)
    #: The columns whose first rows proved misleading.
    to_survey: set[str] = field(default_factory=set)


def as_number(value: object, *, guess: bool = False) -> float | None:
    """One value, such as 1,500.5, 45% or $800. None if it is no number, or if it could be two, as 1,500 could.

    With `guess`, such a value is read as a decimal.
    """
    if (number := parse(cell_text(value) or "")) is None:
        return None
    try:
        result = number.value(style_of([number], Clues()).decimal)
    except Unclear:
        return number.value(number.mark) if guess else None
    return None if math.isnan(result) else result


def read_numbers(table: DataTable, column: str, unknown: Sequence[str] = (), *, whole: bool = False) -> nw.Expr:
    """The column as floats, null where it is empty or holds one of the `unknown` values."""
    dtype = table.schema[column]
    if dtype.is_numeric() or dtype == nw.Boolean or _holds_only_numbers(table, column):
        values = nw.col(column).cast(nw.Float64).fill_nan(None)
    else:
        values = _from_text(table, column, unknown, whole).fill_nan(None)
    codes = [code for value in unknown if (code := spelling.number(value)) is not None]
    return nw.when(~values.is_in(codes)).then(values) if codes else values


def _from_text(table: DataTable, column: str, unknown: Sequence[str], whole: bool) -> nw.Expr:
    text, log, clues = filled_text(table, column, unknown), table.numbers, clues_for(table, column, whole)
    skipped = {spelling.key(value) for value in unknown}
    cells = [cell for cell in map(cell_text, table.peek(column)) if cell and cell.lower() not in skipped]
    first = [parse(cell) for cell in cells if cell not in NO_NUMBER]
    # Without ANSI mode, Spark casts a word to null and does not fail.
    if all(first) and not table.is_distributed and column not in log.to_survey:
        numbers = [number for number in first if number]
        with suppress(Unclear):
            if (style := style_of(numbers, clues)).is_plain:
                text = text if unknown else _trimmed_sparingly(table, column, text)
                log.styles[column], log.unchecked[column] = style, _guarded(table, column, text, style, numbers)
                return log.unchecked[column].cast(nw.Float64)
    found = examples(table.collect(shapes(table.frame.select(text=text)).head(MOST_SHAPES)))
    words_first = [cell for cell in cells if cell not in NO_NUMBER and not parse(cell)]
    return in_style(table, column, [*words_first, *found], clues).floats(text)


def _trimmed_sparingly(table: DataTable, column: str, text: nw.Expr) -> nw.Expr:
    """DuckDB trims slowly, and its cast passes over spaces. So a cell that starts as a number does is left as it is."""
    if not table.frame.implementation.is_duckdb():
        return text
    raw = raw_text(table, column)
    starts_as_number = (raw >= "-") & (raw < ":")
    return nw.when(starts_as_number if table.kept is None else starts_as_number & table.kept).then(raw).otherwise(text)


def _guarded(table: DataTable, column: str, text: nw.Expr, style: NumberStyle, first: Sequence[Written]) -> nw.Expr:
    """The text to cast, spoilt wherever a cell would cast well and yet put the style in doubt."""
    raw = raw_text(table, column)
    if style.decimal == ",":
        text = style.with_point(text.str.replace_all(".", "..", literal=True))
    if any(number.decimal for number in first):
        return text
    if any(number.mark for number in first):
        # After 2.375 and 1.250 alone, a cell such as 688 suggests that they were thousands.
        doubtful = ~raw.str.contains(style.decimal, literal=True)
    else:
        doubtful = raw.str.contains(".", literal=True) & raw.str.contains(r"[0-9]\.[0-9]{3}(?:[^0-9]|$)")
    return nw.when(doubtful.fill_null(False)).then(nw.concat_str(text, nw.lit("?"))).otherwise(text)


def explain_failure(table: DataTable) -> None:
    """After an engine's error: raise one that names the cell, if a cast is to blame."""
    while table.numbers.unchecked:
        column, text = table.numbers.unchecked.popitem()
        if found := table.first(column, ~text.str.contains(CASTABLE) & ~text.is_null()):
            place, cell = found
            if not parse(cell_text(cell) or ""):
                raise _word(column, place, cell) from None
            table.numbers.to_survey.add(column)
            raise ReadAgain(
                f"in column '{column}', {place} has '{cell}', which is not written as the first rows are. Write the "
                "whole column in one style, or move that row to the top."
            ) from None


def in_style(table: DataTable, column: str, cells: Sequence[str], clues: Clues) -> NumberStyle:
    """The style of a column that has these examples of all its cells, or else a refusal."""
    numbers = [number for cell in cells if (number := parse(cell))]
    words = [cell for cell in cells if not parse(cell)]
    try:
        style = None if words else style_of(numbers, clues)
    except Unclear as unclear:
        raise _unclear(table, column, unclear) from None
    if style and not style.is_plain:
        # Only a cast reads inf.
        words = [number.text for number in numbers if not re.search("[0-9]", number.digits)]
    if words or not style:
        raise _word(column, *_locate(table, column, words[0]))
    table.numbers.styles[column] = style
    return style


def shapes(frame: Any) -> Any:
    """For each shape of the column 'text', such as $9,999.99: its number of 'cells', and the first and last in order.

    Those two stand for all the rest, since they show any leading zero and the largest value.
    """
    text = nw.col("text")
    cells = nw.col("cells").sum() if "cells" in frame.columns else nw.len()
    shaped = frame.filter(~text.is_null()).with_columns(shape=text.str.replace_all("[0-9]", "9"))
    return shaped.group_by("shape").agg(cells=cells, low=text.min(), high=text.max())


def examples(shaped: nw.DataFrame[Any]) -> list[str]:
    return sorted({*shaped["low"].to_list(), *shaped["high"].to_list()})


def clues_for(table: DataTable, column: str, whole: bool = False) -> Clues:
    def other_decimals() -> set[str]:
        return {mark for other, mark in table.decimal_marks.items() if other != column}

    return Clues(separator=table.separator, whole=whole, other_decimals=other_decimals)


def decimal_marks(table: DataTable) -> dict[str, str]:
    """For each column of text whose first rows are numbers that prove one decimal mark, that mark."""
    texts = [name for name, dtype in table.schema.items() if dtype in (nw.String, nw.Object)]
    first, found = table.first_rows(texts).head(max(CLUE_CELLS // max(len(texts), 1), 10)), {}
    for name in texts:
        cells = dict.fromkeys(map(cell_text, first[name].to_list()))
        if len(marks := _proved(cell for cell in cells if cell and cell not in NO_NUMBER)) == 1:
            found[name] = marks.pop()
    return found


def _proved(cells: Iterable[str]) -> set[str]:
    marks = set()
    for cell in cells:
        # A date or a code, such as 01.02, says nothing about numbers.
        if not (number := parse(cell)) or re.match("0[0-9]", cell):
            return set()
        marks |= {number.decimal} if number.decimal else set()
    return marks


def raw_text(table: DataTable, column: str) -> nw.Expr:
    """The column as `cell_text` gives each cell, but with any spaces around it."""
    text = nw.col(column).cast(nw.String)
    if not holds_objects(table, column):
        return text
    is_decimal = (text.str.contains(_DECIMAL) & (nw.col(column) != text.cast(nw.Object))).fill_null(False)
    places = text.str.replace_all(r"^.*\.", "").str.len_chars().fill_null(0).cast(nw.Int64).cast(nw.String)
    unmarked = nw.concat_str(text.str.replace_all(".", "", literal=True), places, separator="e-")
    return nw.when(is_decimal).then(unmarked).otherwise(text)


def filled_text(table: DataTable, column: str, unknown: Sequence[str] = ()) -> nw.Expr:
    """The cells without the spaces around them, and null where there is no value."""
    text = raw_text(table, column).str.strip_chars(BLANKS)
    empty = nw.col(column).is_null() | text.is_in(NO_NUMBER)
    if unknown:
        empty |= text.str.to_lowercase().is_in([spelling.key(value) for value in unknown])
    if table.kept is not None:
        # An engine may convert a cell before it applies the filter that excludes its row.
        empty |= ~table.kept
    return nw.when(~empty).then(text)


def cell_text(cell: object) -> str | None:
    """A Python number is written with no mark, as 1125e-3, so that no style of the text beside it can misread it."""
    if isinstance(cell, str):
        return cell.strip(BLANKS)
    if not re.match(_DECIMAL, str(cell)):
        return spelling.tidy(cell) or None
    units, places = str(cell).split(".")
    return f"{units}{places}e-{len(places)}"


def holds_objects(table: DataTable, column: str) -> bool:
    """Whether it is a pandas column with Python objects other than text, however far down."""
    return _python_kind(table, column) not in (None, "string", "empty")


def _holds_only_numbers(table: DataTable, column: str) -> bool:
    return _python_kind(table, column, skipna=False) in ("integer", "floating", "mixed-integer-float", "decimal")


def _python_kind(table: DataTable, column: str, skipna: bool = True) -> str | None:
    if not table.frame.implementation.is_pandas() or (cells := table.frame.to_native()[column]).dtype != object:
        return None
    return str(nw.get_native_namespace(table.frame).api.types.infer_dtype(cells, skipna=skipna))


def _locate(table: DataTable, column: str, text: str) -> tuple[str, Any]:
    is_it = raw_text(table, column).str.strip_chars(BLANKS) == text
    return (table.first(column, is_it) if column in table.original.columns else None) or ("a row", text)


def _word(column: str, place: str, cell: object) -> InputError:
    return InputError(
        f"column '{column}' should hold numbers, but {place} has '{cell}'. Correct or empty the cell, remove the row "
        f"if it holds units or notes, or leave out all such rows with --exclude {shlex.quote(f'{column}={cell}')}"
    )


def _unclear(table: DataTable, column: str, unclear: Unclear) -> InputError:
    places = ["{} has '{}'".format(*_locate(table, column, number.text)) for number in unclear.numbers]
    if unclear.mixes:
        readings = [f"{place} ({_readings(number)})" for place, number in zip(places, unclear.numbers, strict=True)]
        return InputError(
            f"column '{column}' mixes {unclear.mixes}: {' and '.join(readings)}. Write the whole column in one style "
            "and one unit."
        )
    return InputError(
        f"in column '{column}', {places[0]}, which could be {_readings(unclear.numbers[0])}, and the other cells do "
        "not settle it. Write the column without thousands separators, or with more or fewer than three decimals."
    )


def _readings(number: Written) -> str:
    values = sorted({number.value(marks.decimal) for marks in number.fits}, key=abs)
    currency = f" in {number.unit}" if number.unit not in ("", "%") else ""
    return " or ".join(map(spelling.tidy, values)) + currency
