"""Every pair of groups that the checks compare, with p-values corrected for their number."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import erf, ndtri

from fairaudit import stats
from fairaudit.checks.error_budget import Tests, corrected
from fairaudit.checks.limits import Limit
from fairaudit.evidence.evidence import Evidence
from fairaudit.evidence.groups import Group
from fairaudit.evidence.pairs import Pairs, pairs_of
from fairaudit.metrics.adjustment import Stratified
from fairaudit.metrics.comparison import Contrast
from fairaudit.schema import PairResult
from fairaudit.stats import Array
from fairaudit.stats.contrasts import between
from fairaudit.stats.estimate import quietly
from fairaudit.stats.runs import in_batches

#: A stratum with fewer people of either group cannot reach significance, and would only dilute the rest.
LEAST_IN_STRATUM = 5
WELL_FILLED = 100


@dataclass(frozen=True, kw_only=True, eq=False)
class PairTests:
    """One limit's tests. The arrays have an entry for each of the `pairs`, and then for each of the `parts`."""

    limit: Limit
    pairs: Pairs
    #: Pairs within one stratum, where a pair's strata disagree too much to be combined.
    parts: Pairs
    #: The position of each test's pair among `pairs`.
    parent: Array
    #: For each of the `pairs`, the p-value of whether one figure fits all its strata, and whether none does.
    pooling: Array
    disagree: Array
    #: For each of the `pairs`, the share in common strata of whichever group has more of its people there.
    overlap: Array
    contrast: Contrast
    p_holm: Any = None

    @cached_property
    def past(self) -> Array:
        return np.asarray(self.limit.is_past(self.contrast.estimate))

    @cached_property
    def people(self) -> Array:
        """Two rows: the people in each test's first group, and in its second."""
        return np.hstack([side.groups.persons[[side.first, side.second]] for side in (self.pairs, self.parts)])

    @cached_property
    @quietly
    def well_filled(self) -> Array:
        """Whether the second group's figure rests on plenty of people, or on no fewer than the first's."""
        rows = np.hstack([side.groups.counts.people[[side.first, side.second]] for side in (self.pairs, self.parts)])
        own, other = np.array([self.contrast.own.n, self.contrast.other.n]) * self.people / rows
        return np.asarray(other >= np.minimum(own, WELL_FILLED))

    @cached_property
    def nearest(self) -> Array:
        """The point of each interval that is nearest to parity."""
        estimate = self.contrast.estimate
        return np.asarray(np.fmax(np.fmin(self.limit.metric.parity, estimate.high), estimate.low))

    @cached_property
    @quietly
    def affected(self) -> Array:
        """For ranking: the people affected, at the cautious end of the interval.

        Where a metric cannot count people, its distance from parity is taken as an effect size. Two normal curves
        that far apart have this share of their area outside their overlap.
        """
        contrast, gap = self.contrast, between(self.contrast.own, self.contrast.other)
        least = np.maximum(np.maximum(gap.low, -gap.high), 0) / abs(gap.value)
        counted = np.asarray(contrast.affected, dtype=float) * np.where(np.isnan(least), 1, least)
        distance = abs(np.log(self.nearest) if self.limit.metric.unit == "ratio" else self.nearest)
        guessed = contrast.estimate.n * erf(distance / np.sqrt(8))
        return np.asarray(np.nan_to_num(np.where(np.isnan(counted), guessed, counted)))

    def in_family(self, p_values: Array) -> Tests:
        question = self.limit.metric.hypothesis, type(self.limit.metric)
        return Tests(question, self.pairs, self.parts, self.parent, p_values)

    @cached_property
    @quietly
    def people_needed(self) -> Array:
        """Roughly how many more people would settle each, if the rates held and both groups grew alike, or NaN."""
        estimate, p_value, limit = self.contrast.estimate, self.contrast.p_value, self.limit
        # Holm's correction will be no harsher than Bonferroni's, and no milder than it is now.
        to_fail = (ndtri(stats.ALPHA * p_value / self.p_holm / 2) / ndtri(p_value / 2)) ** 2
        is_lower = abs(limit.at_least - estimate.value) <= abs(limit.at_most - estimate.value)
        nearest = np.where(is_lower, limit.at_least, limit.at_most)
        values = np.array([estimate.value, nearest, np.where(nearest < estimate.value, estimate.low, estimate.high)])
        on_log_scale = (limit.metric.unit == "ratio") & (values.min(axis=0) > 0)
        value, nearest, end = np.where(on_log_scale, np.log(values), values)
        to_pass = np.where(abs(value - nearest) > 1e-9, ((value - end) / (value - nearest)) ** 2, np.inf)
        more = self.people.sum(axis=0) * (np.where(self.past, to_fail, to_pass) - 1)
        return np.where(np.isfinite(estimate.value) & (more > 0) & (more < 1e9), np.maximum(more, 10), np.nan)

    def at(self, position: int) -> "PairTest":
        is_part = position >= len(self.pairs)
        pairs, index = (self.parts, position - len(self.pairs)) if is_part else (self.pairs, position)
        groups = pairs.groups[pairs.first.item(index)], pairs.groups[pairs.second.item(index)]
        value, p_holm = self.contrast.estimate.value.item(position), self.p_holm.item(position)
        overlap, past = 1 if is_part else self.overlap.item(index), self.past.item(position)
        return PairTest(self, position, self.limit, *groups, value, past, p_holm, overlap)


