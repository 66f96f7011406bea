"""How one feature follows from its causes, and what it would have been with other causes.

Each mechanism works on a column as numbers: a quantity with NaN for missing, or a category's code.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pandas as pd

from fairaudit.stats import Array

Kind = Literal["additive", "ranked", "categorical", "group"]
#: A number with no more values than this, or with this share of people on one value, is not a mean plus noise.
FEW_VALUES, LUMP = 20, 0.2
MAX_CATEGORIES, LEAST_PEOPLE = 50, 5
#: The share of every distribution that is taken from everyone's, so that nothing is impossible.
SMOOTHING = 1e-4
#: Takes a person's own value, their causes, the causes they would have had, and a uniform draw.
Regenerate = Callable[[Array, list[Array], list[Array], Array], Array]


@dataclass(frozen=True, eq=False)
class Variable:
    """A column, for the people that the causal model is fitted to."""

    kind: Kind
    values: Array

    @classmethod
    def of(cls, column: pd.Series, family: str | None) -> Self:
        if family in ("categorical", "bernoulli") or column.dtype.kind not in "iuf":
            return cls("categorical", pd.factorize(column, use_na_sentinel=False)[0].astype(float))
        values = column.to_numpy(dtype=float, na_value=np.nan)
        values = np.where(np.isfinite(values), values, np.nan)
        counts = np.unique(values[~np.isnan(values)], return_counts=True)[1]
        lumpy = len(counts) <= FEW_VALUES or counts.max() >= LUMP * counts.sum()
        return cls("ranked" if family == "poisson" or (lumpy and family is None) else "additive", values)

    @classmethod
    def groups(cls, codes: Array) -> Self:
        return cls("group", codes.astype(float))

    @cached_property
    def examples(self) -> Array:
        """For each category, a row that has it."""
        return np.unique(self.values, return_index=True)[1]

    @cached_property
    def seen(self) -> Array:
        return np.asarray(~np.isnan(self.values))

    @cached_property
    def _distinct(self) -> tuple[Array, Array, Array]:
        """The values in order, the people with each, and the bin of each."""
        values, counts = np.unique(self.values[self.seen], return_counts=True)
        if self.kind == "categorical":
            rank = np.argsort(np.argsort(-counts, kind="stable"))
            bins = np.where((rank < MAX_CATEGORIES) & (counts >= LEAST_PEOPLE), rank, MAX_CATEGORIES)
        elif self.kind == "group" or len(values) <= FEW_VALUES:
            bins = np.arange(len(values))
        else:
            # Capped, so that a lump at one value leaves enough bins for the rest.
            mass = np.minimum(counts, 2 * counts.sum() / FEW_VALUES)
            bins = (np.cumsum(mass) - mass / 2) * FEW_VALUES // mass.sum()
        return values, counts, np.unique(bins, return_inverse=True)[1]

    @cached_property
    def size(self) -> int:
        """The number of bins."""
        return int(self._distinct[2].max(initial=-1)) + 1

    @cached_property
    def is_free_text(self) -> bool:
        """Whether most people have a category too rare to model, as they do with names or documents."""
        if self.kind != "categorical":
            return False
        counts = np.sort(self._distinct[1])[::-1][:MAX_CATEGORIES]
        return bool(counts[counts >= LEAST_PEOPLE].sum() < len(self.values) / 2)

    def bins(self, values: Array) -> Array:
        """A missing value's is `size`."""
        distinct, _, bins = self._distinct
        return np.asarray(np.append(bins, self.size)[np.searchsorted(distinct, values)])

    @cached_property
    def _line(self) -> tuple[Array, Array, Array]:
        """Everyone's values lined up by bin, and where each bin starts and how long it is."""
        distinct, counts, bins = self._distinct
        order, lengths = np.argsort(bins, kind="stable"), np.bincount(bins, counts).astype(int)
        return np.repeat(distinct[order], counts[order]), np.cumsum(lengths) - lengths, lengths

    def place(self, values: Array, uniform: Array) -> Array:
        """How far through its bin each value is, from 0 to 1. For a quantity only."""
        (line, starts, lengths), bins = self._line, self.bins(values)
        first, last = np.searchsorted(line, values), np.searchsorted(line, values, side="right")
        return np.asarray((first + uniform * (last - first) - starts[bins]) / lengths[bins])

    def value_at(self, bins: Array, place: Array) -> Array:
        line, starts, lengths = self._line
        return np.asarray(line[starts[bins] + np.clip(place * lengths[bins], 0, lengths[bins] - 1).astype(int)])

    def terms(self, values: Array) -> Array:
        """As a cause in a linear equation. A missing number counts as the mean."""
        if self.kind in ("categorical", "group") or not self.size:
            return np.asarray(self.bins(values)[:, None] == np.arange(self.size), dtype=float)
        return np.asarray(np.nan_to_num((values - np.nanmean(self.values)) / (np.nanstd(self.values) or 1))[:, None])


