"""The audited people in two halves: one to look for a pattern in, and one to confirm it on."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fairaudit import spelling
from fairaudit.evidence.rows import Rows
from fairaudit.hashing import row_hashes
from fairaudit.stats.estimate import Array

MOST_RECORDS = 40_000
#: Features tell people apart when there are this many combinations of them for each distinct record.
TELLING = 0.8
#: More identical records than this are a kind of person, and not copies of one.
MOST_COPIES = 100


@dataclass(frozen=True, eq=False)
class Feature:
    """The distinct `values` in order, and each row's position among them, or -1 where it has none."""

    codes: Array
    values: Array

    @property
    def is_numeric(self) -> bool:
        return self.values.dtype.kind == "f"


@dataclass(frozen=True, eq=False)
class Halves:
    """`rows` are in no useful order, and have no scores. `features` leaves out the sensitive columns."""

    rows: Rows
    held_out: Array
    features: dict[str, Feature]
    #: Sentences for the report, where the halves are not simply everyone.
    notes: list[str]


def halve(rows: Rows, features: list[str], seed: int) -> Halves:
    """The same halves for any order of the rows, and for a count of 2 as for the row twice.

    Each person is drawn separately, except that copies of a record go together and count as one in `Rows.count`.
    Otherwise a pattern could be confirmed on the very people who suggested it.
    """
    inputs = rows.inputs if features else pd.DataFrame()
    looks = row_hashes(inputs[sorted(features)]) if features else np.zeros(len(rows), dtype=np.uint64)
    each = _rounded(rows.weight / rows.count)
    record = looks * np.uint64(31) + row_hashes(
        pd.DataFrame(np.column_stack([rows.groups, rows.label, rows.decision, each]))
    )
    _, first, position = np.unique(record, return_index=True, return_inverse=True)
    people = np.bincount(position, rows.count)
    count = np.ceil(people.round(6)).astype(np.int64)
    notes = []
    if len(pd.unique(looks[first])) >= TELLING * len(first):
        count[count <= MOST_COPIES] = 1
        if count.sum() < TELLING * people.sum():
            notes.append("Identical records were taken to be copies of one person.")
    each = each[first] * people / count

    random = np.random.default_rng(seed)
    if len(first) > MOST_RECORDS:
        chance = _chance(rows.groups[first], count)
        count, each = random.binomial(count, chance), each / chance
        notes.append(f"It rests on a weighted sample of {count.sum():,} people.")
    later = random.binomial(count, 0.5)
    count = np.concatenate([count - later, later])
    kept = np.flatnonzero(count)
    held_out, distinct = np.divmod(kept, len(first))
    chosen = first[distinct]
    halved = replace(
        rows.take(chosen),
        score=np.full(len(kept), np.nan),
        weight=each[distinct] * count[kept],
        count=count[kept].astype(float),
    )
    coded = {name: _feature(inputs[name], rows.count, chosen) for name in sorted(features)}
    return Halves(halved, held_out == 1, coded, notes)


def _chance(groups: Array, count: Array) -> Array:
    """Half of the sample is in proportion and half is shared equally, so that small groups keep enough people."""
    cell = pd.DataFrame(groups).groupby(list(range(groups.shape[1]))).ngroup().to_numpy()
    sizes = np.bincount(cell, count)
    chance: Array = np.minimum(MOST_RECORDS / 2 * (1 / sizes.sum() + 1 / (len(sizes) * sizes)), 1)[cell]
    return chance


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
    for _, name, code in sorted(
        (people[i], spelling.tidy(spellings[i]), position[i]) for i in np.where(position >= 0)[0]
    ):
        names[code] = name
    return Feature(codes, names)


def _rounded(values: Array) -> Array:
    # Parsers disagree about a decimal's last bit, and single precision is all that some engines keep.
    with np.errstate(over="ignore"):
        rounded = np.where(values == np.floor(values), values, values.astype(np.float32)) + 0.0
    return np.where(np.isfinite(rounded), rounded, np.nan)
