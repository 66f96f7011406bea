"""Tests of whether two proportions differ, and the correction for making many tests."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import ndtr

from fairaudit.stats.estimate import Array, plain, quietly
from fairaudit.stats.runs import in_batches, ranges
from fairaudit.stats.shares import Share

# The textbook figure is 5, but Holm's correction reads the far tail, where the normal curve fits later.
SMALL_EXPECTED_COUNT = 30


def p_value(first: Share, second: Share) -> Any:
    """Two-sided: Fisher's exact test for small counts, and the pooled z test otherwise."""
    cells = np.array(np.broadcast_arrays(*first.effective, *second.effective), dtype=float)
    k1, n1, k2, n2 = cells
    least = np.minimum(n1, n2) * np.minimum(k1 + k2, n1 + n2 - k1 - k2)
    small = (least < SMALL_EXPECTED_COUNT * (n1 + n2)) & (n1 * n2 > 0)
    p_values = np.asarray(2 * ndtr(-np.abs(z_score(first, second))))
    if small.any():
        p_values[small] = _fisher(cells[:, small])
    return plain(p_values)


@quietly
def z_score(first: Share, second: Share) -> Any:
    """The difference in standard errors, under the pooled rate. NaN when that rate is 0 or 1."""
    (k1, n1), (k2, n2) = first.effective, second.effective
    pooled = np.divide(k1 + k2, n1 + n2)
    variance = pooled * (1 - pooled) * (np.divide(1, n1) + np.divide(1, n2))
    return plain(np.where(variance > 0, (first.rate - second.rate) / np.sqrt(variance), np.nan))


def fisher_exact(first: Share, second: Share) -> Any:
    """The chance, with the margins fixed, of a table no likelier than this one."""
    cells = np.nan_to_num(np.array(np.broadcast_arrays(*first.effective, *second.effective), dtype=float))
    return plain(_fisher(cells.reshape(4, -1)).reshape(cells.shape[1:]))


def _fisher(cells: Array) -> Array:
    """`cells` has the rows k1, n1, k2 and n2, and a column for each table."""
    k1, n1, k2, n2 = cells.round()
    both = k1 + k2
    least = np.maximum(both - n2, 0)
    sizes, p_values = (np.minimum(n1, both) - least + 1).astype(int), np.empty(len(both))
    for batch in in_batches(sizes):
        table, k, starts = ranges(least[batch], sizes[batch])
        rest = both[batch][table] - k
        # Each table's odds over those of the table before it, in which the first group has one fewer.
        steps = (n1[batch][table] - k + 1) * (rest + 1) / np.maximum(k * (n2[batch][table] - rest), 1)
        log_odds = np.log(steps).cumsum()
        odds = np.exp(log_odds - np.maximum.reduceat(log_odds, starts)[table])
        # The margin keeps tables that tie with the observed one but for rounding.
        as_unlikely = log_odds <= log_odds[starts + (k1 - least)[batch].astype(int)][table] + 1e-6
        p_values[batch] = np.add.reduceat(odds * as_unlikely, starts) / np.add.reduceat(odds, starts)
    return np.minimum(p_values, 1)


def holm(p_values: Sequence[float] | Array, weights: Array | None = None) -> list[float]:
    """Holm's (1979) step-down corrected p-values, in the order given. With `weights`, each test has that share."""
    weights = np.ones(len(p_values)) if weights is None else weights
    per_weight = np.asarray(p_values, dtype=float) / weights
    order = np.argsort(per_weight, kind="stable")
    scaled = per_weight[order] * np.cumsum(weights[order][::-1])[::-1]
    corrected = np.empty(len(order))
    corrected[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return list(corrected.tolist())
