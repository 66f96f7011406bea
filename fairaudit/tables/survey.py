"""What each text feature holds, found for all of them in one pass."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import narwhals as nw
import pyarrow as pa
import pyarrow.compute as pc

from fairaudit import spelling
from fairaudit.tables.notation import NUMBER_LIKE, parse
from fairaudit.tables.numbers import BLANKS, NO_NUMBER, holds_objects, raw_text, shapes
from fairaudit.tables.table import DataTable

#: Up to this many different cells are looked at one by one.
FEW_VALUES = 30
_THREE_DECIMALS = r"\.[0-9]{3}$"


@dataclass(kw_only=True)
class Survey:
    """Of one column. An empty cell, or one such as NA, is not counted."""

    filled: int = 0
    #: The cells that are no number in any style, and of those the ones that say true or false.
    words: int = 0
    truths: int = 0
    #: Cells that stand for all the numbers, and a few of the words.
    examples: set[str] = field(default_factory=set)
    #: Whether no cell has spaces around it or a word such as NA.
    is_clean: bool = True
    is_padded: bool = False
    #: The words for no value that it has, such as NA and ?.
    blank_words: set[str] = field(default_factory=set)

    def add(self, cells: Any) -> None:
        cells = cells.drop_null() if cells.null_count else cells
        if self._add_plain(cells):
            return
        tidy = pc.utf8_trim(cells, BLANKS)
        self.is_padded |= not tidy.equals(cells)
        is_blank = pc.is_in(tidy, pa.array(NO_NUMBER, cells.type))
        self.blank_words.update(tidy.filter(is_blank).unique().to_pylist())
        tidy = tidy.filter(pc.invert(is_blank))
        is_same = tidy.equals(cells)
        self.is_clean &= is_same
        if is_same or not self._add_plain(tidy):
            self._add_any(tidy)

    def _add_plain(self, cells: Any) -> bool:
        """Most columns are plain numbers, which a cast shows many times sooner than a pattern does."""
        try:
            found = _plain_examples(cells) if len(cells) else []
        except pa.ArrowInvalid:
            return False
        if found is not None:
            self.filled += len(cells)
            self.examples.update(found)
        return found is not None

    def _add_any(self, cells: Any) -> None:
        values, counts = pc.value_counts(cells).flatten()
        self.filled += len(cells)
        is_blank = pc.is_in(values, pa.array(sorted(spelling.BLANK_TO_PANDAS), values.type))
        self.blank_words.update(values.filter(is_blank).to_pylist())
        if len(values) <= FEW_VALUES:
            kinds = [(value, value, count) for value, count in zip(values.to_pylist(), counts.to_pylist(), strict=True)]
        else:
            distinct = pa.table({"text": values, "cells": counts})
            is_like = pc.match_substring_regex(values, NUMBER_LIKE)
            shaped = shapes(nw.from_native(distinct.filter(is_like))).select("low", "high", "cells")
            kinds, rest = shaped.rows(), distinct.filter(pc.invert(is_like))
            self.words += pc.sum(rest["cells"]).as_py() or 0
            self.examples.update(rest["text"].slice(0, 1).to_pylist())
        for low, high, count in kinds:
            self.words += count * (not parse(low) and not parse(high))
            self.truths += count * (low.lower() in ("true", "false"))
            self.examples.update((low, high))


def _plain_examples(cells: Any) -> list[str] | None:
    """Cells that stand for all, if the first ones are of a common plain kind. A cast fails if a later one is not."""
    first = cells.slice(0, FEW_VALUES).to_pylist()
    if all(cell[-4:-3] == "." for cell in first) and pc.all(pc.match_substring_regex(cells, _THREE_DECIMALS)).as_py():
        # Only the smallest or the largest, such as 0.125 or 1234.500, can prove that these are decimals.
        sizes = abs(cells.cast(pa.float64()).to_numpy())
        return [cells[int(position)].as_py() for position in (sizes.argmin(), sizes.argmax())]
    if proof := next(filter(_proves_point, first), None):
        return None if pc.any(pc.is_nan(cells.cast(pa.float64()))).as_py() else [proof]
    if all(cell.removeprefix("-").isdecimal() for cell in first):
        numbers = cells.cast(pa.int64())
        if numbers.cast(cells.type).equals(cells):
            return [str(end) for end in pc.min_max(numbers).as_py().values()]
    return None


def _proves_point(cell: str) -> bool:
    number = parse(cell) if "." in cell else None
    return number is not None and number.decimal == "."


def survey(table: DataTable, columns: Sequence[str]) -> dict[str, Survey]:
    """On Spark it sees the first rows alone, since the rest must stay in the cluster."""
    found = {column: Survey() for column in columns}
    seen = table.with_frame(table.first_rows(columns)) if table.is_distributed else table
    objects = {column: raw_text(seen, column) for column in columns if holds_objects(seen, column)}
    for batch in seen.batches_of(columns):
        for column, cells in zip(columns, batch.with_columns(**objects).to_arrow().columns, strict=False):
            found[column].add(cells if cells.type in (pa.string(), pa.large_string()) else cells.cast(pa.string()))
    return found
