"""How groups are made comparable. An audit has one adjustment, and every check takes it or is not assessed."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fairaudit.evidence.evidence import Evidence
from fairaudit.evidence.groups import Group
from fairaudit.evidence.pairs import Pairs
from fairaudit.metrics.base import Metric
from fairaudit.metrics.comparison import Comparison
from fairaudit.schema import MetricInfo
from fairaudit.stats import Array

_INHERITED = ("needs", "unit", "on_request", "on_alternatives", "of", "higher_is")


@dataclass(kw_only=True, eq=False)
class Stratified(Comparison):
    """A comparison within `--strata`. Every ratio or difference of rates has one already.

    With strata, it stands in for `pooled` in the checks, provided that one plugin offers both.

    Attributes:
        pooled: The same comparison without strata.
    """

    pooled: Comparison

    def __post_init__(self) -> None:
        self.needs = {*self.needs, "strata"}

    @classmethod
    def over(cls, pooled: Comparison) -> Self:
        """With a name, a title and the rest that follow from those of `pooled`."""
        return cls(
            name=f"stratified_{pooled.name}",
            title=f"Like-for-like {pooled.title.lower()}",
            meaning=f"The {pooled.title.lower()} among people in the same stratum, combined over the strata.",
            pooled=pooled,
            **{name: getattr(pooled, name) for name in _INHERITED},
        )

    @property
    def hypothesis(self) -> str:
        return self.pooled.hypothesis

    def pooling_p_value(self, group: Group, other: Group) -> float:
        """The test of whether one figure fits every stratum. Where it does not, each is also checked alone."""
        return math.nan

    def pooling_p_values(self, pairs: Pairs) -> Array:
        """The same for many pairs at once."""
        return np.array([self.pooling_p_value(group, other) for group, other in pairs])

    def describe(self, **more: Any) -> MetricInfo:
        return super().describe(pooled=self.pooled.name, **more)

    @staticmethod
    def side_by_side(group: Group, other: Group) -> tuple[Group, Group]:
        """The two groups, with an entry in each count for each stratum that has people of both."""
        _, own, theirs = np.intersect1d(group.strata[0], other.strata[0], assume_unique=True, return_indices=True)
        return group.within(own), other.within(theirs)


@dataclass(frozen=True, kw_only=True)
class Catalog:
    """The metrics that are switched on, by name."""

    metrics: Mapping[str, Metric]
    #: The name of each comparison's like-for-like version, which its own plugin vouches for.
    stratified: Mapping[str, str]
    required: Collection[str] = ()


@dataclass(frozen=True)
class Adjustment:
    """None at all: groups are compared as they stand."""

    catalog: Catalog

    def version(self, comparison: Comparison) -> Comparison | None:
        """What a check on the comparison is made on. None if it cannot take this adjustment."""
        return comparison


class WithinStrata(Adjustment):
    """Groups are compared within each stratum."""

    def version(self, comparison: Comparison) -> Comparison | None:
        version = self.catalog.metrics.get(self.catalog.stratified.get(comparison.name, comparison.name))
        return version if isinstance(version, Stratified) else None


def choose_adjustment(evidence: Evidence, catalog: Catalog) -> Adjustment:
    return WithinStrata(catalog) if evidence.roles.strata else Adjustment(catalog)


def stratified_versions(offered: Sequence[Metric]) -> dict[str, Comparison]:
    """For one plugin's comparisons: the version that it offers beside each, or else the one that each can make."""
    own = {metric.pooled.name: metric for metric in reversed(offered) if isinstance(metric, Stratified)}
    pooled = [metric for metric in offered if isinstance(metric, Comparison) and not isinstance(metric, Stratified)]
    versions = {metric.name: own.get(metric.name) or metric.within_strata() for metric in pooled}
    return {name: version for name, version in versions.items() if version}
