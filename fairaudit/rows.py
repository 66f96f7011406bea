"""Individual rows, for the metrics that counts cannot give: all of them, or a weighted sample."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from fairaudit.cutoff import Cutoff
from fairaudit.roles import INPUT
from fairaudit.stats import Moments
from fairaudit.stats.estimate import Array
from fairaudit.tables.table import Table
from fairaudit.tally import Tally

if TYPE_CHECKING:
    import narwhals as nw
    import pandas as pd

MAX_ROWS = 1_000_000


@dataclass(frozen=True, eq=False)
class Rows:
    """Audited rows, from the lowest score up. `label` and `score` are NaN where they are missing.

    A row stands for `weight` people, of whom `count` were really seen. The two differ in a sample.
    """

    label: Array
    decision: Array
    score: Array
    weight: Array
    count: Array
    #: A column for each sensitive attribute: the number of the row's group, or -1 where it is unknown.
    groups: Array
    position: Array
    load_inputs: Callable[[], pd.DataFrame] = field(repr=False)

    def __len__(self) -> int:
        return len(self.weight)

    def take(self, which: Array) -> Rows:
        """Some of the rows, by a mask or by their positions."""
        columns = (self.label, self.decision, self.score, self.weight, self.count, self.groups, self.position)
        label, decision, score, weight, count, groups, position = (column[which] for column in columns)
        return Rows(label, decision, score, weight, count, groups, position, self.load_inputs)

    def having(self, *columns: str) -> Rows:
        """The rows in which none of the columns, 'label' or 'score', is missing."""
        missing = np.any([np.isnan(getattr(self, column)) for column in columns], axis=0)
        return self.take(~missing) if missing.any() else self

    @property
    def inputs(self) -> pd.DataFrame:
        """The features and the sensitive columns, as a model takes them."""
        return self.load_inputs().iloc[self.position]

    @property
    def people(self) -> float:
        return float(self.weight.sum())

    @property
    def size(self) -> float:
        """The number of unweighted people who would give the same precision (Kish)."""
        return self.size_of(slice(None))

    def size_of(self, which: Array | slice) -> float:
        weight = self.weight[which]
        return float(weight.sum() ** 2 / np.sum(weight**2 / self.count[which])) if len(weight) else 0.0

    def moments(self, values: Array) -> Moments:
        return Moments.of(values, self.weight, self.people, self.size)


def read_rows(records: Table, tally: Tally, cutoff: Cutoff | None, seed: int) -> Rows:
    """Every audited row or, above `MAX_ROWS`, a seeded sample in which small groups stay whole."""
    sampler = _Sampler(tally, seed) if tally.rows[tally.audited].sum() > MAX_ROWS else None
    names = [name for name in records.columns if not name.startswith((INPUT, "stratum "))]
    parts, offset = [], 0
    for batch in records.batches(records.frame.select(names)):
        columns = code_batch(batch, tally, cutoff) | {"line": offset + np.arange(len(batch))}
        offset += len(batch)
        keep = (columns["decision"] >= 0) & (columns["count"] > 0)
        if sampler:
            keep &= sampler.draw(columns["groups"])
        parts.append({name: column[keep] for name, column in columns.items()})
    found = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    weight = sampler.weights(found["groups"], found["count"]) if sampler else found["count"]
    lines = found["line"]
    inputs = cache(lambda: _read_inputs(records, lines))
    rows = Rows(
        found["label"],
        found["decision"],
        found["score"],
        weight,
        found["count"],
        found["groups"],
        np.arange(len(lines)),
        inputs,
    )
    return rows.take(np.argsort(rows.score, kind="stable"))


def code_batch(batch: nw.DataFrame[Any], tally: Tally, cutoff: Cutoff | None) -> dict[str, Array]:
    """Some records as numbers, read just as the tally read them."""
    import pandas as pd

    def numbers(name: str, default: float) -> Array:
        if name not in batch:
            return np.full(len(batch), default)
        values: Array = batch[name].to_pandas().to_numpy(dtype=float, na_value=np.nan)
        return values

    def coded(name: str, code: Callable[[object], int]) -> Array:
        position, distinct = pd.factorize(batch[name].to_pandas())
        codes: Array = np.array([*map(code, distinct.tolist()), -1], dtype=np.int16)[position]
        return codes

    score = numbers("score", np.nan)
    if tally.label_classes:
        label = coded("label", tally.label_classes.code).astype(float)
        label[label < 0] = np.nan
    else:
        label = numbers("label", np.nan)
    if tally.decision_classes:
        decision = coded("decision", tally.decision_classes.code)
    elif "decision" in batch:
        decision = np.nan_to_num(numbers("decision", -1), nan=-1)
    elif cutoff:
        decision = np.where(np.isnan(score), -1, cutoff.positive(score))
    else:
        decision = np.nan_to_num(label, nan=-1)
    groups = np.column_stack([coded(f"group {i}", each.code) for i, each in enumerate(tally.categories)])
    count = numbers("count", 1.0)
    return {"label": label, "decision": decision.astype(np.int8), "score": score, "count": count, "groups": groups}


def inputs_of(batch: nw.DataFrame[Any]) -> pd.DataFrame:
    """A model's columns among some records, under their own names."""
    names = [name for name in batch.columns if name.startswith(INPUT)]
    return batch.select(names).to_pandas().rename(columns=lambda name: name.removeprefix(INPUT))


def _read_inputs(records: Table, lines: Array) -> pd.DataFrame:
    import pandas as pd

    parts, offset = [], 0
    for batch in records.batches(records.frame.select([name for name in records.columns if name.startswith(INPUT)])):
        start, stop = np.searchsorted(lines, [offset, offset + len(batch)])
        parts.append(inputs_of(batch).iloc[lines[start:stop] - offset])
        offset += len(batch)
    return pd.concat(parts, ignore_index=True)


class _Sampler:
    """Draws about the same number of rows from each combination of groups, or all that it has."""

    def __init__(self, tally: Tally, seed: int) -> None:
        self._random = np.random.default_rng(seed)
        self._mixer = np.random.default_rng(0).integers(1, 2**62, len(tally.groups))
        self._keys, position = np.unique(self._key(np.column_stack(tally.groups)), return_inverse=True)
        rows = np.bincount(position, tally.rows * tally.audited)
        self._people = np.bincount(position, tally.people * tally.audited)
        # The cap at which the combinations, each cut down to it, add up to MAX_ROWS.
        ordered = np.sort(rows)
        cap = np.max((MAX_ROWS - (np.cumsum(ordered) - ordered)) / np.arange(len(rows), 0, -1))
        self._chance = np.minimum(cap / np.maximum(rows, 1), 1)

    def _key(self, groups: Array) -> Array:
        key: Array = groups.astype(np.int64) @ self._mixer
        return key

    def _cell(self, groups: Array) -> Array:
        return np.searchsorted(self._keys, self._key(groups))

    def draw(self, groups: Array) -> Array:
        drawn: Array = self._random.random(len(groups)) < self._chance[self._cell(groups)]
        return drawn

    def weights(self, groups: Array, count: Array) -> Array:
        """Scaled so that each combination's rows add up to its true number of people."""
        cell = self._cell(groups)
        weights: Array = count * self._people[cell] / np.bincount(cell, count)[cell]
        return weights
