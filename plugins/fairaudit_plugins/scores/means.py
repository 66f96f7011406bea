"""Groups' mean scores, and how far apart they are."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from fairaudit import Comparison, Contrast, Evidence, Measurement, Metric, Pairs, Stratified
from fairaudit.stats import Array, Estimate, Moments, Runs, interaction_p_value, mean, standardized_difference

#: A stratum's scale leans on the usual one by this many people's worth, which steadies a small stratum's.
BORROWED = 4


def _scores(pairs: Pairs) -> tuple[Moments, Moments]:
    return pairs.groups.scores.take(pairs.first), pairs.groups.scores.take(pairs.second)


@np.errstate(all="ignore")
def _on_one_scale(first: Moments, second: Moments, runs: Runs) -> tuple[Moments, Moments]:
    """Each stratum in its own standard deviations, so that the executives' spread cannot drown the clerks' gap.

    The scale is that of both groups together, which does not depend on who is in which, so tests stay valid.
    """
    within = sum(np.nan_to_num(side.freedom * side.variance) for side in (first, second))
    between = np.nan_to_num(first.size * second.size / (first.size + second.size) * (first.mean - second.mean) ** 2)
    squares, freedom = within + between, np.nan_to_num(first.freedom + second.freedom).clip(0) + 1
    weights = freedom * (squares > 0)
    usual = np.exp(runs.sum(weights * np.log(np.where(squares > 0, squares / freedom, 1))) / runs.sum(weights))
    variance = (squares + BORROWED * runs.spread(np.nan_to_num(usual, nan=1))) / (freedom + BORROWED)
    one, two = (
        replace(side, mean=side.mean / variance**0.5, variance=side.variance / variance) for side in (first, second)
    )
    return one, two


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
        estimate, p_value, _ = standardized_difference(*_on_one_scale(own, theirs, runs), runs)
        means = standardized_difference(own, theirs, runs)[2]
        sides = Estimate(means[0], n=runs.sum(own.n)), Estimate(means[1], n=runs.sum(theirs.n))
        return Contrast(estimate, *sides, p_value)

    def pooling_p_values(self, pairs: Pairs) -> Array:
        within, runs = pairs.within_strata
        return np.asarray(interaction_p_value(*_on_one_scale(*_scores(within), runs), runs))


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
