"""Individual rows, for the metrics that counts cannot give: all of them, or a weighted sample."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import narwhals as nw
import numpy as np

from fairaudit import spelling
from fairaudit.errors import InputError, NotApplicable
from fairaudit.evidence.coding import Categories, coded_columns, codes_of
from fairaudit.evidence.sampling import sample
from fairaudit.evidence.tally import Tally
from fairaudit.records.records import Column
from fairaudit.stats import Array, Moments
from fairaudit.tables.batch import Batch, combinations

if TYPE_CHECKING:
    import pandas as pd

MAX_ROWS = 1_000_000
_ARRAYS = ("label", "decision", "score", "weight", "count", "groups", "person", "position")


@dataclass(frozen=True, kw_only=True, eq=False)
class Rows:
    """Audited rows, from the lowest score up. Each attribute is an array with an entry for every row.

    Attributes:
        label: 1 or 0, or a quantity. NaN where it is missing.
        decision: 1 for positive and 0 for negative.
        score: NaN where it is missing.
        weight: The people that the row stands for.
        count: How many of those were really seen. It differs from `weight` in a sample and under `--weight`.
            A person's several rows share a count of 1, so that sizes take them for copies.
        groups: A column for each sensitive attribute: the number of the row's group, or -1 where it is unknown.
        person: A number that is equal for one person's rows, or -1 for a row that is a person of its own.
        position: The row's place among those that were read.
    """

    label: Array
    decision: Array
    score: Array
    weight: Array
    count: Array
    groups: Array
    person: Array
    position: Array
    _reader: RowReader = field(repr=False)

    def __len__(self) -> int:
        return len(self.weight)

    def take(self, which: Array) -> Rows:
        """Some of the rows, by a mask or by their positions."""
        positions = which if np.asarray(which).dtype.kind == "i" else np.arange(len(self))[which]
        arrays = {name: getattr(self, name).take(positions, axis=0) for name in _ARRAYS}
        return Rows(**arrays, _reader=self._reader)

    def having(self, *columns: str) -> Rows:
        """The rows in which none of the columns, 'label' or 'score', is missing."""
        missing = np.any([np.isnan(getattr(self, column)) for column in columns], axis=0)
        return self.take(~missing) if missing.any() else self

    @property
    def inputs(self) -> pd.DataFrame:
        """The features and the sensitive columns, as a model takes them."""
        return self._reader.inputs.iloc[self.position]

    @property
    def stratum(self) -> Array:
        """The number of each row's stratum."""
        return np.asarray(self._reader.strata[self.position])

    def column(self, name: str) -> Array:
        """A column that the plugin's options name: floats with NaN where empty, or text with None."""
        return np.asarray(self._reader.column(name)[self.position])

    @property
    def everyone(self) -> Rows:
        """All the audited rows, of which these are some."""
        return self._reader.rows

    @property
    def people(self) -> float:
        """The people that the rows stand for."""
        return float(self.weight.sum())

    @cached_property
    def size(self) -> float:
        """The number of unweighted people with one row each who would give the same precision (Kish)."""
        return self.size_of(slice(None))

    def size_of(self, which: Array | slice) -> float:
        """The same for some of the rows."""
        weight = self.weight[which]
        return float(weight.sum() ** 2 / np.sum(weight**2 / self.count[which])) if len(weight) else 0.0

    def moments(self, values: Array) -> Moments:
        """The weighted mean and variance of a value for each row."""
        return Moments.of(values, self.weight, self.people, self.size)


