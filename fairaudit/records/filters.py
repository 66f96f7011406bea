"""Recoding values and leaving rows out. One survey of the columns' distinct values settles and counts every step."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import narwhals as nw
import numpy as np

from fairaudit import spelling
from fairaudit.config import Config
from fairaudit.errors import InputError, listing, near_twin
from fairaudit.records.conditions import Condition, exclusion, where
from fairaudit.records.prepared import Prepared, Step
from fairaudit.records.sensitive import MAX_GROUPS
from fairaudit.records.typed_numbers import refuse_misread
from fairaudit.records.unknowns import means_no_value
from fairaudit.stats import Array
from fairaudit.tables.batch import Batch
from fairaudit.tables.dates import day_of, read_dates, soon
from fairaudit.tables.numbers import as_number
from fairaudit.tables.table import HIDDEN, DataTable

#: With more values than this, a column may hold names, which a message does not list.
FEW_TO_LIST = 30


def recode_and_filter(table: DataTable, config: Config) -> Prepared:
    recodes = _recodes(table, config.recode)

    def recoded(column: str, value: Any) -> Any:
        return recodes.get(column, {}).get(spelling.key(value), value)

    conditions = [exclusion(text, table) for text in dict.fromkeys(config.exclude)]
    conditions += [where(text, table, recoded) for text in dict.fromkeys(config.where)]
    # Numbers and dates are read from what the earlier steps leave, so they may have to wait for a second survey.
    first = [one for one in conditions if one.kind == "text" or (one.kind == "date" and one.column not in recodes)]
    later = [one for one in conditions if one not in first]
    if not first and not any(one.column in recodes for one in later):
        first, later = later, []
    count = config.count and table.column(config.count, "--count")
    prepared = Prepared(table=table, recodes=recodes)
    if first or recodes:
        prepared = _apply(prepared, config.recode, first, count)
    dates, numbers = ([one for one in later if one.kind == kind] for kind in ("date", "number"))
    for some in filter(None, [dates, numbers]):
        prepared = _apply(prepared, {}, some, count)
    return prepared


def _recodes(table: DataTable, given: Mapping[str, Mapping[str, str]]) -> dict[str, dict[str, str]]:
    recodes: dict[str, dict[str, str]] = {}
    for name, pairs in given.items():
        own = recodes.setdefault(table.column(name, "[recode]"), {})
        for old, new in pairs.items():
            if own.setdefault(spelling.key(old), new) != new:
                raise InputError(f"[recode.{name}] replaces '{old}' twice, whatever its letter case. Keep one.")
    return recodes


def _apply(
    prepared: Prepared, given: Mapping[str, Mapping[str, str]], conditions: Sequence[Condition], count: str | None
) -> Prepared:
    table = prepared.table
    recodes = prepared.recodes if given else {}
    keys = {f"column {column}": nw.col(column) for column in [*recodes, *filter(None, [count])]}
    keys |= {_key(condition, index): _surveyed(condition, table) for index, condition in enumerate(conditions)}
    for condition in (condition for condition in conditions if condition.kind == "number"):
        refuse_misread(table, condition.column, condition.values, condition.flag)
    cells = table.count_by([], keys, {})
    if not len(cells):
        raise InputError(f"{table.name} has no rows to audit, so there is nothing to compare.")
    rows = cells.numbers("records")
    people = rows * _people(cells, count, recodes.get(count or "", {}))
    for name, pairs in given.items():
        prepared = _recode(prepared, table.column(name, "[recode]"), pairs, cells, rows)

    alive, kept = np.ones(len(cells), dtype=bool), []
    for index, condition in enumerate(conditions):
        surveyed, positions = cells.distinct(_key(condition, index))
        recode = recodes.get(condition.column, {})
        values = [recode.get(spelling.key(value), value) for value in surveyed]
        present = np.bincount(positions[alive] % len(values), minlength=len(values)) > 0
        passes, is_blank, expression = _judge(condition, prepared.table, surveyed, values, present)
        steps = [(condition.reason, ~passes & ~is_blank), (f"No value in {condition.column}", ~passes & is_blank)]
        if not (alive & passes[positions]).any():
            raise _nothing_left(condition, values)
        for reason, lost in steps:
            gone = alive & lost[positions]
            if gone.any() or reason == condition.reason:
                step = Step(reason, rows[gone].sum(), people[gone].sum(), leaves_out=True)
                prepared = replace(prepared, steps=[*prepared.steps, step])
        if condition.kind == "text":
            absent = [value for value in condition.values if not any(condition.names(cell) == value for cell in values)]
            prepared = _tell_of(prepared, absent, condition.flag, condition.column, values)
        alive &= passes[positions]
        kept.append(expression)
    return replace(prepared, table=_filtered(prepared.table, kept)) if kept else prepared


def _key(condition: Condition, index: int) -> str:
    return f"column {condition.column}" if condition.kind == "text" else f"condition {index}"


def _surveyed(condition: Condition, table: DataTable) -> nw.Expr:
    if condition.kind == "number":
        numbers = table.number(condition.column)
        return nw.when(numbers.is_null()).then(-1).otherwise(condition.holds(numbers).fill_null(False).cast(nw.Int32))
    return day_of(table, condition.column) if condition.kind == "date" else nw.col(condition.column)


def _people(cells: Batch, count: str | None, recode: Mapping[str, str]) -> Array | float:
    """In each of a cell's rows. A count that is no number is refused later, unless its row is left out."""
    if not count:
        return 1.0

    def whole(value: Any) -> float:
        value = recode.get(spelling.key(value), value)
        if (number := as_number(value)) is not None or as_number(value, guess=True) is None:
            return number or 0.0
        return float(re.sub(r"\D", "", str(value)))

    values, positions = cells.distinct(f"column {count}")
    return np.asarray(np.array([whole(value) for value in values])[positions])