class PairTest(NamedTuple):
    """One of those tests: a group against another, under one limit."""

    tests: PairTests
    position: int
    limit: Limit
    group: Group
    other: Group
    value: float
    past: bool
    p_holm: float
    overlap: float

    @property
    def contrast(self) -> Contrast:
        return self.tests.contrast.take(self.position)

    @property
    def affected(self) -> float:
        return float(self.tests.affected[self.position])

    def describe(self) -> PairResult:
        estimate, group = self.contrast.estimate, self.group
        who = {"attribute": group.attribute, "group": group.name, "against": self.other.name, "stratum": group.stratum}
        figures = {"value": self.value, "low": estimate.low, "high": estimate.high, "p_holm": self.p_holm}
        return PairResult.model_validate({"metric": self.limit.metric.name, **who, **figures})

    @property
    def fails(self) -> bool:
        return self.past and self.p_holm < stats.ALPHA

    @property
    def whole(self) -> "PairTest":
        """The same pair over all its strata."""
        return self.tests.at(self.tests.parent.item(self.position))

    @property
    def parts(self) -> list["PairTest"]:
        """Its tests within each stratum, if its strata disagree."""
        whole = len(self.tests.pairs)
        start, stop = whole + np.searchsorted(self.tests.parent[whole:], [self.position, self.position + 1])
        return list(map(self.tests.at, range(start, stop)))


def run_tests(limits: Sequence[Limit], evidence: Evidence) -> list[PairTests]:
    every = pairs_of(evidence.groups, evidence.starts, checked=True)
    certain = {attribute: start for attribute, start in evidence.starts.items() if not attribute.is_estimated}
    some = every if len(certain) == len(evidence.starts) else pairs_of(evidence.groups, certain, checked=True)
    chosen = [(limit, every if limit.metric.on_estimated_groups else some) for limit in limits]
    found = [_compare(limit, pairs) for limit, pairs in chosen if pairs]
    if evidence.roles.strata:
        # Opposite biases cancel when strata are combined, so strata that disagree are tried one by one.
        pooling = corrected([tests.in_family(tests.pooling) for tests in found], evidence)
        found = [_with_parts(tests, p_holm < stats.ALPHA) for tests, p_holm in zip(found, pooling, strict=True)]
    p_values = corrected([tests.in_family(tests.contrast.p_value) for tests in found], evidence)
    return [replace(tests, p_holm=p_holm) for tests, p_holm in zip(found, p_values, strict=True)]


def _compare(limit: Limit, pairs: Pairs) -> PairTests:
    metric, contrasts, overlap, pooling = limit.metric, [], np.ones(len(pairs)), np.full(len(pairs), np.nan)
    for batch in in_batches(pairs.strata_counts) if isinstance(metric, Stratified) else [slice(None)]:
        some = pairs.take(batch)
        contrasts.append(metric.compare_all(some))
        if isinstance(metric, Stratified):
            (within, runs), people = some.within_strata, pairs.groups.counts.people
            shared = [runs.sum(within.groups.counts.people[side]) for side in (within.first, within.second)]
            overlap[batch] = np.maximum(shared[0] / people[some.first], shared[1] / people[some.second])
            pooling[batch] = metric.pooling_p_values(some)
    return PairTests(
        limit=limit,
        pairs=pairs,
        parts=pairs.take(slice(0)),
        parent=np.arange(len(pairs)),
        pooling=pooling,
        disagree=np.zeros(len(pairs), dtype=bool),
        overlap=overlap,
        contrast=Contrast.join(contrasts),
    )


def _with_parts(tests: PairTests, disagree: Array) -> PairTests:
    if not disagree.any() or not isinstance(metric := tests.limit.metric, Stratified):
        return tests
    within, runs = tests.pairs.take(disagree).within_strata
    people = within.groups.persons
    enough = np.minimum(people[within.first], people[within.second]) >= LEAST_IN_STRATUM
    parts, parent = within.take(enough), np.append(tests.parent, np.flatnonzero(disagree)[runs.owner[enough]])
    contrast = Contrast.join([tests.contrast, metric.pooled.compare_all(parts)]) if parts else tests.contrast
    return replace(tests, parts=parts, parent=parent, disagree=disagree, contrast=contrast)