class Additive:
    """A linear function of the causes, plus an error that the person keeps."""

    def __init__(self, own: Variable, causes: list[Variable]) -> None:
        self._causes, self._seen, self._values = causes, own.seen, own.values[own.seen]
        self._known = self._terms([cause.values[own.seen] for cause in causes])
        self._whole = bool((self._values % 1 == 0).all())

    def _terms(self, causes: list[Array]) -> Array:
        return np.column_stack([np.ones(len(causes[0])), *map(Variable.terms, self._causes, causes)])

    def fit(self, weight: Array) -> Regenerate:
        weighted = self._known.T * weight[self._seen]
        slopes = np.linalg.lstsq(weighted @ self._known, weighted @ self._values, rcond=1e-11)[0]

        def regenerate(own: Array, before: list[Array], after: list[Array], uniform: Array) -> Array:
            change = (self._terms(after) - self._terms(before)) @ slopes
            # The model is asked only about values that the column could hold. Rounding at random adds no bias.
            change = np.floor(change + uniform) if self._whole else change
            return np.asarray(np.clip(own + change, self._values.min(), self._values.max()))

        return regenerate


class Binned:
    """A multinomial logit of the feature's bin on its causes' bins, by iterative proportional fitting."""

    def __init__(self, own: Variable, causes: list[Variable]) -> None:
        self._own, self._causes = own, causes
        levels = np.column_stack([cause.bins(cause.values[own.seen]) for cause in causes])
        pattern = np.zeros(len(levels), dtype=int)
        for column in levels.T:
            _, first, pattern = np.unique(pattern * (column.max() + 1) + column, return_index=True, return_inverse=True)
        self._levels = levels[first].T
        self._cell = pattern * own.size + own.bins(own.values[own.seen])

    def _totals(self, table: Array, cause: int) -> Array:
        """A table with a row for each pattern of causes, added up by one cause's bins."""
        size = self._own.size
        cells = self._levels[cause][:, None] * size + np.arange(size)
        return np.bincount(cells.ravel(), table.ravel(), (self._causes[cause].size + 1) * size).reshape(-1, size)

    def fit(self, weight: Array) -> Regenerate:
        size = self._own.size
        table = np.bincount(self._cell, weight[self._own.seen], self._levels.shape[1] * size).reshape(-1, size)
        people, overall = table.sum(axis=1, keepdims=True), table.sum(axis=0) / table.sum()
        table += SMOOTHING * (people * overall - table)
        observed = [self._totals(table, cause) for cause in range(len(self._causes))]
        factors, fitted = [np.ones_like(totals) for totals in observed], people * overall
        for _ in range(50):
            previous = fitted
            for cause, (levels, wanted) in enumerate(zip(self._levels, observed, strict=True)):
                ratio = np.divide(wanted, self._totals(fitted, cause), out=np.ones_like(wanted), where=wanted > 0)
                factors[cause] *= ratio
                fitted = fitted * ratio[levels]
                fitted *= people / fitted.sum(axis=1, keepdims=True)
            if abs(fitted - previous).sum() < 1e-4 * people.sum():
                break

        def chances(causes: list[Array]) -> Array:
            odds = overall
            for factor, variable, values in zip(factors, self._causes, causes, strict=True):
                odds = odds * factor[variable.bins(values)]
            return np.asarray(odds / odds.sum(axis=1, keepdims=True))

        def regenerate(own: Array, before: list[Array], after: list[Array], uniform: Array) -> Array:
            couple = _least_change if self._own.kind == "categorical" else _same_rank
            return couple(self._own, own, chances(before), chances(after), uniform)

        return regenerate


def _same_rank(variable: Variable, own: Array, before: Array, after: Array, uniform: Array) -> Array:
    """One uniform draw goes through both distribution functions."""
    rows, bins = np.arange(len(own)), variable.bins(own)
    rank = before.cumsum(axis=1)[rows, bins] - (1 - variable.place(own, uniform)) * before[rows, bins]
    return variable.value_at(*_invert(after, rank))


def _least_change(variable: Variable, own: Array, before: Array, after: Array, uniform: Array) -> Array:
    """The maximal coupling: people leave only a category that shrinks, and only for one that grows.

    Unlike a draw through the distribution functions, it does not depend on the order of the categories.
    """
    rows, bins = np.arange(len(own)), variable.bins(own)
    leaving = 1 - after[rows, bins] / before[rows, bins]
    growth = np.maximum(after - before, 0)
    moves = np.flatnonzero((uniform < leaving) & growth.any(axis=1))
    new = own.copy()
    new[moves] = variable.value_at(*_invert(growth[moves], (uniform * growth.sum(axis=1))[moves] / leaving[moves]))
    return new


def _invert(mass: Array, rank: Array) -> tuple[Array, Array]:
    """The bin in which each row's cumulative mass reaches `rank`, and how far through it."""
    rows, ends = np.arange(len(rank)), mass.cumsum(axis=1)
    bins = (ends[:, :-1] <= rank[:, None]).sum(axis=1)
    return bins, 1 - (ends[rows, bins] - rank) / np.maximum(mass[rows, bins], 1e-300)
