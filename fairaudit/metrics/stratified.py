"""Like-for-like comparisons: two groups within each stratum, then combined."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from fairaudit.evidence.groups import Group
from fairaudit.metrics.comparison import Comparison, Contrast
from fairaudit.metrics.rates import RateComparison
from fairaudit.schema import MetricInfo
from fairaudit.stats import Estimate, StrataTables
from fairaudit.stats.estimate import Array

NO_SHARED_STRATUM = "No stratum has people of both groups."


@dataclass(kw_only=True, eq=False)
class Stratified(Comparison):
    """When strata are given, a check on the `pooled` comparison is made on this one instead."""

    pooled: Comparison

    def __post_init__(self) -> None:
        self.needs = {*self.needs, "strata"}

    @property
    def hypothesis(self) -> str:
        return self.pooled.hypothesis

    def pooling_p_value(self, group: Group, other: Group) -> float:
        """The test of whether one figure fits every stratum. NaN where there is none."""
        return math.nan

    def describe(self) -> MetricInfo:
        return super().describe().model_copy(update={"pooled": self.pooled.name})

    @staticmethod
    def side_by_side(group: Group, other: Group) -> tuple[Group, Group]:
        """The two groups, with an entry in each count for each stratum that has people of both."""
        _, own, theirs = _shared(group, other)
        return group.within(own), other.within(theirs)

    @staticmethod
    def each_stratum(group: Group, other: Group, least: float) -> Iterator[tuple[str, Group, Group]]:
        """The two groups within each stratum that has `least` people of both."""
        strata, own, theirs = _shared(group, other)
        enough = np.minimum(group.within(own).counts.people, other.within(theirs).counts.people) >= least
        for stratum, first, second in zip(strata[enough], own[enough], theirs[enough], strict=True):
            yield group.cells.strata_names[stratum], group.within(first), other.within(second)


@dataclass(kw_only=True, eq=False)
class MantelHaenszel(Stratified):
    """A ratio or difference of rates, combined over strata."""

    pooled: RateComparison

    @classmethod
    def over(cls, pooled: RateComparison) -> "MantelHaenszel":
        return cls(
            name=f"stratified_{pooled.name}",
            title=f"Like-for-like {pooled.title.lower()}",
            meaning=f"The {pooled.title.lower()} among people in the same stratum, combined over the strata.",
            needs=pooled.needs,
            unit=pooled.unit,
            on_request=pooled.on_request,
            of=pooled.of,
            higher_is=pooled.higher_is,
            pooled=pooled,
        )

    def tables(self, group: Group, other: Group) -> StrataTables:
        own, theirs = map(self.pooled.of.share, self.side_by_side(group, other))
        return StrataTables.of(own, theirs)

    def contrast(self, group: Group, other: Group) -> Contrast:
        tables = self.tables(group, other)
        if not len(tables.n1):
            undefined = Estimate.undefined(NO_SHARED_STRATUM)
            return Contrast(undefined, undefined, undefined)
        contrast = self.pooled.compare(*tables.shares(), p_value=tables.p_value())
        # The weights are rounded, so a value that is at the limit would land on either side of it by chance.
        return replace(contrast, exact=contrast.exact and contrast.exact.limit_denominator(10**6))

    def bounds(self, group: Group, other: Group, unknown: Group) -> tuple[float, float] | None:
        """The value when, in every stratum, the unknown people are placed in the two most extreme ways."""
        strata, own, theirs = _shared(group, other)
        first, second = (self.pooled.of.share(each) for each in (group.within(own), other.within(theirs)))
        rest = self.pooled.of.share(unknown.within(np.arange(len(unknown.strata[0]))))
        at = np.minimum(np.searchsorted(unknown.strata[0], strata), len(unknown.strata[0]) - 1)
        with_it, without = (
            each[at] * (unknown.strata[0][at] == strata) for each in (rest.count, rest.total - rest.count)
        )
        both = first.total * second.total > 0
        if not both.any():
            return None

        def value(k1: Array, n1: Array, k2: Array, n2: Array) -> float:
            cells = first.count + k1, first.total + n1, second.count + k2, second.total + n2
            return self.pooled.compare(*StrataTables(*(each[both] for each in cells)).shares(), 1.0).estimate.value

        return value(0 * without, without, with_it, with_it), value(with_it, with_it, 0 * without, without)

    def pooling_p_value(self, group: Group, other: Group) -> float:
        return self.tables(group, other).breslow_day()[1]


def _shared(group: Group, other: Group) -> tuple[Array, Array, Array]:
    """The strata that have people of both groups, and their positions among each group's."""
    return np.intersect1d(group.strata[0], other.strata[0], assume_unique=True, return_indices=True)
