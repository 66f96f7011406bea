"""Keeping each person's first or last row."""

from dataclasses import replace

import narwhals as nw

from fairaudit.config import Config
from fairaudit.errors import InputError
from fairaudit.records.identity import named_like_ids, names_no_id, with_tidy_ids
from fairaudit.records.prepared import Prepared, Step
from fairaudit.records.unknowns import means_no_value
from fairaudit.tables.dates import day_of, holds_dates, read_dates, seconds, soon, time_of
from fairaudit.tables.engines import looked_up, with_row_numbers
from fairaudit.tables.numbers import as_number
from fairaudit.tables.table import HIDDEN, DataTable

PERSON, ROW, DAY, CLOCK, CHOSEN = (HIDDEN + name for name in ("person", "row", "day", "clock", "chosen"))


def one_per_person(prepared: Prepared, config: Config) -> Prepared:
    """By --time and then by the file's order. A row with no time is chosen only if the person has no other."""
    table, sign = prepared.table, 1 if config.one_per_person == "first" else -1
    if config.id is None or names_no_id(config.id, table):
        example = next(iter(named_like_ids(table.columns)), "COL")
        raise InputError(f"--one-per-person needs the column that identifies a person, for example: --id '{example}'")
    person, time = table.column(config.id, "--id"), config.time and table.column(config.time, "--time")
    work, order = with_tidy_ids(with_row_numbers(table, ROW), person, PERSON), {f"{ROW} order": sign * nw.col(ROW)}
    if time:
        work = _with_moments(work, time)
        moment = (sign * (nw.col(DAY) + nw.col(CLOCK))).fill_null(float("inf"))
        order = {f"{DAY} order": moment, **order}
    ordered, is_first = work.frame.with_columns(**order), nw.col(PERSON).is_first_distinct()
    if isinstance(ordered, nw.DataFrame):
        # With pandas 2, Narwhals misplaces the results of an ordered window.
        ordered = ordered.sort(list(order))
    else:
        is_first = is_first.over(order_by=list(order))
    marked = ordered.with_columns(**{CHOSEN: is_first | nw.col(PERSON).is_null()})
    repeats = table.collect(marked.select((~nw.col(CHOSEN)).cast(nw.Int64).sum())).item()
    frame = marked.filter(nw.col(CHOSEN)).sort(ROW).select(table.frame.columns)
    basis = f"by {time}" if time else "in the file"
    step = Step(f"Not the {config.one_per_person} row {basis} of its {person}", float(repeats), float(repeats), True)
    return replace(prepared, table=table.with_frame(frame), steps=[*prepared.steps, step])


def _with_moments(table: DataTable, time: str) -> DataTable:
    """Two columns that add up to each row's place in time. Numbers, such as years, stand as they are."""
    first = table.peek(time)
    if not holds_dates(first) and any(as_number(value) is not None for value in first):
        return table.with_frame(table.frame.with_columns(**{DAY: table.number(time), CLOCK: nw.lit(0.0)}))
    table = table.with_frame(table.frame.with_columns(**{DAY: day_of(table, time), CLOCK: time_of(time)}))
    days = read_dates(table, time, table.distinct(DAY), lambda value: means_no_value(value, time), soon())
    table = looked_up(table, DAY, {text: 86_400.0 * day.toordinal() for text, day in days.items()})
    table = looked_up(table, CLOCK, {text: seconds(text) for text in table.distinct(CLOCK)})
    return table.with_frame(table.frame.with_columns(nw.col(CLOCK).fill_null(0.0)))
