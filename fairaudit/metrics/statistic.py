"""Any value that a group has, and its ratio or difference between groups, pooled or within strata."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import chdtrc, ndtri

from fairaudit.evidence.evidence import Evidence
from fairaudit.evidence.groups import Group, Groups
from fairaudit.evidence.pairs import Pairs
from fairaudit.metrics.adjustment import Stratified
from fairaudit.metrics.comparison import Comparable, Comparison, Contrast
from fairaudit.records.roles import ESTIMATED
from fairaudit.schema import Measurement, Unit
from fairaudit.stats import ALPHA, Array, Estimate, Runs, t_quantile
from fairaudit.stats.contrasts import between, over, p_value_of
from fairaudit.stats.estimate import quietly

#: With fewer people of either group, a stratum's own intervals are too wide to add to the others'.
LEAST_IN_STRATUM = 5
#: A figure that leaves out more of both groups than this, in strata where it is undefined, cannot show a pass.
MOST_LEFT_OUT = 0.1


@dataclass(kw_only=True, eq=False)
class Statistic(Comparable["StatisticComparison"]):
    """A value for everyone and for each group. If it has an interval, its `ratio` or `difference` can be checked.

    Attributes:
        compute: Takes a `Group` and returns its `Estimate`.
        higher_is: As for a `Comparison`.
    """

    compute: Callable[[Group], Estimate]
    _computed: WeakKeyDictionary[Groups, Estimate] = field(default_factory=WeakKeyDictionary, init=False, repr=False)

    def estimates(self, groups: Groups) -> Estimate:
        if groups not in self._computed:
            self._computed[groups] = Estimate.join([self._of(group) for group in groups])
        return self._computed[groups]

    def _of(self, group: Group) -> Estimate:
        has_no_rows = group.attribute == ESTIMATED and not self.on_estimated_groups
        return Estimate.undefined("It needs each person's group.") if has_no_rows else self.compute(group)

    def measure(self, evidence: Evidence) -> Iterable[Measurement]:
        return self.measurements(evidence.groups, self.estimates(evidence.groups))

    def _comparison(self, is_ratio: bool, **described: Any) -> "StatisticComparison":
        unit: Unit = "ratio" if is_ratio else "points" if self.unit == "share" else self.unit
        unit = "number" if unit == "ratio" and not is_ratio else unit
        return StatisticComparison(of=self, unit=unit, on_estimated_groups=self.on_estimated_groups, **described)


@dataclass(kw_only=True, eq=False)
class StatisticComparison(Comparison):
    """A ratio or a difference of a statistic, as `Statistic.ratio` and `Statistic.difference` make it."""

    of: Statistic

    def within_strata(self) -> Comparison | None:
        return None if self.is_pair_by_pair else StatisticWithinStrata.over(self)

    def contrasts(self, pairs: Pairs) -> Contrast:
        estimates = self.of.estimates(pairs.groups)
        own, other = estimates.take(pairs.first), estimates.take(pairs.second)
        persons = _persons(estimates, pairs.groups)
        return self.compare(own, other, np.minimum(persons[pairs.first], persons[pairs.second]) - 1, pairs)

    def scale(self, pairs: Pairs) -> float:
        """What a difference is measured in. A subclass may standardize it."""
        return 1

    @quietly
    def compare(self, own: Estimate, other: Estimate, freedom: Array, pairs: Pairs) -> Contrast:
        difference = between(own, other)
        if self.unit == "ratio":
            estimate, is_negative = over(own, other), np.minimum(own.value, other.value) < 0
            estimate = estimate.where(is_negative, Estimate.undefined("A value under 0 has no ratio.", own.n))
        else:
            scale = self.scale(pairs)
            estimate = Estimate(difference.value / scale, difference.low / scale, difference.high / scale, own.n)
        unknown = Estimate.undefined("It is undefined for one of the two groups.", own.n)
        return Contrast(estimate.where(~difference.defined, unknown), own, other, p_value_of(difference, freedom))


@dataclass(kw_only=True, eq=False)
class StatisticWithinStrata(Stratified):
    """Each group's value is the mean of its values in the strata, with Mantel and Haenszel's weights."""

    pooled: StatisticComparison

    def _strata(self, pairs: Pairs) -> tuple[Estimate, Estimate, Array, Runs]:
        """In each stratum that has people of both groups: their estimates, and two rows of their people."""
        within, runs = pairs.within_strata
        estimates = self.pooled.of.estimates(within.groups)
        persons = _persons(estimates, within.groups)[np.array([within.first, within.second])]
        return estimates.take(within.first), estimates.take(within.second), persons, runs

    @quietly
    def contrasts(self, pairs: Pairs) -> Contrast:
        own, other, persons, runs = self._strata(pairs)
        shared, defined = np.array([runs.sum(own.n), runs.sum(other.n)]), own.defined & other.defined
        own, other, persons, runs = own.take(defined), other.take(defined), persons[:, defined], runs.take(defined)
        weights = own.n * other.n / (own.n + other.n)
        weights, freedom = weights / runs.spread(runs.sum(weights)), runs.sum(persons.min(axis=0) - 1)
        values = [np.where(runs.sum() > 0, runs.sum(weights * side.value), np.nan) for side in (own, other)]

        # Among several small strata, the scatter of their gaps tells the error better than their own intervals do.
        small = persons.min(axis=0) < LEAST_IN_STRATUM - 1e-9
        small &= runs.spread(runs.sum(small)) >= LEAST_IN_STRATUM
        multiple = runs.spread(np.nan_to_num(values[0] / values[1], posinf=1)) if self.unit == "ratio" else 1
        scatter = _scatter((own.value - multiple * other.value)[small], weights[small], runs.take(small))
        # A person who is in several of them is one piece of evidence.
        scatter *= np.maximum(runs.sum(persons[0]) / pairs.groups.persons[pairs.first], 1)
        freedom = np.where(scatter > 0, runs.sum(np.where(small, 1, persons.min(axis=0) - 1)) - 1, freedom)

        def combined(side: Estimate, value: Array, people: Array, more: Any) -> Estimate:
            errors = weights * abs(np.array([side.low, side.high]) - side.value) / t_quantile(people - 1)
            arms = [np.sqrt(runs.sum(np.where(small, 0, error) ** 2) + more) * t_quantile(freedom) for error in errors]
            return Estimate(value, value - arms[0], value + arms[1], runs.sum(side.n))

        sides = combined(own, values[0], persons[0], scatter), combined(other, values[1], persons[1], 0)
        contrast = self.pooled.compare(*sides, freedom, pairs)
        is_partial = (1 - np.array([side.n for side in sides]) / shared).min(axis=0) > MOST_LEFT_OUT
        note = "It leaves out many people, in strata too small to have a value, and so has no interval."
        partial = Estimate(contrast.estimate.value, n=contrast.estimate.n, note=note)
        return replace(contrast, estimate=contrast.estimate.where(is_partial, partial))

    @quietly
    def pooling_p_values(self, pairs: Pairs) -> Array:
        """Cochran's Q, with the precision that each stratum's interval implies."""
        own, other, persons, runs = self._strata(pairs)
        sizable = own.defined & other.defined & (persons.min(axis=0) >= LEAST_IN_STRATUM - 1e-9)
        found, runs = between(own.take(sizable), other.take(sizable)), runs.take(sizable)
        weights = (2 * ndtri(1 - ALPHA / 2) / (found.high - found.low)) ** 2
        centre = runs.spread(runs.sum(weights * found.value) / runs.sum(weights))
        statistic = runs.sum(weights * (found.value - centre) ** 2)
        return np.where(runs.sum() > 1, chdtrc(runs.sum() - 1, statistic), np.nan)


@quietly
def _scatter(gaps: Array, weights: Array, runs: Runs) -> Array:
    """The variance of each run's weighted sum of gaps, from how they differ among themselves."""
    centre, strata = runs.spread(runs.sum(weights * gaps) / runs.sum(weights)), runs.sum()
    return np.asarray(np.nan_to_num(runs.sum((weights * (gaps - centre)) ** 2) * strata / (strata - 1)))


@quietly
def _persons(estimates: Estimate, groups: Groups) -> Array:
    """The different people behind each estimate. One that does not give its `n` rests on the whole group."""
    return np.asarray(np.where(estimates.n > 0, estimates.n / groups.counts.people, 1) * groups.persons)
