"""Comparing two groups' rates within strata: Mantel and Haenszel (1959), Breslow and Day (1980)."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from fairaudit.stats.estimate import Array
from fairaudit.stats.shares import Share

# Breslow-Day's chi-square needs a few people in every cell, so sparser strata are left out of it.
LEAST_EXPECTED_COUNT = 2


@dataclass(frozen=True)
class StrataTables:
    """`k1` of `n1` against `k2` of `n2`, with an entry for each stratum that has people of both groups."""

    k1: Array
    n1: Array
    k2: Array
    n2: Array

    @classmethod
    def of(cls, first: Share, second: Share) -> "StrataTables":
        """From two shares whose fields are arrays, with an entry for each stratum."""
        both = np.asarray(first.total * second.total > 0)
        with np.errstate(divide="ignore", invalid="ignore"):
            k1, n1, k2, n2 = (np.asarray(each)[both] for share in (first, second) for each in share.effective)
        return cls(k1, n1, k2, n2)

    def shares(self) -> tuple[Share, Share]:
        """Each group's rate under the weights n1 * n2 / (n1 + n2).

        Their ratio is the Mantel-Haenszel risk ratio, and their difference its risk difference.
        """
        weights = self.n1 * self.n2 / (self.n1 + self.n2)
        return _weighted(self.k1, self.n1, weights), _weighted(self.k2, self.n2, weights)

    def chi_square(self, *, continuity: bool = True) -> float:
        total, both = self.n1 + self.n2, self.k1 + self.k2
        excess = abs(np.sum(self.k1 - self.n1 * both / total))
        variance = np.sum(self.n1 * self.n2 * both * (total - both) / (total**2 * np.maximum(total - 1, 1)))
        return float(max(excess - 0.5 * continuity, 0) ** 2 / variance) if variance else 0.0

    def p_value(self) -> float:
        return float(chdtrc(1, self.chi_square()))

    def breslow_day(self) -> tuple[float, float]:
        """The statistic and p-value for "one odds ratio fits every stratum". NaN where it cannot be tested."""
        total, both = self.n1 + self.n2, self.k1 + self.k2
        full = np.minimum(self.n1, self.n2) * np.minimum(both, total - both) >= LEAST_EXPECTED_COUNT * total
        k1, n1, k2, n2, total, both = (x[full] for x in (self.k1, self.n1, self.k2, self.n2, total, both))
        above, below = np.sum(k1 * (n2 - k2) / total), np.sum(k2 * (n1 - k1) / total)
        if len(total) < 2 or not above or not below:
            return math.nan, math.nan
        odds = above / below
        # The count that gives each table the common odds ratio: a quadratic's root, stable at odds = 1.
        linear, constant = odds * (n1 + both) + n2 - both, odds * n1 * both
        fitted = 2 * constant / (linear + np.sqrt(linear**2 - 4 * (odds - 1) * constant))
        precision = 1 / fitted + 1 / (n1 - fitted) + 1 / (both - fitted) + 1 / (n2 - both + fitted)
        statistic = float(np.sum((k1 - fitted) ** 2 * precision))
        return statistic, float(chdtrc(len(total) - 1, statistic))


def _weighted(k: Array, n: Array, weights: Array) -> Share:
    total = float(weights.sum())
    if not total:
        return Share(0, 0)
    count = min(float(np.sum(weights * (k / n))), total)
    size = total**2 / np.sum(weights**2 / n)
    if variance := np.sum(weights**2 * (k / n) * (1 - k / n) / n):
        size = min(size, count * (total - count) / variance)
    return Share(count, total, float(size), float(n.sum()))
