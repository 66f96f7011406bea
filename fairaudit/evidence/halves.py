"""The audited people in two halves: one to look for a pattern in, and one to confirm it on."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fairaudit import spelling
from fairaudit.evidence.rows import Rows
from fairaudit.preprocessing import row_hashes
from fairaudit.stats.estimate import Array

MOST_RECORDS = 40_000
#: Features tell people apart when there are this many combinations of them for each distinct record.
TELLING = 0.8
#: More identical records than this are a kind of person, and not copies of one.
MOST_COPIES = 100


@dataclass(frozen=True, eq=False)
class Feature:
    """A feature, coded.

    Attributes:
        codes: Each row's position among the `values`, or -1 where it has none.
        values: The distinct values in order: floats, or else text.
    """

    codes: Array
    values: Array

    @property
    def is_numeric(self) -> bool:
        return self.values.dtype.kind == "f"


@dataclass(frozen=True, eq=False)
class Halves:
    """The audited people in two halves: one to look for a pattern in, and one to confirm it on.

    Attributes:
        rows: Both halves, in no useful order and with no scores.
        held_out: For each row, whether it is in the second half.
        features: Each `Feature` by name, without the sensitive columns.
        notes: Sentences for the report, where the halves are not simply everyone.
    """

    rows: Rows
    held_out: Array
    features: dict[str, Feature]
    notes: list[str]


@dataclass(frozen=True, eq=False)
class Draw:
    """The positions of the rows that are in either half, and the rest for each of those."""

    chosen: Array
    weight: Array
    count: Array
    held_out: Array
    notes: list[str]


def tell_apart(row_hash: Array, records: int) -> bool:
    """Whether features with these hashes tell people apart, so that equal records are copies and not look-alikes."""
    return len(pd.unique(row_hash)) >= TELLING * records


def number_people(person: Array) -> Array:
    """For rows among which each person's come together, a number from 0 up for each one's person."""
    return np.append(0, np.cumsum((np.diff(person) != 0) | (person[1:] < 0)))


def halve(rows: Rows, features: list[str], seed: int) -> Halves:
    """The same halves for any order of the rows, and for a count of 2 as for the row twice.

    Each person is drawn separately, with all their rows, except that copies of a record go together and count as one
    in `Rows.count`. Otherwise a pattern could be confirmed on the very people who suggested it.
    """
    inputs = rows.inputs if features else pd.DataFrame()
    row_hash = row_hashes(inputs[sorted(features)]) if features else np.zeros(len(rows), dtype=np.uint64)
    weight = _rounded(rows.weight / rows.count)
    outcomes = pd.DataFrame(dict(enumerate([*rows.groups.T, rows.label, rows.decision, weight])), copy=False)
    record = row_hash * np.uint64(31) + row_hashes(outcomes)
    random = np.random.default_rng(seed)
    draw = _by_person(rows, record, random) if rows.person.max() >= 0 else _by_record(rows, record, row_hash, random)
    no_scores = np.full(len(draw.chosen), np.nan)
    halved = replace(rows.take(draw.chosen), score=no_scores, weight=draw.weight, count=draw.count)
    coded = {name: _feature(inputs[name], rows.count, draw.chosen) for name in sorted(features)}
    return Halves(halved, draw.held_out, coded, draw.notes)


def _by_person(rows: Rows, record: Array, random: np.random.Generator) -> Draw:
    order = np.lexsort([record, rows.person])
    person, notes = number_people(rows.person[order]), []
    inclusion = np.ones(person[-1] + 1)
    if len(rows) > MOST_RECORDS:
        first = order[np.unique(person, return_index=True)[1]]
        inclusion = _inclusion(rows.groups[first], np.bincount(person))
    drawn, held_out = random.random((2, len(inclusion))) < [inclusion, np.full(len(inclusion), 0.5)]
    if not drawn.all():
        notes.append(f"It rests on a weighted sample of {drawn.sum():,} people.")
    chosen, person = order[drawn[person]], person[drawn[person]]
    return Draw(chosen, rows.weight[chosen] / inclusion[person], rows.count[chosen], held_out[person], notes)


def _by_record(rows: Rows, record: Array, row_hash: Array, random: np.random.Generator) -> Draw:
    _, first, position = np.unique(record, return_index=True, return_inverse=True)
    people = np.bincount(position, rows.count)
    count = np.ceil(people.round(6)).astype(np.int64)
    notes = []
    if tell_apart(row_hash[first], len(first)):
        count[count <= MOST_COPIES] = 1
        if count.sum() < TELLING * people.sum():
            notes.append("Identical records were taken to be copies of one person.")
    weight = _rounded(rows.weight / rows.count)[first] * people / count
    if len(first) > MOST_RECORDS:
        inclusion = _inclusion(rows.groups[first], count)
        count, weight = random.binomial(count, inclusion), weight / inclusion
        notes.append(f"It rests on a weighted sample of {count.sum():,} people.")
    later = random.binomial(count, 0.5)
    count = np.concatenate([count - later, later])
    kept = np.flatnonzero(count)
    held_out, distinct = np.divmod(kept, len(first))
    return Draw(first[distinct], weight[distinct] * count[kept], count[kept].astype(float), held_out == 1, notes)


def _inclusion(groups: Array, count: Array) -> Array:
    """Half of the sample is in proportion and half is shared equally, so that small groups keep enough people."""
    cell = pd.DataFrame(groups).groupby(list(range(groups.shape[1]))).ngroup().to_numpy()
    sizes = np.bincount(cell, count)
    inclusion: Array = np.minimum(MOST_RECORDS / 2 * (1 / sizes.sum() + 1 / (len(sizes) * sizes)), 1)[cell]
    return inclusion


def _read(column: pd.Series) -> tuple[Array, Array | None, list[object]]:
    """Numbers, however a reader typed them. For text: each cell's position, and the spellings' keys and themselves."""
    if column.dtype.kind in "iuf":
        return _rounded(column.to_numpy(dtype=float, na_value=np.nan)), None, []
    codes, distinct = pd.factorize(column)
    spellings = [*distinct.tolist(), None]
    keys = np.array(["" if key in spelling.NO_VALUE else key for key in map(spelling.key, spellings)], dtype=object)
    try:
        return _rounded(np.where(keys == "", "nan", keys).astype(float))[codes], None, []
    except ValueError:
        return codes % len(keys), keys, spellings


def _feature(column: pd.Series, count: Array, chosen: Array) -> Feature:
    if column.dtype.kind in "iuf":
        column, chosen = column.iloc[chosen], np.arange(len(chosen))
    cells, keys, spellings = _read(column)
    if keys is None:
        return Feature(*pd.factorize(cells[chosen], sort=True))
    codes, used = pd.factorize(np.where(keys == "", np.nan, keys)[cells[chosen]], sort=True)
    # Each value goes by its commonest spelling.
    people, position = np.bincount(cells, count, len(keys)), pd.Index(used, dtype=object).get_indexer(keys)
    names = np.empty(len(used), dtype=object)
    ranked = sorted((people[i], spelling.tidy(spellings[i]), position[i]) for i in np.flatnonzero(position >= 0))
    for _, name, code in ranked:
        names[code] = name
    return Feature(codes, names)


def _rounded(values: Array) -> Array:
    # Parsers disagree about a decimal's last bit, and single precision is all that some engines keep.
    with np.errstate(over="ignore"):
        rounded = np.where(values == np.floor(values), values, values.astype(np.float32)) + 0.0
    return np.where(np.isfinite(rounded), rounded, np.nan)
