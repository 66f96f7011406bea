"""Groups' mean scores, and how far apart they are."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from fairaudit import Comparison, Contrast, Group, Metric, Statistic, Stratified
from fairaudit.stats import Estimate, Moments, mean, standardized_difference


@dataclass(kw_only=True, eq=False)
class StandardizedDifference(Comparison):
    def contrast(self, group: Group, other: Group) -> Contrast:
        estimate, p_value = standardized_difference([(group.scores, other.scores)])
        return Contrast(estimate, mean(group.scores), mean(other.scores), p_value)


@dataclass(kw_only=True, eq=False)
class StratifiedDifference(Stratified):
    def contrast(self, group: Group, other: Group) -> Contrast:
        pairs = self._pairs(group, other, least=1)
        estimate, p_value = standardized_difference(pairs)
        if not pairs:
            return Contrast(estimate, estimate, estimate)
        own, theirs = (
            Estimate(
                float(np.average([each.mean for each in side], weights=_weights(pairs))), n=sum(each.n for each in side)
            )
            for side in zip(*pairs, strict=True)
        )
        return Contrast(estimate, own, theirs, p_value)

    def pooling_p_value(self, group: Group, other: Group) -> float:
        """The F test of a group-by-stratum interaction."""
        pairs = self._pairs(group, other, least=2)
        within = sum((each.size - 1) * each.variance for pair in pairs for each in pair)
        if len(pairs) < 2 or not within:
            return math.nan
        freedom = sum(each.size - 1 for pair in pairs for each in pair)
        shifts, weights = np.array([one.mean - two.mean for one, two in pairs]), np.array(_weights(pairs))
        between = weights @ (shifts - np.average(shifts, weights=weights)) ** 2
        return float(fdtrc(len(pairs) - 1, freedom, between / (len(pairs) - 1) / (within / freedom)))

    def _pairs(self, group: Group, other: Group, least: int) -> list[tuple[Moments, Moments]]:
        pairs = [(own.scores, theirs.scores) for _, own, theirs in self.each_stratum(group, other)]
        return [(one, two) for one, two in pairs if min(one.n, two.n) >= least]


def _weights(pairs: list[tuple[Moments, Moments]]) -> list[float]:
    return [one.size * two.size / (one.size + two.size) for one, two in pairs]


mean_prediction = Statistic(
    name="mean_prediction",
    title="Mean score",
    meaning="The average score or prediction.",
    needs={"score"},
    compute=lambda group: mean(group.scores),
)
difference = StandardizedDifference(
    name="standardized_mean_difference",
    title="Standardized mean difference",
    meaning="The group's mean score less the reference group's, in their pooled standard deviations.",
    needs={"score"},
    of=mean_prediction,
    higher_is="score",
)
METRICS: list[Metric] = [
    mean_prediction,
    difference,
    StratifiedDifference(
        name="stratified_standardized_mean_difference",
        title="Like-for-like standardized mean difference",
        meaning="The standardized mean difference among people in the same stratum, combined over the strata.",
        needs={"score"},
        of=mean_prediction,
        higher_is="score",
        pooled=difference,
    ),
]
