"""Every pair of groups that the checks compare, with p-values corrected for their number."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

from scipy.special import ndtri

from fairaudit import stats
from fairaudit.checks.limits import Limit
from fairaudit.evidence.groups import Attribute, Group
from fairaudit.metrics.comparison import Contrast
from fairaudit.metrics.stratified import Stratified

#: A stratum with fewer people of either group cannot reach significance, and would only dilute the rest.
LEAST_IN_STRATUM = 5


@dataclass(eq=False)
class Trial:
    """One group against another, under one limit."""

    limit: Limit
    attribute: Attribute
    group: Group
    other: Group
    contrast: Contrast
    stratum: str | None = None
    p_holm: float = math.nan
    #: The trials within each stratum, where the strata disagree too much to be combined.
    strata: list["Trial"] | None = None
    past: bool = field(init=False)

    def __post_init__(self) -> None:
        self.past = self.limit.is_past(self.contrast)

    @property
    def hypothesis(self) -> Hashable:
        pair = frozenset((self.group.parts, self.other.parts))
        return self.limit.metric.hypothesis, self.attribute.name, pair, self.stratum

    @property
    def fails(self) -> bool:
        return self.past and self.p_holm < stats.ALPHA

    @property
    def is_clear(self) -> bool:
        return self.limit.is_clear(self.contrast)

    @property
    def affected(self) -> float:
        """For ranking. Where a metric cannot count people, its distance from parity is taken as an effect size.

        Two normal curves that far apart have this share of their area outside their overlap.
        """
        estimate = self.contrast.estimate
        if self.contrast.affected is not None:
            return self.contrast.affected
        distance = abs(estimate.value - self.limit.metric.parity) if estimate.defined else 0
        return estimate.n * math.erf(distance / math.sqrt(8))

    @cached_property
    def overlap(self) -> float:
        """For a like-for-like trial, the share in common strata of whichever group has more of its people there."""
        if self.stratum or not isinstance(metric := self.limit.metric, Stratified):
            return 1.0
        both = zip(metric.side_by_side(self.group, self.other), (self.group, self.other), strict=True)
        return float(max(shared.counts.people.sum() / whole.counts.people for shared, whole in both))

    def people_needed(self) -> int | None:
        """Roughly how many more people would settle it, if the rates held and both groups grew alike."""
        estimate = self.contrast.estimate
        if not math.isfinite(estimate.value):
            return None
        if self.past:
            p_value = self.contrast.p_value
            if not 0 < p_value < 1:
                return None
            # Holm's correction will be no harsher than Bonferroni's, and no milder than it is now.
            growth = (ndtri(stats.ALPHA * p_value / self.p_holm / 2) / ndtri(p_value / 2)) ** 2
        else:
            limit = self.limit.nearest(estimate.value)
            values = [estimate.value, limit, estimate.low if limit < estimate.value else estimate.high]
            if self.limit.metric.unit == "ratio" and min(values) > 0:
                values = [math.log(value) for value in values]
            value, limit, bound = values
            growth = ((value - bound) / (value - limit)) ** 2 if abs(value - limit) > 1e-9 else math.inf
        more = (self.group.counts.people + self.other.counts.people) * (growth - 1)
        return int(float(f"{max(more, 10):.2g}")) if 0 < more < 1e9 else None


def run_trials(limits: Iterable[Limit], attributes: list[Attribute]) -> list[Trial]:
    trials = [
        Trial(limit, attribute, group, other, limit.metric.contrast(group, other))
        for limit in limits
        for attribute in attributes
        if limit.metric.on_estimated_groups or not attribute.is_estimated
        for group in attribute.groups
        for other in attribute.rivals(group)
    ]
    _split_strata(trials)
    family = trials + [each for trial in trials for each in trial.strata or ()]
    corrected = _holm({trial.hypothesis: trial.contrast.p_value for trial in family})
    for trial in family:
        trial.p_holm = corrected.get(trial.hypothesis, math.nan)
    return trials


def _holm(p_values: dict[Hashable, float]) -> dict[Hashable, float]:
    tested = {key: p_value for key, p_value in p_values.items() if not math.isnan(p_value)}
    return dict(zip(tested, stats.holm(list(tested.values())), strict=True))


def _split_strata(trials: list[Trial]) -> None:
    """Opposite biases cancel when strata are combined, so strata that disagree are tried one by one."""
    stratified = [(trial, metric) for trial in trials if isinstance(metric := trial.limit.metric, Stratified)]
    distinct = {trial.hypothesis: (trial, metric) for trial, metric in stratified}
    pooling = _holm(
        {key: metric.pooling_p_value(trial.group, trial.other) for key, (trial, metric) in distinct.items()}
    )
    for trial, metric in stratified:
        if pooling.get(trial.hypothesis, 1) < stats.ALPHA:
            trial.strata = [
                Trial(trial.limit, trial.attribute, group, other, metric.pooled.contrast(group, other), stratum)
                for stratum, group, other in metric.each_stratum(trial.group, trial.other, LEAST_IN_STRATUM)
            ]
