"""Like-for-like comparisons: two groups within each stratum, then combined."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fairaudit.groups import Counts, Group
from fairaudit.metrics.comparison import Comparison, Contrast
from fairaudit.metrics.rates import RateComparison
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

    def each_stratum(self, group: Group, other: Group, least: float = 1) -> Iterator[tuple[str, Group, Group]]:
        """The two groups within each stratum that has `least` people of both."""
        strata, own, theirs = shared_strata(group, other)
        enough = np.minimum(Counts(*own.T).people, Counts(*theirs.T).people) >= least
        for stratum, first, second in zip(strata[enough], own[enough], theirs[enough], strict=True):
            yield group.cells.strata_names[stratum], group.with_counts(first), other.with_counts(second)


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
            of=pooled.of,
            higher_is=pooled.higher_is,
            pooled=pooled,
        )

    def tables(self, group: Group, other: Group) -> StrataTables:
        rate = self.pooled.of
        own, theirs = (Counts(*sums.T) for sums in shared_strata(group, other)[1:])
        both = (rate.among(own) > 0) & (rate.among(theirs) > 0)
        return StrataTables(rate.of(own)[both], rate.among(own)[both], rate.of(theirs)[both], rate.among(theirs)[both])

    def contrast(self, group: Group, other: Group) -> Contrast:
        tables = self.tables(group, other)
        if not len(tables.n1):
            undefined = Estimate.undefined(NO_SHARED_STRATUM)
            return Contrast(undefined, undefined, undefined)
        contrast = self.pooled.compare(*tables.shares(), p_value=tables.p_value())
        # The weights are rounded, so a value that is at the limit would land on either side of it by chance.
        exact = contrast.exact and contrast.exact.limit_denominator(10**6)
        return Contrast(contrast.estimate, contrast.own, contrast.other, contrast.p_value, exact, contrast.affected)

    def pooling_p_value(self, group: Group, other: Group) -> float:
        return self.tables(group, other).breslow_day()[1]


def shared_strata(group: Group, other: Group) -> tuple[Array, Array, Array]:
    """The strata that have people of both groups, and each group's counts in them."""
    strata, own, theirs = np.intersect1d(group.strata[0], other.strata[0], assume_unique=True, return_indices=True)
    return strata, group.strata[1][own], other.strata[1][theirs]
