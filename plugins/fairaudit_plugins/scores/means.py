"""Groups' mean scores, and how far apart they are."""

from dataclasses import dataclass

from fairaudit import Comparison, Contrast, Group, Metric, Statistic, Stratified
from fairaudit.stats import Estimate, interaction_p_value, mean, standardized_difference


@dataclass(kw_only=True, eq=False)
class StandardizedDifference(Comparison):
    def contrast(self, group: Group, other: Group) -> Contrast:
        estimate, p_value, _ = standardized_difference(group.scores, other.scores)
        return Contrast(estimate, mean(group.scores), mean(other.scores), p_value)


@dataclass(kw_only=True, eq=False)
class StratifiedDifference(Stratified):
    def contrast(self, group: Group, other: Group) -> Contrast:
        own, theirs = (each.scores for each in self.side_by_side(group, other))
        estimate, p_value, means = standardized_difference(own, theirs)
        return Contrast(estimate, Estimate(means[0], n=own.n.sum()), Estimate(means[1], n=theirs.n.sum()), p_value)

    def pooling_p_value(self, group: Group, other: Group) -> float:
        return interaction_p_value(*(each.scores for each in self.side_by_side(group, other)))


mean_prediction = Statistic(
    name="mean_prediction",
    title="Mean score",
    meaning="The average score or prediction.",
    needs={"score"},
    compute=lambda group: mean(group.scores),
    on_estimated_groups=True,
)
difference = StandardizedDifference(
    name="standardized_mean_difference",
    title="Standardized mean difference",
    meaning="The group's mean score less the reference group's, in their pooled standard deviations.",
    needs={"score"},
    of=mean_prediction,
    higher_is="score",
    on_estimated_groups=True,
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
