"""Individual rows, for the metrics that counts cannot give: all of them, or a weighted sample."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from fairaudit.evidence.cutoff import Cutoff
from fairaudit.evidence.sampling import sample
from fairaudit.evidence.tally import Tally
from fairaudit.records.roles import INPUT
from fairaudit.stats import Moments
from fairaudit.stats.estimate import Array
from fairaudit.tables.table import DataTable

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


def read_rows(records: DataTable, tally: Tally, cutoff: Cutoff | None, seed: int) -> Rows:
    """Every audited row or, above `MAX_ROWS`, a seeded sample in which small groups stay whole."""
    is_sample = tally.rows.sum() > MAX_ROWS
    frame = sample(records, MAX_ROWS, seed) if is_sample else records.frame

    def collect(names: list[str]) -> nw.DataFrame[Any]:
        if is_sample:
            return records.collect(frame.select(*names, "chance", "draw")).sort("draw")
        return records.collect(frame.select(names))

    found = code_batch(
        collect([name for name in records.columns if not name.startswith((INPUT, "stratum "))]), tally, cutoff
    )
    weight = found["count"] * found["weight"] / found["chance"]
    keep = np.flatnonzero((found["decision"] >= 0) & (weight > 0))
    if is_sample:
        weight[keep] = _calibrated(weight[keep], found["groups"][keep], tally)
    # Survey weights are scaled so that they too add up to the people.
    weight *= tally.people[tally.audited].sum() / weight[keep].sum() if len(tally.layers) > 1 else 1
    inputs = cache(lambda: inputs_of(collect([name for name in records.columns if name.startswith(INPUT)])))
    rows = Rows(
        found["label"],
        found["decision"],
        found["score"],
        weight,
        found["count"],
        found["groups"],
        np.arange(len(weight)),
        inputs,
    )
    return rows.take(keep[np.argsort(rows.score[keep], kind="stable")])


def _calibrated(weight: Array, groups: Array, tally: Tally) -> Array:
    """Scaled so that the rows of each combination of groups add up to its true total."""
    mixer = np.random.default_rng(0).integers(1, 2**62, groups.shape[1])
    keys, position = np.unique(tally.codes.astype(np.int64) @ mixer, return_inverse=True)
    totals = np.bincount(position, tally.layers[len(tally.layers) > 1] * tally.audited)
    cell = np.searchsorted(keys, groups.astype(np.int64) @ mixer)
    return np.asarray(weight * totals[cell] / np.bincount(cell, weight)[cell])


def code_batch(batch: nw.DataFrame[Any], tally: Tally, cutoff: Cutoff | None) -> dict[str, Array]:
    """Some records as numbers, read just as the tally read them."""
    import pandas as pd

    def numbers(name: str, default: float) -> Array:
        if name not in batch.columns:
            return np.full(len(batch), default)
        values: Array = batch[name].to_pandas().to_numpy(dtype=float, na_value=np.nan)
        return values

    def coded(name: str, code: Callable[[object], int]) -> Array:
        position, distinct = pd.factorize(batch[name].to_pandas())
        codes: Array = np.array([*map(code, distinct.tolist()), code(None)], dtype=np.int16)[position]
        return codes

    score = numbers("score", np.nan)
    if tally.label_classes:
        label = coded("label", tally.label_classes.code).astype(float)
        label[label < 0] = np.nan
    else:
        label = numbers("label", np.nan)
    if tally.decision_classes:
        decision = coded("decision", tally.decision_classes.code)
    elif "decision" in batch.columns:
        decision = np.nan_to_num(numbers("decision", -1), nan=-1)
    elif cutoff:
        decision = np.where(np.isnan(score), -1, cutoff.positive(score))
    else:
        decision = np.nan_to_num(label, nan=-1)
    groups = np.zeros((len(batch), len(tally.categories)), dtype=np.int16)
    for index, each in enumerate(tally.categories):
        groups[:, index] = coded(f"group {index}", each.code)
    factors = {name: numbers(name, 1.0) for name in ("count", "weight", "chance")}
    return {"label": label, "decision": decision.astype(np.int8), "score": score, "groups": groups} | factors


def inputs_of(batch: nw.DataFrame[Any]) -> pd.DataFrame:
    """A model's columns among some records, under their own names."""
    names = [name for name in batch.columns if name.startswith(INPUT)]
    return batch.select(names).to_pandas().rename(columns=lambda name: name.removeprefix(INPUT))
