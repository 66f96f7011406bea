"""Rates over the tally, and their ratios, differences and gaps."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from fairaudit import stats
from fairaudit.evidence.gathering import Direction, Evidence
from fairaudit.evidence.groups import Group, Selector
from fairaudit.formats import number
from fairaudit.metrics.base import Metric
from fairaudit.metrics.comparison import Comparison, Contrast
from fairaudit.schema import Measurement, MetricInfo, Unit
from fairaudit.stats import Estimate, Share


@dataclass(kw_only=True, eq=False)
class Rate(Metric):
    """The people picked by `of`, as a share of those picked by `among`.

    `given` and `event` word a finding: "Of those who {given}, 45% of these people {event}". They may use
    the placeholders {favorable}, {unfavorable}, {positive_decision}, {negative_decision}, {positive_label}
    and {negative_label}.
    """

    of: Selector
    among: Selector
    higher_is: Direction | None = None
    given: str | None = None
    event: str | None = None
    #: Why the rate is undefined for a group with nobody in its denominator.
    empty: str = "Nobody is in the denominator."
    #: The heading over its counts in a profile's table.
    numerator: str = "Number"
    #: The rate that this one is 1 minus. The two are one question, tested and reported once.
    opposite_of: "Rate | None" = None
    unit: Unit = "share"
    on_estimated_groups: bool = True

    def share(self, group: Group) -> Share:
        return group.share(self.of, self.among)

    def measure(self, evidence: Evidence) -> Iterable[Measurement]:
        return [self.measurement(group, self.share(group).estimate(self.empty)) for group in evidence.groups]

    def describe(self) -> MetricInfo:
        return super().describe().model_copy(update={"numerator": self.numerator})

    def ratio(self, name: str = "", title: str = "", meaning: str = "") -> "RateComparison":
        """Each group's rate divided by the reference group's."""
        meaning = meaning or f"The group's {self.title.lower()} divided by the reference group's."
        return self._comparison("ratio", name or f"{self.name}_ratio", title or f"{self.title} ratio", meaning)

    def difference(self, name: str = "", title: str = "", meaning: str = "") -> "RateComparison":
        """Each group's rate less the reference group's."""
        meaning = meaning or f"The group's {self.title.lower()} less the reference group's, in percentage points."
        name, title = name or f"{self.name}_difference", title or f"{self.title} difference"
        return self._comparison("points", name, title, meaning)

    def _comparison(self, unit: Unit, name: str, title: str, meaning: str) -> "RateComparison":
        return RateComparison(
            name=name,
            title=title,
            meaning=meaning,
            unit=unit,
            of=self,
            needs=self.needs,
            higher_is=self.higher_is,
            on_request=self.on_request,
        )


@dataclass(kw_only=True, eq=False)
class RateComparison(Comparison):
    of: Rate
    on_estimated_groups: bool = True

    @property
    def hypothesis(self) -> str:
        return (self.of.opposite_of or self.of).name

    def contrast(self, group: Group, other: Group) -> Contrast:
        return self.compare(self.of.share(group), self.of.share(other))

    def bounds(self, group: Group, other: Group, unknown: Group) -> tuple[float, float] | None:
        """The unknown people's own outcomes are known. Each extreme gives one group all of one outcome."""
        first, second, rest = map(self.of.share, (group, other, unknown))
        if not first.total or not second.total or first.second_estimate:
            return None

        def value(own: tuple[float, float], theirs: tuple[float, float]) -> float:
            one, two = ((each.count + k) / (each.total + n) for each, (k, n) in [(first, own), (second, theirs)])
            return one - two if self.unit != "ratio" else one / two if two else math.inf

        with_it, without = (rest.count, rest.count), (0, rest.total - rest.count)
        return value(without, with_it), value(with_it, without)

    def compare(self, first: Share, second: Share, p_value: float | None = None) -> Contrast:
        own, other = first.estimate(self.of.empty), second.estimate()
        if not first.total:
            return Contrast(own, own, other)
        if not second.total:
            return Contrast(Estimate.undefined("The rate is undefined for the other group.", first.n), own, other)
        if self.unit == "ratio":
            estimate, exact = stats.ratio(first, second), first.exact / second.exact if second.count else None
        else:
            exact = first.exact - second.exact
            estimate = replace(stats.difference(first, second), value=float(exact))
        if first.second_estimate and second.second_estimate:
            rival = self.compare(first.second_estimate, second.second_estimate).estimate
            note = f"If the outcome depends on the group itself, it is {number(rival.value, self.unit)}."
            estimate = replace(estimate.spanning(rival), note=note if math.isfinite(rival.value) else None)
        p_value = stats.p_value(first, second) if p_value is None else p_value
        return Contrast(estimate, own, other, p_value, exact, affected=first.n * abs(first.rate - second.rate))


@dataclass(kw_only=True, eq=False)
class Gap(Metric):
    """The highest group's rate less the lowest group's. With several rates, the largest of their gaps."""

    rates: Sequence[Rate]
    unit: Unit = "points"
    on_estimated_groups: bool = True

    def __post_init__(self) -> None:
        self.needs = frozenset(self.needs).union(*(rate.needs for rate in self.rates))

    def measure(self, evidence: Evidence) -> Iterable[Measurement]:
        for attribute in evidence.attributes:
            gaps = [
                stats.gap(
                    {str(group.name): rate.share(group) for group in attribute.groups}, stats.ALPHA / len(self.rates)
                )
                for rate in self.rates
            ]
            if len(gaps) > 1:
                gaps = [
                    replace(gap, note=f"{rate.title}. {gap.note or ''}".strip())
                    for rate, gap in zip(self.rates, gaps, strict=True)
                ]
            undefined = next((gap for gap in gaps if not gap.defined), None)
            yield self.measurement(attribute, undefined or stats.largest(gaps, sum(gap.n for gap in gaps)))
