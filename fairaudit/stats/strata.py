"""Comparing two groups' rates within strata: Mantel and Haenszel (1959), Breslow and Day (1980)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import chdtrc

from fairaudit.stats.estimate import Array, plain, quietly
from fairaudit.stats.runs import Runs
from fairaudit.stats.shares import Share

# Breslow-Day's chi-square needs a few people in every cell, so sparser strata are left out of it.
LEAST_EXPECTED_COUNT = 2


@dataclass(frozen=True)
class StrataTables:
    """Two groups' rates, with an entry for each stratum that has people of both.

    Attributes:
        k1, n1: The first group's numerators and denominators.
        k2, n2: The second group's.
        runs: For many pairs of groups at once, whose each entry is. Results then have an entry for each pair.
        people: Where the counts are effective ones, the people that are really behind `n1` and `n2`.
    """

    k1: Array
    n1: Array
    k2: Array
    n2: Array
    runs: Runs | None = None
    people: tuple[Array, Array] | None = None

    @classmethod
    def of(cls, first: Share, second: Share, runs: Runs | None = None) -> "StrataTables":
        """From two shares whose fields are arrays, with an entry for each stratum."""
        both = np.asarray(first.total * second.total > 0)
        k1, n1, k2, n2 = (np.asarray(cells)[both] for share in (first, second) for cells in share.effective)
        return cls(k1, n1, k2, n2, runs and runs.take(both), (np.asarray(first.n)[both], np.asarray(second.n)[both]))

    @property
    def _runs(self) -> Runs:
        return self.runs or Runs.single(len(self.n1))

    def shares(self) -> tuple[Share, Share]:
        """Each group's rate under the weights n1 * n2 / (n1 + n2).

        Their ratio is the Mantel-Haenszel risk ratio, and their difference its risk difference.
        """
        weights = self.n1 * self.n2 / (self.n1 + self.n2)
        (first, second), runs = self.people or (self.n1, self.n2), self._runs
        return _weighted(self.k1, self.n1, first, weights, runs), _weighted(self.k2, self.n2, second, weights, runs)

    @quietly
    def chi_square(self, *, continuity: bool = True) -> Any:
        """Mantel and Haenszel's statistic."""
        total, both = self.n1 + self.n2, self.k1 + self.k2
        excess = abs(self._runs.sum(self.k1 - self.n1 * both / total))
        # An effective total may be under 2, though two people are behind it.
        freedom = np.maximum(total - 1, total / 2)
        variance = self._runs.sum(self.n1 * self.n2 * both * (total - both) / (total**2 * freedom))
        return plain(np.where(variance > 0, np.maximum(excess - 0.5 * continuity, 0) ** 2 / variance, 0))

    def p_value(self) -> Any:
        """That of `chi_square`."""
        return plain(chdtrc(1, self.chi_square()))

    @quietly
    def breslow_day(self) -> tuple[Any, Any]:
        """The statistic and p-value for "one odds ratio fits every stratum". NaN where it cannot be tested."""
        total, both = self.n1 + self.n2, self.k1 + self.k2
        full = np.minimum(self.n1, self.n2) * np.minimum(both, total - both) >= LEAST_EXPECTED_COUNT * total
        k1, n1, k2, n2, total, both = (x[full] for x in (self.k1, self.n1, self.k2, self.n2, total, both))
        runs = self._runs.take(full)
        above, below = runs.sum(k1 * (n2 - k2) / total), runs.sum(k2 * (n1 - k1) / total)
        odds = runs.spread(above / below)
        # The count that gives each table the common odds ratio: a quadratic's root, stable at odds = 1.
        linear, constant = odds * (n1 + both) + n2 - both, odds * n1 * both
        fitted = 2 * constant / (linear + np.sqrt(linear**2 - 4 * (odds - 1) * constant))
        precision = 1 / fitted + 1 / (n1 - fitted) + 1 / (both - fitted) + 1 / (n2 - both + fitted)
        testable = (runs.sum() >= 2) & (above * below > 0)
        statistic = np.where(testable, runs.sum((k1 - fitted) ** 2 * precision), np.nan)
        return plain(statistic), plain(chdtrc(runs.sum() - 1, statistic))


@quietly
def _weighted(k: Array, n: Array, people: Array, weights: Array, runs: Runs) -> Share:
    total, rates = runs.sum(weights), k / n
    count = np.minimum(runs.sum(weights * rates), total)
    size, variance = total**2 / runs.sum(weights**2 / n), runs.sum(weights**2 * rates * (1 - rates) / n)
    size = np.where(variance > 0, np.minimum(size, count * (total - count) / variance), size)
    return Share(*map(plain, (count, total, np.nan_to_num(size), runs.sum(people))))
