"""The steps that prepare a table for the audit, in order."""

from dataclasses import replace
from typing import Any

import narwhals as nw

from fairaudit import spelling
from fairaudit.config import Config
from fairaudit.errors import InputError, did_you_mean, listing
from fairaudit.profiles import Combination, Profile
from fairaudit.records.ages import with_ages
from fairaudit.records.filters import is_one_of, recode_and_filter
from fairaudit.records.one_per_person import one_per_person
from fairaudit.records.prepared import Prepared
from fairaudit.records.sensitive import MAX_GROUPS, has_word, read_sensitive
from fairaudit.records.totals import refuse_totals
from fairaudit.tables.table import DataTable


def prepare(table: DataTable, config: Config, profile: Profile) -> Prepared:
    prepared = recode_and_filter(table, config)
    if config.count:
        refuse_totals(prepared.table, config)
    if config.one_per_person:
        prepared = one_per_person(prepared, config)
    if config.as_of:
        prepared = with_ages(prepared, config)
    prepared = replace(prepared, sensitive=read_sensitive(prepared.table, config, profile, prepared.ages))
    for rule in profile.combine:
        prepared = _combine(prepared, rule)
    return prepared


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
    wins = is_one_of(nw.col(second), [value for value in answers if spelling.key(value) in yes])
    wins |= is_one_of(nw.col(first), named)
    merged = nw.when(wins).then(nw.lit(rule.value)).otherwise(nw.col(first).cast(nw.String))
    others = [found for found in prepared.sensitive if found is not over]
    note = f"Anyone whose {second} is {rule.value} is counted as that. Everyone else goes by {first}."
    table = table.with_frame(table.frame.with_columns(merged.alias(rule.name)))
    sensitive = [replace(base, column=rule.name) if found is base else found for found in others]
    combined, notes = [*prepared.combined, first, second], [*prepared.notes, note]
    return replace(prepared, table=table, sensitive=sensitive, combined=combined, notes=notes)