def _judge(
    condition: Condition, table: DataTable, surveyed: list[Any], values: list[Any], present: Array
) -> tuple[Array, Array, nw.Expr]:
    """For each of the surveyed values, whether it passes and whether it is blank, and the rows that pass."""
    column = condition.column
    if condition.kind == "number":
        passes = np.array([value == 1 or (value < 0 and condition.keeps_blanks) for value in values])
        return passes, np.array(values) < 0, condition.holds(table.number(column)).fill_null(condition.keeps_blanks)
    if condition.kind == "date":
        needed = [value for value, is_present in zip(values, present, strict=True) if is_present]
        days = read_dates(table, column, needed, lambda value: means_no_value(value, column), soon())
        passes = np.array(
            [condition.holds(days[value]) if value in days else condition.keeps_blanks for value in values]
        )
        is_blank, subject = np.array([value not in days for value in values]), day_of(table, column)
    else:
        passes = np.array([(condition.names(value) is None) == (condition.relation == "!=") for value in values])
        # The survey saw the values from before any recode.
        is_blank, values = np.zeros(len(values), dtype=bool), surveyed
        subject = nw.col(HIDDEN + column if HIDDEN + column in table.schema else column)
    # The shorter of the two lists.
    listed = bool(passes.sum() < len(passes) / 2)
    chosen = is_one_of(subject, [value for value, result in zip(values, passes, strict=True) if result == listed])
    return passes, is_blank, chosen if listed else ~chosen


def is_one_of(subject: nw.Expr, values: Sequence[Any]) -> nw.Expr:
    """Never null. An empty value among the `values` stands for the empty cells."""
    written = [value for value in values if isinstance(value, str) or spelling.key(value)]
    found = ~subject.is_null() & subject.is_in(written).fill_null(False) if written else subject.is_null() & False
    return found | subject.is_null() if len(written) < len(values) else found


def _filtered(table: DataTable, conditions: Sequence[nw.Expr]) -> DataTable:
    """The result is a column, so that it stays true of each row when the columns that it came from change."""
    name = f"{HIDDEN}kept {len(table.schema)}"
    table = table.with_columns(
        {name: reduce(nw.Expr.__and__, [*conditions, *([] if table.kept is None else [table.kept])])}
    )
    return replace(table, frame=table.frame.filter(nw.col(name)), kept=nw.col(name))


def _recode(prepared: Prepared, column: str, pairs: Mapping[str, str], cells: Batch, rows: Array) -> Prepared:
    values, positions = cells.distinct(f"column {column}")
    keys, rows_with = list(map(spelling.key, values)), np.bincount(positions % len(values), rows, len(values))
    absent = [old for old in pairs if spelling.key(old) not in keys]
    prepared = _tell_of(prepared.keeping_a_copy(column), absent, "[recode]", column, values)
    table, steps = prepared.table, []
    stays_numeric = table.schema[column].is_numeric() and all(
        spelling.number(new or 0) is not None for new in pairs.values()
    )
    dtype = nw.Float64 if stays_numeric else nw.String
    recoded = nw.col(column).cast(dtype)
    for old, new in pairs.items():
        if found := [position for position, key in enumerate(keys) if key == spelling.key(old)]:
            is_it = is_one_of(nw.col(column), [values[position] for position in found])
            value = (spelling.number(new) if stays_numeric else new) if new else None
            recoded = (
                nw.when(~is_it).then(recoded)
                if value is None
                else nw.when(is_it).then(nw.lit(value, dtype)).otherwise(recoded)
            )
            changed = rows_with[found].sum()
            steps.append(Step(f"In {column}, “{old}” became {f'“{new}”' if new else 'empty'}", changed, changed))
    return replace(prepared, table=table.with_columns({column: recoded}), steps=[*prepared.steps, *steps])


def _tell_of(prepared: Prepared, absent: Sequence[str], option: str, column: str, values: list[Any]) -> Prepared:
    """A value may be absent from this month's file, but not while a near twin of it is present."""
    if not absent:
        return prepared
    for value in absent if option != "[recode]" else ():
        if twin := near_twin(value, map(spelling.tidy, values[:MAX_GROUPS])):
            raise InputError(f"the {option} value '{value}' never occurs in '{column}'. Did you mean '{twin}'?")
    quoted = listing(f"“{value}”" for value in absent)
    caution = f"No row has {column} {quoted}, so that part of {option} matched nothing.{_values(values)}"
    return replace(prepared, cautions=[*prepared.cautions, caution])


def _nothing_left(condition: Condition, values: list[Any]) -> InputError:
    hint = _values(values) if condition.kind == "text" else ""
    return InputError(
        f"no row is left to audit after the {condition.flag} on '{condition.column}' "
        f"({listing(condition.values)}).{hint} Correct the condition, or leave it out."
    )


def _values(values: list[Any]) -> str:
    names = sorted({spelling.key(value): spelling.tidy(value) for value in values}.values(), key=spelling.natural_order)
    return f" Its values are: {listing(filter(None, names), most=12)}." if len(names) <= FEW_TO_LIST else ""
