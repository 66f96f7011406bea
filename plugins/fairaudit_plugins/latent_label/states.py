"""A feature's discrete states: bins for numbers, and the common values for anything else."""

from bisect import insort
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd

from fairaudit.preprocessing import as_numbers, group_names, is_numeric
from fairaudit.stats import Array
from fairaudit_plugins.latent_label.network import log_likelihood

MAX_CATEGORIES = 100
#: Rarer categories share one state, so that a column of names or case numbers teaches nothing.
LEAST_ROWS = 5
#: The smallest bin, as a share of the rows.
LEAST_SHARE = 0.005


@dataclass
class States:
    """A number has `cuts`, each of which starts a bin. Anything else has `categories`, of which '' is 'missing'.

    With `rest` there is one more state: for missing numbers, or for all other categories.
    """

    cuts: list[float] | None
    categories: list[str]
    rest: bool

    @classmethod
    def learn(cls, column: pd.Series, y: Array, bins: int) -> Self:
        if is_numeric(column) and column.notna().any():
            values = _numbers(column)
            missing = np.isnan(values)
            return cls(_cuts(values[~missing], y[~missing], bins), [], bool(missing.any()))
        codes, keys = _keys(column)
        counts = pd.Series(np.bincount(codes)).groupby(keys).sum()
        common = counts[counts >= LEAST_ROWS].nlargest(MAX_CATEGORIES)
        return cls(None, sorted(common.index), len(common) < len(counts))

    @property
    def names(self) -> list[str]:
        if self.cuts is None:
            return [name or "(missing)" for name in self.categories] + ["(other)"] * self.rest
        return [f"[{low}, {high})" for low, high in pairwise([-np.inf, *self.cuts, np.inf])] + ["(missing)"] * self.rest

    def codes(self, column: pd.Series) -> Array:
        """Each cell's state, or -1 where training had nothing like it."""
        rest = len(self.names) - 1 if self.rest else -1
        if self.cuts is not None:
            values = _numbers(column)
            return np.where(np.isnan(values), rest, np.searchsorted(self.cuts, values, side="right"))
        codes, keys = _keys(column)
        states = pd.Index(self.categories, dtype=object).get_indexer(keys)
        return np.asarray(np.where(states < 0, rest, states)[codes])


def _cuts(values: Array, y: Array, bins: int) -> list[float]:
    """Cut where the label changes most, for as long as a cut gains more likelihood than BIC charges for it.

    Quantiles would give a column of 90% zeros one bin, and a useless column many.
    """
    distinct, position = np.unique(values, return_inverse=True)
    classes = int(y.max()) + 1
    below = np.bincount((position + 1) * classes + y, minlength=(len(distinct) + 1) * classes)
    below = below.reshape(-1, classes).cumsum(axis=0)
    least, charge = max(LEAST_ROWS, len(values) * LEAST_SHARE), max(classes - 1, 1) * np.log(len(values)) / 2

    @cache
    def best(start: int, stop: int) -> tuple[float, int]:
        left, right = below[start:stop] - below[start], below[stop] - below[start:stop]
        gain = log_likelihood(left) + log_likelihood(right) - log_likelihood(right[0])
        gain[np.minimum(left.sum(axis=1), right.sum(axis=1)) < least] = -np.inf
        return gain.max(), start + int(gain.argmax())

    edges = [0, len(distinct)]
    for _ in range(bins - 1):
        gain, cut = max(best(start, stop) for start, stop in pairwise(edges))
        if gain <= charge:
            break
        insort(edges, cut)
    return [float(distinct[edge]) for edge in edges[1:-1]]


def _keys(column: pd.Series) -> tuple[Array, Array]:
    """Each cell's position among the column's distinct values, and those values without regard to spelling."""
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    return codes, np.array([name.casefold() for name in group_names(pd.Series(distinct))], dtype=object)


def _numbers(column: pd.Series) -> Array:
    """An infinity becomes the largest finite number, and so falls in an outer bin."""
    return np.asarray(np.nan_to_num(as_numbers(column), nan=np.nan))
