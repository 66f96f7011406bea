"""Tests of whether two proportions differ, and the correction for making many tests."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.special import gammaln

from fairaudit.stats.shares import Share

# The textbook figure is 5, but Holm's correction reads the far tail, where the normal curve fits later.
SMALL_EXPECTED_COUNT = 30


def p_value(first: Share, second: Share) -> float:
    """Two-sided: Fisher's exact test for small counts, and the pooled z test otherwise."""
    (k1, n1), (k2, n2) = first.effective, second.effective
    if min(n1, n2) * min(k1 + k2, n1 + n2 - k1 - k2) < SMALL_EXPECTED_COUNT * (n1 + n2):
        return fisher_exact(first, second)
    return math.erfc(abs(z_score(first, second)) / math.sqrt(2))


def z_score(first: Share, second: Share) -> float:
    """The difference in standard errors, under the pooled rate. NaN when that rate is 0 or 1."""
    (k1, n1), (k2, n2) = first.effective, second.effective
    pooled = (k1 + k2) / (n1 + n2)
    variance = pooled * (1 - pooled) * (1 / n1 + 1 / n2)
    return (first.rate - second.rate) / math.sqrt(variance) if variance > 0 else math.nan


def fisher_exact(first: Share, second: Share) -> float:
    """The chance, with the margins fixed, of a table no likelier than this one."""
    one, two = sorted((round(count), round(total)) for count, total in (first.effective, second.effective))
    return _fisher(*one, *two)


@lru_cache(maxsize=65536)
def _fisher(k1: int, n1: int, k2: int, n2: int) -> float:
    both = k1 + k2
    least = max(0, both - n2)
    k = np.arange(least, min(n1, both) + 1)
    log_odds = -(gammaln(k + 1) + gammaln(n1 - k + 1) + gammaln(both - k + 1) + gammaln(n2 - both + k + 1))
    odds = np.exp(log_odds - log_odds.max())
    # The margin keeps tables that tie with the observed one but for rounding.
    return min(float(odds[log_odds <= log_odds[k1 - least] + 1e-6].sum() / odds.sum()), 1.0)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's (1979) step-down corrected p-values, in the order given."""
    order = np.argsort(p_values, kind="stable")
    scaled = np.asarray(p_values, dtype=float)[order] * np.arange(len(order), 0, -1)
    corrected = np.empty(len(order))
    corrected[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return list(map(float, corrected))
