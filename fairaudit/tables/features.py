"""Columns of text with the types that models expect."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import narwhals as nw

from fairaudit import spelling
from fairaudit.tables.notation import CASTABLE, SPACES, NumberStyle, Written, parse
from fairaudit.tables.number_style import Unclear, style_of
from fairaudit.tables.numbers import BLANKS, clues_for, filled_text, in_style
from fairaudit.tables.table import DataTable

if TYPE_CHECKING:
    from fairaudit.tables.survey import Survey

# A column with this many different values, nearly all of them numbers, is numbers with mistakes among them.
MANY_VALUES = 20
NEARLY_ALL = 0.95
_WHOLE = re.compile(r"[+-]?[0-9]{1,18}")
_ZERO_PADDED = re.compile(r"0[0-9]+")
_LIKE_A_PHONE = re.compile(rf"\+?(?:[0-9][{SPACES}]?){{9,}}|[0-9]{{3}}(?:\.[0-9]{{3}}){{2,}}")


@dataclass(frozen=True, kw_only=True, eq=False)
class TextFeature:
    table: DataTable
    name: str
    found: Survey
    #: Whether it names groups, in which case NA and None stay names, as does 45%.
    is_group: bool

    def as_text(self, strip: bool, keep: Collection[str] = ()) -> nw.Expr:
        """A text file's cells. Those that pandas takes for missing are, unless they are among those to `keep`."""
        text = nw.col(self.name).str.strip_chars(BLANKS) if strip and self.is_padded else nw.col(self.name)
        blanks = self.found.blank_words & ({""} if self.is_group else spelling.BLANK_TO_PANDAS) - set(keep)
        return nw.when(~text.is_in(sorted(blanks))).then(text) if blanks else text

    def as_pandas_reads_it(self, strip: bool) -> nw.Expr:
        """What most users' models learned from. A frame's column stays as it is, and $1,200 or a ? leaves it text."""
        if not self.table.untyped:
            return nw.col(self.name)
        return self.as_text(strip) if self._odd_cell else self._plainly(strip)

    def as_it_is_meant(self, strip: bool) -> nw.Expr:
        """Numbers in any style are numbers, and a code such as 00501 is text."""
        if self.is_group or not self._is_numbers:
            return self._plainly(strip) if self.table.untyped else nw.col(self.name)
        if self.is_code:
            return filled_text(self.table, self.name) if self.table.untyped else nw.col(self.name)
        return self._numbers()

    def _plainly(self, strip: bool) -> nw.Expr:
        if self._is_truths:
            return filled_text(self.table, self.name).str.to_lowercase() == "true"
        if self._is_numbers and self._is_plain:
            # Where 1.250 could be either, pandas takes it for a decimal.
            return self._numbers() if self._style or self.found.words else self._in(NumberStyle())
        return self.as_text(strip)

    @property
    def number_left_as_text(self) -> str | None:
        """One of its cells, if pandas leaves as text what is meant as numbers."""
        if not self._is_numbers or self.is_code or (self.is_group and not self.table.untyped):
            return None
        if self.is_group or (self._is_plain and self.table.untyped):
            return self._odd_cell if self._is_plain else None
        cells = [number.text for number in self._written]
        return next((cell for cell in cells if not re.match(CASTABLE, cell)), self._odd_cell or cells[0])

    @property
    def is_padded(self) -> bool:
        """Whether it is text with spaces around some of its values."""
        return self.found.is_padded and bool(self.found.words or self._odd_cell)

    @property
    def blank_words(self) -> set[str]:
        return self.found.blank_words - {""}

    @property
    def is_changed_by_pandas(self) -> bool:
        """Whether pandas makes numbers or truth values of a text file's column."""
        return self.table.untyped and not self._odd_cell and (self._is_truths or self._is_numbers)

    @property
    def _is_truths(self) -> bool:
        return bool(self.found.filled) and self.found.truths == self.found.filled

    @cached_property
    def _odd_cell(self) -> str | None:
        """One that is neither a number, a truth value nor blank to pandas, which then leaves the column as text."""
        words = [] if self._is_truths else [cell for cell in self.found.examples if not parse(cell)]
        return min({*words, *self.found.blank_words} - spelling.BLANK_TO_PANDAS, default=None)

    @cached_property
    def _written(self) -> list[Written]:
        return [number for cell in sorted(self.found.examples) if (number := parse(cell))]

    @cached_property
    def _is_numbers(self) -> bool:
        filled, words = self.found.filled, self.found.words
        if not words:
            return bool(filled) or self.table.untyped
        return filled - words > NEARLY_ALL * filled and len(self.table.peek(self.name)) >= MANY_VALUES

    @cached_property
    def _style(self) -> NumberStyle | None:
        with suppress(Unclear):
            return style_of(self._written, clues_for(self.table, self.name))
        return None

    @cached_property
    def _is_plain(self) -> bool:
        """Whether it has no unit and no mark but the decimal one, or only looks so, as 1.083 for 1083 does."""
        return all(number.is_plain(".") for number in self._written) or bool(self._style and self._style.is_plain)

    @cached_property
    def is_code(self) -> bool:
        cells = self.found.examples
        if any(map(_ZERO_PADDED.fullmatch, cells)) and not any(number.mark for number in self._written):
            return True
        return all(map(_LIKE_A_PHONE.fullmatch, cells)) and not all(map(str.isdecimal, cells))

    def _numbers(self) -> nw.Expr:
        table, name, cells = self.table, self.name, sorted(self.found.examples)
        if table.is_distributed:
            return table.number(name)
        if (style := self._style) and style.is_plain and style.decimal == "." and len(self._written) == len(cells):
            return self._in(style)
        return self._in(in_style(table, name, cells, clues_for(table, name)))

    def _in(self, style: NumberStyle) -> nw.Expr:
        table, found = self.table, self.found
        sees_excluded_rows = table.kept is not None and isinstance(table.frame, nw.LazyFrame)
        is_ready = found.is_clean and table.untyped and not sees_excluded_rows
        text = nw.col(self.name) if is_ready else filled_text(table, self.name)
        if not found.filled or not all(map(_WHOLE.fullmatch, found.examples)):
            return style.floats(text)
        # Not every engine casts +1, and pandas' own integers cannot be empty.
        if any(cell.startswith("+") for cell in found.examples):
            text = text.str.replace_all("+", "", literal=True)
        return text.cast(nw.Float64 if table.frame.implementation.is_pandas() else nw.Int64)


def known_text(name: str, known: Collection[str], *, is_group: bool, strip: bool) -> nw.Expr:
    """A text file's column for a model that learned these values. It needs no survey, and a known cell no tidying."""
    column = nw.col(name)
    text = column.str.strip_chars(BLANKS) if strip else column
    blanks = sorted(({""} if is_group else spelling.BLANK_TO_PANDAS) - set(known))
    tidy = nw.when(~text.is_in(blanks)).then(text) if blanks else text
    return nw.when(column.is_in(sorted(known))).then(column).otherwise(tidy)


def text_features(table: DataTable, columns: Sequence[str], groups: Collection[str]) -> list[TextFeature]:
    """Those of the columns that hold text. A pandas category is left as one."""
    texts = [name for name in dict.fromkeys(columns) if table.schema[name] in (nw.String, nw.Object)]
    nested = set(table.nested(texts))
    if not (texts := [name for name in texts if name not in nested]):
        return []
    from fairaudit.tables.survey import survey

    return [
        TextFeature(table=table, name=name, found=found, is_group=name in groups)
        for name, found in survey(table, texts).items()
    ]
