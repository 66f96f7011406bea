"""Changes to the table before it is counted: rows that are left out by value, and columns that are combined."""

from dataclasses import dataclass, field, replace
from typing import Any

import narwhals as nw

from fairaudit import spelling
from fairaudit.config import Config
from fairaudit.errors import InputError, did_you_mean, listing, near_twin
from fairaudit.profiles import Combination, Profile
from fairaudit.records.roles import MAX_GROUPS
from fairaudit.tables.table import DataTable


@dataclass
class Reshaped:
    table: DataTable
    config: Config
    #: The rows and the people that each exclusion left out.
    excluded: dict[str, tuple[float, float]] = field(default_factory=dict)
    #: The columns that went into a combined one.
    combined: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def reshape(table: DataTable, config: Config, profile: Profile) -> Reshaped:
    reshaped = Reshaped(table, config)
    for pair in config.exclude:
        _exclude(reshaped, pair)
    for rule in profile.combine:
        _combine(reshaped, rule)
    reshaped.config = reshaped.config.model_copy(
        update={"sensitive": [_banded(reshaped, profile, spec) for spec in reshaped.config.sensitive]}
    )
    if profile.reference == "highest" and config.reference:
        reshaped.config.reference = []
        reshaped.notes.append("The profile compares with the highest group, so the named reference was not used.")
    return reshaped


def _exclude(reshaped: Reshaped, pair: str) -> None:
    table, config = reshaped.table, reshaped.config
    name, equals, value = pair.partition("=")
    if not equals:
        raise InputError(f"--exclude takes COL=VALUE, for example: --exclude 'status={pair}'")
    column = table.column(name, "--exclude")
    cells = table.select(
        {"value": nw.col(column)}
        | ({"people": table.number(table.column(config.count, "--count"))} if config.count else {})
    )
    sums = {"people": nw.col("people").sum()} if config.count else {}
    found = table.collect(cells.frame.group_by("value").agg(rows=nw.len(), **sums))
    keys = [
        "" if empty else spelling.key(each)
        for each, empty in zip(found["value"], found["value"].is_null(), strict=True)
    ]
    matches = found.filter([key == spelling.key(value) for key in keys])
    if not len(matches):
        if twin := near_twin(value, map(spelling.tidy, found["value"].drop_nulls().head(MAX_GROUPS))):
            raise InputError(f"the --exclude value '{value}' never occurs in '{column}'. Did you mean '{twin}'?")
        reshaped.notes.append(f"No row has {column} “{value}”, so none was left out for that.")
        return
    rows = float(matches["rows"].sum())
    reshaped.excluded[f"Excluded, with {column} “{value}”"] = rows, float(matches["people"].sum()) if sums else rows
    kept = ~_is_one_of(column, matches["value"].drop_nulls().to_list())
    kept = kept if spelling.key(value) else kept & ~nw.col(column).is_null()
    table.source.kept = kept if table.source.kept is None else table.source.kept & kept
    reshaped.table = replace(table, frame=table.frame.filter(kept))


def _combine(reshaped: Reshaped, rule: Combination) -> None:
    """Where the user names both columns, one value of the second takes precedence over the first."""
    table, config = reshaped.table, reshaped.config
    over = next(
        (spec for spec in config.sensitive if _has_word(spec, rule.over) and not _has_word(spec, rule.column)), None
    )
    base = next((spec for spec in config.sensitive if _has_word(spec, rule.column) and spec != over), None)
    if base is None or over is None:
        return
    first, second = table.column(base, "--sensitive"), table.column(over, "--sensitive")
    values = table.collect(table.frame.select(second).drop_nulls().unique().head(MAX_GROUPS))[second].to_list()
    yes, no = (
        {spelling.key(each) for each in words} for words in (rule.yes, [*rule.no, *config.unknown_in(second), ""])
    )
    if strangers := [value for value in values if spelling.key(value) not in yes | no]:
        raise InputError(
            f"the profile reads '{second}' as {rule.value} or not, and cannot place: {listing(strangers)}. Mark a "
            f"non-answer with --unknown, or correct the value. {did_you_mean(str(strangers[0]), rule.yes + rule.no)}"
        )
    wins = _is_one_of(second, [value for value in values if spelling.key(value) in yes])
    # The first column may name the value too, in any of its spellings.
    named = table.collect(table.frame.select(first).drop_nulls().unique().head(MAX_GROUPS))[first].to_list()
    wins |= _is_one_of(
        first, [value for value in named if spelling.key(value) in yes and spelling.truth(value) is None]
    )
    merged = nw.when(wins).then(nw.lit(rule.value)).otherwise(nw.col(first).cast(nw.String))
    reshaped.table = replace(table, frame=table.frame.with_columns(merged.alias(rule.name)))
    sensitive = [rule.name if spec == base else spec for spec in config.sensitive if spec != over]
    unknown = [f"{rule.name}={value}" for value in config.unknown_in(first) if value not in config.unknown]
    unknown += [each for each in config.unknown if not spelling.find(each.partition("=")[0], [first, second])]
    reshaped.config = config.model_copy(update={"sensitive": sensitive, "unknown": unknown})
    reshaped.combined += [first, second]
    reshaped.notes.append(f"Anyone whose {second} is {rule.value} is counted as that. Everyone else goes by {first}.")


def _banded(reshaped: Reshaped, profile: Profile, spec: str) -> str:
    """A profile's bands apply to a column of numbers that the user has not banded."""
    table = reshaped.table
    for word, cuts in profile.bands.items():
        if _has_word(spec, [word]) and (column := spelling.find(spec, table.columns)):
            numbers = [number for value in table.peek(column) if (number := spelling.number(value)) is not None]
            # Codes such as 1 to 5 for age groups are no ages.
            if len(numbers) > len(table.peek(column)) / 2 and max(numbers) >= min(cuts) / 2:
                return f"{spec}:{','.join(map(spelling.tidy, cuts))}"
    return spec


def _has_word(name: str, words: list[str]) -> bool:
    return bool(set(map(str.casefold, words)) & spelling.words(name))


def _is_one_of(column: str, values: list[Any]) -> nw.Expr:
    return ~nw.col(column).is_null() & (nw.col(column).is_in(values).fill_null(False) if values else nw.lit(False))
