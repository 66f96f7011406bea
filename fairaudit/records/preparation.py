"""Changes to the table before it is counted: rows that are left out by value, and columns that are combined."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import narwhals as nw

from fairaudit import spelling
from fairaudit.assignments import Assignment
from fairaudit.config import Config
from fairaudit.errors import InputError, did_you_mean, listing, near_twin
from fairaudit.profiles import Combination, Profile
from fairaudit.records.sensitive import MAX_GROUPS, Sensitive, has_word, read_sensitive
from fairaudit.tables.numbers import as_number
from fairaudit.tables.table import DataTable


@dataclass(frozen=True, kw_only=True, eq=False)
class Prepared:
    """A table, and what has been done to it. Each step takes one of these and returns the next."""

    table: DataTable
    sensitive: Sequence[Sensitive] = ()
    #: The rows and the people that each exclusion left out.
    excluded: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    #: The columns that went into a combined one.
    combined: Sequence[str] = ()
    notes: Sequence[str] = ()


def prepare(table: DataTable, config: Config, profile: Profile) -> Prepared:
    prepared = Prepared(table=table)
    for text in config.exclude:
        column, value = Assignment.require("--exclude", text, table.columns, f"a column of {table.name}")
        prepared = _exclude(prepared, column, value, config.count and table.column(config.count, "--count"))
    prepared = replace(prepared, sensitive=read_sensitive(prepared.table, config, profile))
    for rule in profile.combine:
        prepared = _combine(prepared, rule)
    return prepared


def _exclude(prepared: Prepared, column: str, value: str, count: str | None) -> Prepared:
    table = prepared.table
    is_word = column == count and as_number(value) is None
    people = {"people": table.number(count, [value] if is_word else (), whole=True)} if count else {}
    cells = table.select({"value": nw.col(column)} | people)
    sums = {"people": nw.col("people").sum()} if count else {}
    found = table.collect(cells.frame.group_by("value").agg(rows=nw.len(), **sums))
    values = zip(found["value"], found["value"].is_null(), strict=True)
    matches = found.filter([spelling.key(None if empty else cell) == spelling.key(value) for cell, empty in values])
    if not len(matches):
        if twin := near_twin(value, map(spelling.tidy, found["value"].drop_nulls().head(MAX_GROUPS))):
            raise InputError(f"the --exclude value '{value}' never occurs in '{column}'. Did you mean '{twin}'?")
        note = f"No row has {column} “{value}”, so none was left out for that."
        return replace(prepared, notes=[*prepared.notes, note])
    lost = float(matches["rows"].sum()), float(matches["people" if count else "rows"].sum())
    kept = ~_is_one_of(column, matches["value"].drop_nulls().to_list())
    kept = kept if spelling.key(value) else kept & ~nw.col(column).is_null()
    table = replace(table, frame=table.frame.filter(kept), kept=kept if table.kept is None else table.kept & kept)
    return replace(prepared, table=table, excluded={**prepared.excluded, f"Excluded, with {column} “{value}”": lost})


def _combine(prepared: Prepared, rule: Combination) -> Prepared:
    """Where the user names both columns, one value of the second takes precedence over the first."""
    table = prepared.table
    bases = [found for found in prepared.sensitive if has_word(found.column, rule.column)]
    overs = [found for found in prepared.sensitive if has_word(found.column, rule.over) and found not in bases]
    if not bases or not overs:
        return prepared
    base, over = bases[0], overs[0]
    first, second = base.column, over.column

    def distinct(column: str) -> list[Any]:
        return list(table.collect(table.frame.select(column).drop_nulls().unique().head(MAX_GROUPS))[column].to_list())

    yes, no = set(map(spelling.key, rule.yes)), set(map(spelling.key, [*rule.no, ""]))
    answers = [value for value in distinct(second) if not over.is_unknown(value)]
    if strangers := [value for value in answers if spelling.key(value) not in yes | no]:
        raise InputError(
            f"the profile reads '{second}' as {rule.value} or not, and cannot place: {listing(strangers)}. Mark a "
            f"non-answer with --unknown, or correct the value. {did_you_mean(str(strangers[0]), rule.yes + rule.no)}"
        )
    # The first column may name the value too, in any of its spellings.
    named = [value for value in distinct(first) if spelling.key(value) in yes and spelling.truth(value) is None]
    wins = _is_one_of(second, [value for value in answers if spelling.key(value) in yes]) | _is_one_of(first, named)
    merged = nw.when(wins).then(nw.lit(rule.value)).otherwise(nw.col(first).cast(nw.String))
    others = [found for found in prepared.sensitive if found is not over]
    note = f"Anyone whose {second} is {rule.value} is counted as that. Everyone else goes by {first}."
    table = table.with_frame(table.frame.with_columns(merged.alias(rule.name)))
    sensitive = [replace(base, column=rule.name) if found is base else found for found in others]
    combined, notes = [*prepared.combined, first, second], [*prepared.notes, note]
    return replace(prepared, table=table, sensitive=sensitive, combined=combined, notes=notes)


def _is_one_of(column: str, values: list[Any]) -> nw.Expr:
    return ~nw.col(column).is_null() & (nw.col(column).is_in(values).fill_null(False) if values else nw.lit(False))
