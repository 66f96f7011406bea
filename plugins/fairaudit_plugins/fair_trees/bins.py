"""Each feature as one byte a row, and a set of those bytes as words."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairaudit.preprocessing import as_numbers, group_names, is_numeric
from fairaudit.stats import Array

BINS = 256
MISSING = 0
#: One bin is for missing values. The last is for the numbers above every edge, or for all other categories.
MOST_LEVELS = BINS - 2
#: A rarer category is never named, since a leaf would give away its people's outcomes.
LEAST_ROWS = 5


@dataclass(eq=False)
class NumberBins:
    """Bin i + 1 has the numbers up to `levels[i]`."""

    name: str
    levels: Array
    had_missing: bool

    def codes(self, column: pd.Series) -> Array:
        values = as_numbers(column)
        return np.where(np.isnan(values), MISSING, np.searchsorted(self.levels, values) + 1)

    def describe(self, chosen: Array) -> str:
        """`chosen` marks a run of the bins that follow the missing one."""
        first, last = np.flatnonzero(chosen)[[0, -1]]
        upper = f" <= {self.levels[last]:.12g}" if last < len(self.levels) else ""
        if first == 0:
            return self.name + (upper or " is not missing")
        lower = f"{self.levels[first - 1]:.12g}"
        return f"{lower} < {self.name}{upper}" if upper else f"{self.name} > {lower}"


@dataclass(eq=False)
class CategoryBins:
    """Bin i + 1 has the category `levels[i]`, in any case."""

    name: str
    levels: list[str]
    had_missing: bool

    def codes(self, column: pd.Series) -> Array:
        cells, names = _names(column)
        known = {name.casefold(): code for code, name in enumerate(["", *self.levels])}
        return np.asarray(np.array([known.get(name.casefold(), len(self.levels) + 1) for name in names])[cells])

    def describe(self, chosen: Array) -> str:
        has_others = chosen[-1]
        names = [name for name, inside in zip(self.levels, chosen[:-1], strict=True) if inside != has_others]
        if len(names) > 1:
            return f"{self.name} is {'none' if has_others else 'one'} of {{{', '.join(names)}}}"
        return f"{self.name} is {'not ' if has_others else ''}{names[0] if names else 'missing'}"


Bins = NumberBins | CategoryBins


def learn_bins(name: str, column: pd.Series, least_rows: int) -> Bins:
    """Categories with fewer than `least_rows` share a bin."""
    boxed = ("integer", "floating", "mixed-integer-float", "decimal")
    if is_numeric(column) or (column.dtype == object and pd.api.types.infer_dtype(column) in boxed):
        values = as_numbers(column)
        return NumberBins(name, _edges(values[np.isfinite(values)]), bool(np.isnan(values).any()))
    cells, names = _names(column)
    spelt = pd.DataFrame({"name": names, "rows": np.bincount(cells, minlength=len(names))}).sort_values("name")
    merged = spelt.groupby(spelt["name"].map(str.casefold)).agg({"name": "first", "rows": "sum"})
    common = merged[(merged.index != "") & (merged["rows"] >= max(least_rows, LEAST_ROWS))].nlargest(
        MOST_LEVELS, "rows"
    )
    return CategoryBins(name, common.sort_index()["name"].tolist(), bool(merged["rows"][""]))


def to_codes(bins: list[Bins], frame: pd.DataFrame) -> Array:
    """A row for each feature, so that a histogram reads one stretch of memory."""
    codes = np.empty(frame.shape[::-1], dtype=np.uint8)
    for row, feature, (_, column) in zip(codes, bins, frame.items(), strict=True):
        row[:] = feature.codes(column)
    return codes


def condition(bins: Bins, chosen: Array) -> str:
    """In words, that a feature is in one of the `chosen` bins."""
    values = chosen[1 : len(bins.levels) + 2]
    if not values.any():
        return f"{bins.name} is missing"
    text = bins.describe(values)
    return f"({text}, or missing)" if chosen[MISSING] and bins.had_missing else text


def _edges(values: Array) -> Array:
    distinct, counts = np.unique(values, return_counts=True)
    below = np.arange(len(distinct) - 1)
    if len(below) > MOST_LEVELS:
        # Capped, so that one very common value, such as an income of 0, does not use up the quantiles.
        reached = np.cumsum(np.minimum(counts, len(values) / MOST_LEVELS))
        quantiles = np.searchsorted(reached, np.linspace(0, reached[-1], MOST_LEVELS + 2)[1:-1])
        below = np.intersect1d(quantiles, below)
    low, high = distinct[below], distinct[below + 1]
    middle = low / 2 + high / 2
    return np.where(middle < high, middle, low)


def _names(column: pd.Series) -> tuple[Array, list[str]]:
    """Each cell's position among the column's values as text, and those. The first is '', for an empty cell."""
    cells, distinct = pd.factorize(column)
    return cells + 1, ["", *group_names(pd.Series(distinct))]
