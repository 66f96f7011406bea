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

#: With fewer people of either group, a stratum's intervals are too wide to add to the others'.
LEAST_IN_STRATUM = 5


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

    def _strata(self, pairs: Pairs) -> tuple[list[Estimate], list[Array], Runs]:
        """For each side, its estimates and people in the strata that can be used."""
        within, runs = pairs.within_strata
        estimates = self.pooled.of.estimates(within.groups)
        persons = _persons(estimates, within.groups)
        usable = estimates.defined & (persons >= LEAST_IN_STRATUM - 1e-9)
        both = usable[within.first] & usable[within.second]
        sides = within.first[both], within.second[both]
        return [estimates.take(side) for side in sides], [persons[side] for side in sides], runs.take(both)

    @quietly
    def contrasts(self, pairs: Pairs) -> Contrast:
        (own, other), persons, runs = self._strata(pairs)
        weights = own.n * other.n / (own.n + other.n)
        weights, freedom = weights / runs.spread(runs.sum(weights)), runs.sum(np.minimum(*persons) - 1)

        def combined(side: Estimate, people: Array) -> Estimate:
            errors = weights * abs(np.array([side.low, side.high]) - side.value) / t_quantile(people - 1)
            below, above = (np.sqrt(runs.sum(error**2)) * t_quantile(freedom) for error in errors)
            value = np.where(freedom > 0, runs.sum(weights * side.value), np.nan)
            return Estimate(value, value - below, value + above, runs.sum(side.n))

        contrast = self.pooled.compare(combined(own, persons[0]), combined(other, persons[1]), freedom, pairs)
        everyone = self.pooled.of.estimates(pairs.groups).n
        too_few = np.fmax(contrast.own.n / everyone[pairs.first], contrast.other.n / everyone[pairs.second]) < 0.5
        reason = f"Most of both groups are in strata with under {LEAST_IN_STRATUM} people of one of them."
        return replace(contrast, estimate=contrast.estimate.where(too_few, Estimate.undefined(reason)))

    @quietly
    def pooling_p_values(self, pairs: Pairs) -> Array:
        """Cochran's Q, with the precision that each stratum's interval implies."""
        (own, other), _, runs = self._strata(pairs)
        found = between(own, other)
        weights = (2 * ndtri(1 - ALPHA / 2) / (found.high - found.low)) ** 2
        centre = runs.spread(runs.sum(weights * found.value) / runs.sum(weights))
        statistic = runs.sum(weights * (found.value - centre) ** 2)
        return np.where(runs.sum() > 1, chdtrc(runs.sum() - 1, statistic), np.nan)


@quietly
def _persons(estimates: Estimate, groups: Groups) -> Array:
    """The different people behind each estimate. One that does not give its `n` rests on the whole group."""
    return np.asarray(np.where(estimates.n > 0, estimates.n / groups.counts.people, 1) * groups.persons)
