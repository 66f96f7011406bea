"""Groups' mean scores, and how far apart they are."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from fairaudit import Comparison, Contrast, Evidence, Measurement, Metric, Pairs, Stratified
from fairaudit.stats import Array, Estimate, Moments, Runs, interaction_p_value, mean, standardized_difference


def _scores(pairs: Pairs) -> tuple[Moments, Moments]:
    return pairs.groups.scores.take(pairs.first), pairs.groups.scores.take(pairs.second)


@dataclass(kw_only=True, eq=False)
class MeanScore(Metric):
    def measure(self, evidence: Evidence) -> Iterable[Measurement]:
        return self.measurements(evidence.groups, mean(evidence.groups.scores))


@dataclass(kw_only=True, eq=False)
class StandardizedDifference(Comparison):
    def contrasts(self, pairs: Pairs) -> Contrast:
        estimate, p_value, _ = standardized_difference(*_scores(pairs), Runs(np.arange(len(pairs)), (len(pairs),)))
        means = mean(pairs.groups.scores)
        return Contrast(estimate, means.take(pairs.first), means.take(pairs.second), p_value)

    def within_strata(self) -> Comparison:
        return StratifiedDifference.over(self)


@dataclass(kw_only=True, eq=False)
class StratifiedDifference(Stratified):
    def contrasts(self, pairs: Pairs) -> Contrast:
        within, runs = pairs.within_strata
        own, theirs = _scores(within)
        estimate, p_value, means = standardized_difference(own, theirs, runs)
        sides = Estimate(means[0], n=runs.sum(own.n)), Estimate(means[1], n=runs.sum(theirs.n))
        return Contrast(estimate, *sides, p_value)

    def pooling_p_values(self, pairs: Pairs) -> Array:
        within, runs = pairs.within_strata
        return np.asarray(interaction_p_value(*_scores(within), runs))


mean_prediction = MeanScore(
    name="mean_prediction",
    title="Mean score",
    meaning="The average score or prediction.",
    needs={"score"},
    on_estimated_groups=True,
)
METRICS: list[Metric] = [
    mean_prediction,
    StandardizedDifference(
        name="standardized_mean_difference",
        title="Standardized mean difference",
        meaning="The group's mean score less the reference group's, in their pooled standard deviations.",
        needs={"score"},
        of=mean_prediction,
        higher_is="score",
        on_estimated_groups=True,
    ),
]
