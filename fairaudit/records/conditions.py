"""What --where and --exclude ask of a row. The text is parsed here, and none of it reaches a query as SQL."""

import operator
import re
from calendar import monthrange
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal

from fairaudit import spelling
from fairaudit.assignments import Assignment
from fairaudit.errors import InputError, did_you_mean
from fairaudit.tables.dates import holds_dates, typed_date
from fairaudit.tables.numbers import as_number
from fairaudit.tables.table import DataTable

_OPERATOR = re.compile(r"<=|>=|!=|<>|==|[=<>≤≥≠]|\s(?:not\s+)?in\s", re.IGNORECASE)
_MEANINGS = {"==": "=", "in": "=", "<>": "!=", "≠": "!=", "not in": "!=", "≤": "<=", "≥": ">="}
_ORDERS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_LISTED = re.compile(r"""\s*("[^"]*"|'[^']*'|[^,]+)\s*(?:,|$)""")
#: A column of numbers with more values than this among its first rows is compared in the engine, even for equality.
FEW_VALUES = 200


@dataclass(frozen=True, kw_only=True)
class Condition:
    """A row is kept if its cell is in this relation to the value or, for = and !=, to any of several."""

    flag: str
    column: str
    relation: str
    values: Sequence[str]
    kind: Literal["text", "number", "date"] = "text"
    #: Why the other rows are left out, as the report says it.
    reason: str

    @property
    def keeps_blanks(self) -> bool:
        return (self.relation == "!=") != (not all(map(spelling.key, self.values)))

    def names(self, cell: object) -> str | None:
        """The one of its values that a cell of text is."""
        return next((value for value in self.values if _are_equal(cell, value)), None)

    def holds(self, subject: Any) -> Any:
        """For a date, or for an expression of numbers. A month or a year stands for all of its days."""
        spans = [_period(value) if self.kind == "date" else (as_number(value),) * 2 for value in self.values]
        if self.relation in _ORDERS:
            ((first, last),) = spans
            return _ORDERS[self.relation](subject, last if self.relation in ("<=", ">") else first)
        found, *others = [(subject >= first) & (subject <= last) for first, last in spans]
        for other in others:
            found = found | other
        return found == (self.relation == "=")


def exclusion(text: str, table: DataTable) -> Condition:
    column, value = Assignment.require("--exclude", text, table.columns, f"a column of {table.name}")
    reason = f"Excluded, with {column} “{value}”"
    return Condition(flag="--exclude", column=column, relation="!=", values=[value], reason=reason)


def where(text: str, table: DataTable, recoded: Callable[[str, Any], Any]) -> Condition:
    """`recoded` gives a column's value as it will be once it is recoded."""
    column, written, rest = _split(text, table)
    relation = _MEANINGS.get(written, written)
    values = (
        [_unquoted(item) for item in _LISTED.findall(rest.strip(" ()[]"))] if "in" in written else [_unquoted(rest)]
    )
    if not values or (relation in _ORDERS and not values[0]):
        raise InputError(f"--where '{text}' has no value to compare with. Write it as: --where \"age >= 18\"")
    first = [recoded(column, value) for value in table.peek(column)]
    if not first and relation in _ORDERS:
        raise InputError(f"no row of {table.name} has a value in '{column}', so --where would leave none to audit.")
    are_numbers = all(as_number(value) is not None for value in values)
    is_compact = are_numbers and all(as_number(value) is not None for value in first[:50])
    kind: Literal["text", "number", "date"] = "text"
    if holds_dates(first) and all(values) and not (is_compact and len(values[0]) == 8):
        kind = "date"
    elif relation in _ORDERS and not are_numbers:
        hint = "Write a number with no thousands separator, or a date as 2026-03-31"
        raise InputError(f"in --where '{text}', {written} compares numbers or a column of dates. {hint}.")
    elif relation in _ORDERS or (is_compact and len(first) > FEW_VALUES and all(len(value) < 16 for value in values)):
        kind = "number"
    reason = f"Did not meet {column} {written} {rest.strip()}"
    return Condition(flag="--where", column=column, relation=relation, values=values, kind=kind, reason=reason)


def columns_in(text: str) -> list[str]:
    """Whatever may be the name of the column in a --where or an --exclude."""
    return [_unquoted(text[: found.start()]) for found in _OPERATOR.finditer(text)]


def _split(text: str, table: DataTable) -> tuple[str, str, str]:
    """A column's own name may have an operator in it, so the longest name wins."""
    if not (ways := list(zip(columns_in(text), _OPERATOR.finditer(text), strict=True))):
        raise InputError(f"--where takes COL OP VALUE, with one of = != < <= > >= in, and got '{text}'.")
    for name, found in reversed(ways):
        if column := spelling.find(name, table.columns):
            rest = text[found.end() :]
            if any(spelling.find(other, table.columns) for other in _joined_columns(rest)):
                raise InputError(
                    f"--where takes one condition, and got '{text}'. Repeat --where for each that must hold, or list "
                    'the values of one column: --where "job in Clerk, Driver"'
                )
            return column, " ".join(found[0].lower().split()), rest
    name = ways[0][0]
    raise InputError(
        f"in --where '{text}', '{name}' is not a column of {table.name}. {did_you_mean(name, table.columns)}"
    )


def _joined_columns(rest: str) -> list[str]:
    return [name for part in re.split(r"(?i)\s(?:and|or|&+|\|+)\s", rest)[1:] for name in columns_in(part)]


def _unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'`" else text


def _are_equal(cell: object, value: str) -> bool:
    """By their spelling, or as numbers. A code such as 007 is no number."""
    if spelling.key(cell) == spelling.key(value):
        return True
    is_code = any(re.match(r"0\d|\d{16}", spelling.tidy(text)) for text in (cell, value))
    return not is_code and (number := as_number(value)) is not None and as_number(cell) == number


def _period(text: str) -> tuple[date, date]:
    if found := re.fullmatch(r"([12]\d{3})(?:-(0?[1-9]|1[0-2]))?", text):
        year, first, last = int(found[1]), int(found[2] or 1), int(found[2] or 12)
        return date(year, first, 1), date(year, last, monthrange(year, last)[1])
    if ":" in text:
        raise InputError(f"--where compares whole days, and '{text}' has a time. Leave the time out.")
    return (typed_date(text, "--where"),) * 2