class RowReader:
    """Fetches each part of the rows when it is first needed. Above `MAX_ROWS` they are a seeded sample."""

    def __init__(self, tally: Tally, seed: int) -> None:
        self._tally, self._records, self._seed = tally, tally.records, seed
        self._columns: dict[str, Array] = {}
        self._is_sample = bool(tally.rows.sum() > MAX_ROWS)

    @property
    def sampled_rows(self) -> int | None:
        """The size of the sample, if one has been drawn."""
        return len(self.rows) if self._is_sample and "rows" in vars(self) else None

    @cached_property
    def _frame(self) -> Any:
        return sample(self._records, MAX_ROWS, self._seed) if self._is_sample else self._records.table.frame

    def collect(self, keys: list[str]) -> nw.DataFrame[Any]:
        if self._is_sample:
            return self._records.table.collect(self._frame.select(*keys, "inclusion", "draw")).sort("draw")
        return self._records.table.collect(self._frame.select(keys))

    @cached_property
    def rows(self) -> Rows:
        tally = self._tally
        frame = self.collect(
            self._records.keys("group", "label", "decision", "score", "count", "weight") + self.id_keys
        )
        rows = self.code(frame)
        weight = rows.weight / Batch(frame).numbers("inclusion", 1)
        keep = np.flatnonzero((rows.decision >= 0) & (weight > 0))
        if self._is_sample:
            # Scaled so that the rows of each combination of groups add up to its true total.
            cell = _positions(rows.groups[keep], tally.groups)
            people = tally.layers[len(tally.layers) > 1] * tally.audited
            totals = np.bincount(_positions(tally.groups, tally.groups), people)
            weight[keep] *= totals[cell] / np.bincount(cell, weight[keep])[cell]
        if len(tally.layers) > 1:
            # Survey weights are scaled so that they too add up to the people.
            weight *= tally.people[tally.audited].sum() / weight[keep].sum()
        rows = replace(rows, weight=weight).take(keep[np.argsort(rows.score[keep], kind="stable")])
        if not tally.clusters:
            return rows
        of_person = np.bincount(rows.person + 1, rows.weight)[rows.person + 1]
        return replace(rows, count=np.where(rows.person < 0, 1, rows.weight / of_person))

    @property
    def id_keys(self) -> list[str]:
        return ["id"] if self._tally.clusters else []

    def code(self, frame: nw.DataFrame[Any]) -> Rows:
        """Some records as numbers, in their own order, read just as the tally read them."""
        tally, batch = self._tally, Batch(frame)
        kept, flags = coded_columns(self._records, tally.cutoff)
        coded = tally.coding.apply(Batch(frame.select(*kept, **flags)))
        return Rows(
            label=np.where(coded.label < 0, np.nan, coded.label) if tally.coding.label else batch.numbers("label"),
            decision=coded.decision.astype(np.int8),
            score=batch.numbers("score"),
            weight=batch.numbers("count", 1) * batch.numbers("weight", 1),
            count=batch.numbers("count", 1),
            groups=coded.groups.astype(np.int16),
            person=_numbered_in_order(batch) if self.id_keys else np.full(len(batch), -1, dtype=np.int32),
            position=np.arange(len(batch)),
            _reader=self,
        )

    @cached_property
    def inputs(self) -> pd.DataFrame:
        return self._records.model_inputs(self.collect(self._records.keys("input")))

    @cached_property
    def strata(self) -> Array:
        batch = Batch(self.collect(self._records.keys("stratum", "label", "decision", "score")))
        return _positions(codes_of(batch, self._tally.coding.strata), self._tally.strata)

    def bands(self, key: str) -> Array:
        return np.asarray(Batch(self.collect([key])).numbers(key)[self.rows.position], dtype=int)

    def column(self, name: str) -> Array:
        columns = {column.name: column for column in self._records.having("plugin")}
        if (found := spelling.find(name, columns)) is None:
            raise NotApplicable(f"It needs the column '{name}', which its options do not name (--set).")
        if found not in self._columns:
            self._columns[found] = self.values(Batch(self.collect([columns[found].key])), columns[found])
        return self._columns[found]

    def values(self, batch: Batch, column: Column) -> Array:
        """A plugin's column. In text, each value goes by its commonest spelling, as a group does."""
        if self._records.inputs.for_plugins[column.name]:
            if np.isinf(numbers := batch.numbers(column.key)).any():
                raise InputError(f"column '{column.name}' has an infinite value. Correct it, or empty the cell.")
            return numbers
        categories = Categories.of(*batch.distinct(column.key), np.ones(len(batch)))
        return categories.named(codes_of(batch, {column.key: categories})[:, 0])


def _numbered_in_order(batch: Batch) -> Array:
    """The ids' ranks as text, which depend neither on the order of the rows nor on the type that a reader gave them."""
    values, positions = batch.distinct("id")
    texts = np.array(["" if value is None else str(value) for value in values], dtype=np.dtypes.StringDType())
    ranks = np.argsort(np.argsort(texts)) - np.count_nonzero(texts == "")
    return np.asarray(ranks[positions], dtype=np.int32)


def _positions(codes: Array, among: Array) -> Array:
    """Each row of codes' place among the distinct rows of `among`, in sorted order."""
    combined = combinations(np.vstack([codes, among]))
    return np.searchsorted(np.unique(combined[len(codes) :]), combined[: len(codes)])
