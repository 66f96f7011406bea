"""Dates as people type them. The column as a whole says whether the day or the month comes first."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date
from typing import Any, NamedTuple

import narwhals as nw

from fairaudit import spelling
from fairaudit.errors import InputError
from fairaudit.tables.table import DataTable

#: The start of each month's name in English, German, French, Spanish, Italian and Dutch.
_MONTHS = [
    "jan|ene|gen",
    "feb|f[eé]v",
    "m[aä]r|mrz|maa|mrt",
    "apr|avr|abr",
    "ma[yig]|mei",
    "jun|juin|giu",
    "jul|juil|lug",
    "aug|ao[uû]|ago",
    "se[pt]",
    "o[ckt]t",
    "nov",
    "d[eé][cz]|dic",
]
_TIME = r"[ T,]+\d{1,2}:\d\d.*$"
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+")
_FILLERS = frozenset(["st", "nd", "rd", "th", "er", "of", "de"])


class Readings(NamedTuple):
    """What some text is if the day comes first, and if the month does. For 2026-03-04 the two are one."""

    day_first: date | None
    month_first: date | None


def readings(value: object, latest: date) -> Readings:
    """A year of two digits is the last such year in which the date is not after `latest`."""
    text = _WEEKDAY.sub("", re.sub(_TIME, "", spelling.tidy(value)).casefold())
    if compact := re.fullmatch(r"([12]\d{3})(\d\d)(\d\d)", text):
        text = "-".join(compact.groups())
    parts = [part for part in re.findall(r"\d+|[^\W\d_]+", text) if part not in _FILLERS]
    numbers, names = [part for part in parts if part.isdecimal()], [part for part in parts if not part.isdecimal()]
    if len(parts) != 3 or len(names) > 1 or not re.fullmatch(r"[\w ./,'-]+", text):
        return Readings(None, None)
    if names:
        month = next((index + 1 for index, start in enumerate(_MONTHS) if re.match(start, names[0])), 0)
        day, year = numbers[::-1] if len(numbers[0]) == 4 else numbers
        return Readings(*[_date(year, month, int(day), latest)] * 2)
    if len(numbers[0]) == 4:
        return Readings(*[_date(numbers[0], int(numbers[1]), int(numbers[2]), latest)] * 2)
    first, second, year = int(numbers[0]), int(numbers[1]), numbers[2]
    return Readings(_date(year, second, first, latest), _date(year, first, second, latest))


def _date(year: str, month: int, day: int, latest: date) -> date | None:
    number = int(year)
    if len(year) == 2:
        number += latest.year // 100 * 100
        number -= 100 * ((number, month, day) > latest.timetuple()[:3])
    with suppress(ValueError, OverflowError):
        return date(number, month, day) if len(year) in (2, 4) else None
    return None


def soon() -> date:
    """The latest that a date with a year of two digits is taken to be, unless it is a birth."""
    return date(date.today().year + 10, 12, 31)


def typed_date(text: str, flag: str) -> date:
    """One date that the user gave."""
    found = {day for day in readings(text, soon()) if day}
    if len(found) != 1:
        fault = f"could be {' or '.join(map(in_words, sorted(found)))}" if found else "is not a date"
        raise InputError(f"in {flag}, '{text}' {fault}. Write it with the year first, as in 2026-03-31.")
    return found.pop()


def in_words(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def holds_dates(values: Iterable[object]) -> bool:
    """Whether most of a column's first values are dates."""
    texts = [text for text in map(spelling.tidy, values) if text][:50]
    return sum(any(readings(text, soon())) for text in texts) > len(texts) / 2


def day_of(table: DataTable, column: str) -> nw.Expr:
    """The column as text with no time of day, so that it has few distinct values. A time zone changes no date."""
    if getattr(table.schema[column], "time_zone", None) and table.frame.implementation.is_duckdb():
        # Such a column has no zone of its own, and DuckDB would write it in this machine's.
        table.workspace.engine.execute("SET TimeZone = 'UTC'")
    text = nw.col(column).cast(nw.String)
    return text.str.replace_all(_TIME, "") if any(":" in str(value) for value in table.peek(column)) else text


def time_of(column: str) -> nw.Expr:
    """The column's time of day as text, which `seconds` reads."""
    text = nw.col(column).cast(nw.String)
    clock = text.str.replace_all(r"^[^:]*[ T]", "").str.replace_all(r"[.,]\d+|Z$| ?[+-]\d\d(:?\d\d)?$", "")
    return nw.when(text.str.contains(":", literal=True)).then(clock)


def seconds(text: str | None) -> float:
    """Since midnight, or 0 where there is no time."""
    if not (found := re.match(r"(\d{1,2}):(\d\d)(?::(\d\d))? ?([ap])?", spelling.key(text))):
        return 0.0
    hour = int(found[1]) % 12 + 12 * (found[4] == "p") if found[4] else int(found[1])
    return float(3600 * hour + 60 * int(found[2]) + int(found[3] or 0))


def read_dates(
    table: DataTable, column: str, values: Iterable[Any], is_blank: Callable[[Any], bool], latest: date
) -> dict[Any, date]:
    """The date of each of a column's distinct `values` that is not blank."""
    found = {value: readings(value, latest) for value in values if not is_blank(value)}

    def place(value: Any) -> str:
        where, cell = table.first(column, day_of(table, column) == value) or ("a row", value)
        return f"{where} has '{cell}'"

    for value in (value for value, ways in found.items() if not any(ways)):
        is_serial = re.fullmatch(r"\d{5}(\.\d+)?", spelling.tidy(value))
        remedy = "Format the column as dates in the spreadsheet" if is_serial else "Correct or empty it"
        raise InputError(
            f"column '{column}' should hold dates, but {place(value)}. {remedy}, or replace it under [recode]."
        )
    day_first = min((value for value, ways in found.items() if not ways.month_first), key=str, default=None)
    month_first = min((value for value, ways in found.items() if not ways.day_first), key=str, default=None)
    if day_first and month_first:
        raise InputError(
            f"column '{column}' puts the day first in some rows and the month in others: {place(day_first)}, and "
            f"{place(month_first)}. Write all its dates in one way."
        )
    for value, (one, other) in found.items():
        if one and other and one != other and not (day_first or month_first):
            raise InputError(
                f"in column '{column}', {place(value)}, which could be {in_words(one)} or {in_words(other)}, and no "
                "other row settles it. Export the dates with the year first, or give each so under [recode]."
            )
    return {value: day for value, ways in found.items() if (day := ways.month_first if month_first else ways.day_first)}
