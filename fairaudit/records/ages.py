"""Dates of birth as ages."""

import shlex
from dataclasses import replace
from datetime import date

import narwhals as nw

from fairaudit import spelling
from fairaudit.assignments import Assignment, split_bands
from fairaudit.config import Config
from fairaudit.errors import InputError
from fairaudit.records.prepared import Prepared, Step
from fairaudit.records.unknowns import means_no_value
from fairaudit.tables.dates import day_of, holds_dates, in_words, read_dates, typed_date
from fairaudit.tables.engines import looked_up

OLDEST = 115


def with_ages(prepared: Prepared, config: Config) -> Prepared:
    table, on = prepared.table, typed_date(config.as_of or "", "--as-of")
    named = [table.column(split_bands(spec, table.columns)[0], "--sensitive") for spec in config.sensitive]
    if not (columns := [column for column in dict.fromkeys(named) if holds_dates(table.peek(column))]):
        raise InputError("--as-of turns dates of birth into ages, and no --sensitive column holds dates. Leave it out.")
    unknown = [Assignment.parse(text, named) for text in config.unknown]
    for column in columns:
        keys = {spelling.key(one.value) for one in unknown if one.column in (None, column)}
        prepared = _as_ages(prepared.keeping_a_copy(column), column, on, keys)
    return replace(prepared, ages=columns)


def _as_ages(prepared: Prepared, column: str, on: date, unknown: set[str]) -> Prepared:
    table = prepared.table
    days = table.with_frame(table.frame.with_columns(day_of(table, column).alias(column)))
    cells = days.count_by([], {"day": nw.col(column)}, {})
    values, positions = cells.distinct("day")
    born = read_dates(
        table, column, values, lambda text: spelling.key(text) in unknown or means_no_value(text, column), on
    )
    ages = {text: on.year - day.year - ((on.month, on.day) < (day.month, day.day)) for text, day in born.items()}
    for text in (text for text, age in ages.items() if not 0 <= age <= OLDEST):
        place, _ = table.first(column, day_of(table, column) == text) or ("a row", text)
        raise InputError(
            f"in column '{column}', {place} has '{text}', which is an age of {ages[text]} on {in_words(on)}. Correct "
            f"it or --as-of, or if it stands for no date, add --unknown {shlex.quote(f'{column}={text}')}"
        )
    counts = zip(positions.tolist(), cells.numbers("records").tolist(), strict=True)
    rows = sum(records for position, records in counts if values[position] in ages)
    step = Step(f"In {column}, dates became ages on {in_words(on)}", rows, rows)
    aged = looked_up(days, column, {text: float(age) for text, age in ages.items()})
    return replace(prepared, table=aged, steps=[*prepared.steps, step])
