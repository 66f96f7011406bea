"""From raw values to numbered groups and classes. The tally's cells and single rows are coded by this one rule."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np

from fairaudit import spelling
from fairaudit.errors import InputError
from fairaudit.records.classes import Classes
from fairaudit.records.decision_rule import Cutoff
from fairaudit.records.records import Records
from fairaudit.records.sensitive import MAX_GROUPS, Sensitive, band_names, too_many_groups
from fairaudit.stats.estimate import Array
from fairaudit.tables.batch import Batch

UNKNOWN = "(unknown)"


@dataclass(frozen=True)
class Categories:
    """`names` in order, and the position of each spelling key among them. Any other value is unknown: -1."""

    names: list[str]
    positions: dict[str, int]
    merged: dict[str, list[str]] = field(default_factory=dict)
    #: The values that were taken to mean that the group is not known, by their key.
    unknown: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(
        cls, values: Sequence[Any], positions: Array, people: Array, is_unknown: Callable[[str], bool] | None = None
    ) -> "Categories":
        """Each group goes by its commonest spelling. `positions` gives each of the `people` one of the `values`."""
        spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
        totals = np.bincount(positions % len(values), people, len(values)).tolist()
        for value, total in zip(values, totals, strict=True):
            spellings[spelling.key(value)][value if isinstance(value, str) else spelling.tidy(value)] += round(total)
        commonest = {key: spelling.tidy(max(sorted(ways), key=ways.__getitem__)) for key, ways in spellings.items()}
        not_known = {
            key: commonest[key] for key in spellings if key in ("", UNKNOWN) or (is_unknown and is_unknown(key))
        }
        keys = sorted(spellings.keys() - not_known.keys(), key=lambda key: (spelling.natural_order(key), key))
        names = [commonest[key] for key in keys]
        spelt = {name: sorted(spellings[key]) for name, key in zip(names, keys, strict=True)}
        merged = {name: ways for name, ways in spelt.items() if len(ways) > 1}
        return cls(names, {key: position for position, key in enumerate(keys)}, merged, not_known)

    def code(self, value: object) -> int:
        return self.positions.get(spelling.key(value), -1)

    def named(self, codes: Array) -> Array:
        return np.asarray(np.array([*self.names, None], dtype=object)[codes])


class Coded(NamedTuple):
    """A code of -1 is 'no value'. A quantity's label is 0 where there is one."""

    #: A column for each sensitive attribute.
    groups: Array
    label: Array
    decision: Array


def coded_columns(records: Records, cutoff: Cutoff | None) -> tuple[list[str], dict[str, nw.Expr]]:
    """What `Coding.apply` reads: columns as they stand, and flags. None has many values, so the tally groups by all."""
    kept, flags = records.keys("group", "decision"), {}
    if records.roles.task == "classification":
        kept += records.keys("label")
    elif records.having("label"):
        flags["labeled"] = ~nw.col("label").is_null()
    if records.having("score"):
        flags["scored"] = ~nw.col("score").is_null()
    return kept, flags | ({"positive": cutoff.positive(nw.col("score")).fill_null(False)} if cutoff else {})


@dataclass(frozen=True, kw_only=True)
class Coding:
    """It is learned from the whole audit, so that every scope reads a value alike."""

    #: By the key of their column.
    groups: dict[str, Categories]
    strata: dict[str, Categories]
    label: Classes | None
    #: For decisions that were recorded. A model's are already 0 and 1.
    decision: Classes | None

    @classmethod
    def learn(cls, cells: Batch, people: Array, records: Records) -> "Coding":
        roles, classify = records.roles, records.positives.classify
        columns = zip(records.keys("group"), roles.sensitive, strict=True)
        groups = {key: _groups(sensitive, *cells.distinct(key), people, records) for key, sensitive in columns}
        label = classify(roles.label, cells.distinct("label")[0]) if roles.label and "label" in cells else None
        decision = classify(roles.decision, cells.distinct("decision")[0], label) if roles.decision else None
        strata = {
            key: _bands(stratum) if stratum.cuts else Categories.of(*cells.distinct(key), people)
            for key, stratum in zip(records.keys("stratum"), roles.strata_bands, strict=True)
        }
        return cls(groups=groups, strata=strata, label=label, decision=decision)

    def apply(self, batch: Batch) -> Coded:
        label = _encode(batch, "label", self.label.code) if self.label else np.where(batch.flags("labeled"), 0, -1)
        if "positive" in batch:
            decision = np.where(batch.flags("scored"), batch.flags("positive"), -1)
        else:
            # With no output of any system, the labels themselves are audited.
            decision = self.decisions(batch) if "decision" in batch else label
        return Coded(codes_of(batch, self.groups), label, decision)

    def decisions(self, batch: Batch) -> Array:
        if self.decision:
            return _encode(batch, "decision", self.decision.code)
        return np.nan_to_num(batch.numbers("decision"), nan=-1).astype(int)


def codes_of(batch: Batch, columns: dict[str, Categories]) -> Array:
    codes = np.zeros((len(batch), len(columns)), dtype=np.int32)
    for index, (key, categories) in enumerate(columns.items()):
        codes[:, index] = _encode(batch, key, categories.code)
    return codes


def _encode(batch: Batch, key: str, code: Callable[[object], int]) -> Array:
    values, positions = batch.distinct(key)
    return np.asarray(np.array([code(value) for value in values], dtype=np.int32)[positions])


def _bands(column: Sensitive) -> Categories:
    names, non_answers = band_names(column.cuts), {spelling.key(value): value for value in column.non_answers}
    return Categories(names, {str(position): position for position in range(len(names))}, unknown=non_answers)


def _groups(sensitive: Sensitive, values: list[Any], positions: Array, people: Array, records: Records) -> Categories:
    if sensitive.cuts:
        return _bands(sensitive)
    column, table = sensitive.column, records.table
    found = Categories.of(values, positions, people, sensitive.is_unknown)
    if len(found.names) > MAX_GROUPS:
        raise too_many_groups(column)
    # A failed lookup in a spreadsheet is no group.
    for name in filter(spelling.is_error, found.names):
        raw = [value for value in values if spelling.key(value) == spelling.key(name)]
        place = column in table.original.columns and table.first(column, nw.col(column).is_in(raw))
        raise InputError(
            f"in column '{column}', {place[0] if place else 'a row'} has the spreadsheet error '{name}'. Correct it, "
            f"or count those people as of unknown group with --unknown '{name}'"
        )
    return found
