"""Rates over the tally, and their ratios, differences and gaps, pooled or within strata."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fairaudit import stats
from fairaudit.evidence.evidence import Evidence
from fairaudit.evidence.groups import Counted, Counts, Selector
from fairaudit.evidence.pairs import Pairs
from fairaudit.formats import number
from fairaudit.metrics.adjustment import Stratified
from fairaudit.metrics.base import Metric
from fairaudit.metrics.comparison import Comparable, Comparison, Contrast
from fairaudit.schema import Measurement, MetricInfo, Unit
from fairaudit.stats import Array, Estimate, Share, StrataTables
from fairaudit.stats.estimate import quietly


@dataclass(kw_only=True, eq=False)
class Rate(Comparable["RateComparison"]):
    """A share of each group, which gets intervals, weights, comparisons and strata with no more work.

    `given` and `event` may use the placeholders {favorable}, {unfavorable}, {positive_decision},
    {negative_decision}, {positive_label} and {negative_label}.

    Attributes:
        of: Adds up the numerator from the `Counts`, as in `lambda counts: counts.fn`. A rate that counts
            by label needs one, whatever `needs` says.
        among: Adds up the denominator.
        higher_is: As for a `Comparison`. Wrongful rejections go with negative.
        given, event: Word a finding: "Of those who GIVEN, 45% of these people EVENT".
        empty: Why the rate is undefined for a group with nobody in its denominator.
        numerator: The heading over its counts in a profile's table.
        opposite_of: The rate that this one is 1 minus. The two are one question, tested and reported once.
    """

    of: Selector
    among: Selector
    given: str | None = None
    event: str | None = None
    empty: str = "Nobody is in the denominator."
    numerator: str = "Number"
    opposite_of: "Rate | None" = None
    unit: Unit = "share"
    on_estimated_groups: bool = True

    def __post_init__(self) -> None:
        # Without labels these counts are 0, which must not pass for a rate of 0.
        unlabeled = Counts(*[1] * len(Counts._fields))._replace(tp=math.nan, fp=math.nan, fn=math.nan, tn=math.nan)
        with suppress(Exception):  # It is reported when the rate is measured.
            if math.isnan(self.of(unlabeled) + self.among(unlabeled)):
                self.needs = {*self.needs, "classification", "label"}

    def share(self, group: Counted) -> Share:
        """For one `Group`, or as arrays for `Groups`."""
        share = group.share(self.of, self.among)
        if np.count_nonzero(share.rate > 1 + 1e-9):
            raise ValueError(f"the rate {self.name} is over 1. Those whom `of` counts must be within `among`")
        return share

    def measure(self, evidence: Evidence) -> Iterable[Measurement]:
        return self.measurements(evidence.groups, self.share(evidence.groups).estimate(self.empty))

    def describe(self, **more: Any) -> MetricInfo:
        return super().describe(numerator=self.numerator, **more)

    def _comparison(self, is_ratio: bool, **described: Any) -> "RateComparison":
        return RateComparison(of=self, unit="ratio" if is_ratio else "points", **described)


@dataclass(kw_only=True, eq=False)
class RateComparison(Comparison):
    """A ratio or a difference of a rate, as `Rate.ratio` and `Rate.difference` make it."""

    of: Rate
    on_estimated_groups: bool = True

    @property
    def hypothesis(self) -> str:
        return (self.of.opposite_of or self.of).name

    def within_strata(self) -> Comparison | None:
        return None if self.is_pair_by_pair else MantelHaenszel.over(self)

    def contrasts(self, pairs: Pairs) -> Contrast:
        shares = self.of.share(pairs.groups)
        first, second = shares.take(pairs.first), shares.take(pairs.second)
        contrast = self.compare(first, second)
        if (pairs.unknown < 0).all():
            return contrast
        bounds = [self.value(*extreme) for extreme in _extremes(first, second, shares, pairs.unknown)]
        applies = (pairs.unknown >= 0) & (first.total * second.total > 0)
        if first.second_estimate:
            applies &= np.isnan(first.second_estimate.total)
        low, high = np.where(applies, bounds, np.nan)
        return replace(contrast, unknown_low=low, unknown_high=high)

    @quietly
    def value(self, first: Share, second: Share) -> Any:
        return np.divide(first.rate, second.rate) if self.unit == "ratio" else first.rate - second.rate

    def compare(self, first: Share, second: Share, p_value: Any = None) -> Contrast:
        """Two shares, or two arrays of them."""
        combine = stats.ratio if self.unit == "ratio" else stats.difference
        own, other, estimate = first.estimate(self.of.empty), second.estimate(), combine(first, second)
        if first.second_estimate and second.second_estimate:
            regressed = combine(first.second_estimate, second.second_estimate)
            notes = np.frompyfunc(self._if_regressed, 1, 1)(regressed.value)
            estimate = estimate.where(regressed.defined, replace(estimate.spanning(regressed), note=notes))
        no_other = Estimate.undefined("The rate is undefined for the other group.", own.n)
        estimate = estimate.where(second.total == 0, no_other).where(first.total == 0, own)
        p_value = stats.p_value(first, second) if p_value is None else p_value
        affected = own.n * abs(own.value - other.value)
        return Contrast(estimate, own, other, p_value, affected)

    def _if_regressed(self, value: float) -> str | None:
        if not math.isfinite(value):
            return None
        return f"If the outcome depends on the group itself, it is {number(value, self.unit)}."


@dataclass(kw_only=True, eq=False)
class MantelHaenszel(Stratified):
    """A ratio or a difference of rates, combined over strata."""

    pooled: RateComparison

    def _tables(self, pairs: Pairs) -> StrataTables:
        within, runs = pairs.within_strata
        shares = self.pooled.of.share(within.groups)
        return StrataTables.of(shares.take(within.first), shares.take(within.second), runs)

    def contrasts(self, pairs: Pairs) -> Contrast:
        tables = self._tables(pairs)
        first, second = (share.bounded() for share in tables.shares())
        apart = first.total == 0
        contrast = self.pooled.compare(first, second, np.where(apart, np.nan, tables.p_value()))
        estimate = contrast.estimate.where(apart, Estimate.undefined("No stratum has people of both groups."))
        low, high = self._bounds(pairs) if (pairs.unknown >= 0).any() else (math.nan, math.nan)
        return replace(contrast, estimate=estimate, unknown_low=low, unknown_high=high)

    def _bounds(self, pairs: Pairs) -> Array:
        """The values when, in every stratum, the people of unknown group are placed in the two most extreme ways."""
        within, runs = pairs.within_strata
        shares = self.pooled.of.share(within.groups)
        both = shares.total[within.first] * shares.total[within.second] > 0
        within, runs = within.take(both), runs.take(both)
        extremes = _extremes(shares.take(within.first), shares.take(within.second), shares, within.unknown)
        values = [self.pooled.value(*StrataTables.of(*extreme, runs).shares()) for extreme in extremes]
        return np.where(pairs.unknown >= 0, values, np.nan)

    def pooling_p_values(self, pairs: Pairs) -> Array:
        return np.asarray(self._tables(pairs).breslow_day()[1])


def _extremes(first: Share, second: Share, shares: Share, unknown: Array) -> list[tuple[Share, Share]]:
    """The outcomes of the people of unknown group are known. Each extreme gives one group all those of one outcome."""
    with_it, without = np.where(unknown >= 0, [shares.count[unknown], (shares.total - shares.count)[unknown]], 0)
    lowest = Share(first.count, first.total + without), Share(second.count + with_it, second.total + with_it)
    return [lowest, (Share(first.count + with_it, first.total + with_it), Share(second.count, second.total + without))]


@dataclass(kw_only=True, eq=False)
class Gap(Metric):
    """The highest group's rate less the lowest group's, for each attribute.

    Attributes:
        rates: With several, it is the largest of their gaps.
    """

    rates: Sequence[Rate]
    unit: Unit = "points"
    on_estimated_groups: bool = True

    def __post_init__(self) -> None:
        self.needs = frozenset(self.needs).union(*(rate.needs for rate in self.rates))

    def measure(self, evidence: Evidence) -> Iterable[Measurement]:
        for attribute, start in evidence.starts.items():
            own = slice(start, start + len(attribute.groups))
            rates = [(rate.title, rate.share(evidence.groups).take(own)) for rate in self.rates]
            yield self.measurement(attribute, stats.widest_gap(rates, [str(group.name) for group in attribute.groups]))
