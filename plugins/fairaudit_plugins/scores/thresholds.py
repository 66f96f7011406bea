"""The impact ratio that each threshold on the score would give."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from fairaudit import Chart, Evidence, Group, Measurement, Metric, NotApplicable, Point, Series, stats
from fairaudit.stats import Array, Estimate, Share


@dataclass(kw_only=True, eq=False)
class ImpactAcrossThresholds(Metric):
    def measure(self, evidence: Evidence) -> Iterable[Measurement | Chart]:
        everyone, high_helps = evidence.rows.having("score"), evidence.helps("score")
        cuts = np.unique(stats.quantiles(everyone.score, everyone.weight, 10))
        cuts = cuts[cuts < everyone.score[-1]]
        if not len(cuts):
            raise NotApplicable("Nearly everyone has the highest score, so no threshold divides them.")
        for attribute in evidence.attributes:
            if attribute.reference is None or len(attribute.groups) < 2:
                continue
            theirs = _favored(attribute.reference, cuts, high_helps)
            series = []
            for group in attribute.groups:
                if group is attribute.reference:
                    continue
                own = _favored(group, cuts, high_helps)
                usable = (own.total > 0) & (theirs.count > 0)
                pair = own.take(usable), theirs.take(usable)
                yield self.measurement(group, _lowest(*pair), reference=attribute.reference.name)
                if attribute.is_intersection:
                    continue
                ratios = stats.ratio(*pair)
                figures = zip(cuts[usable], ratios.value, ratios.low, ratios.high, strict=True)
                points = [Point(x=cut, y=value, low=low, high=high) for cut, value, low, high in figures]
                series.append(Series(name=str(group.name), points=points))
            if not attribute.is_intersection:
                yield Chart(
                    attribute=attribute.name,
                    title=f"Impact ratio against {attribute.reference.name} at each threshold",
                    x_label=f"Favorable when the score is {'above' if high_helps else 'at most'}",
                    y_label="Impact ratio",
                    y_unit="ratio",
                    series=series,
                    guide=[Point(x=cuts[0], y=1), Point(x=cuts[-1], y=1)],
                )


def _favored(group: Group, cuts: Array, high_helps: bool) -> Share:
    """With an entry for each cut."""
    rows = group.rows.having("score")
    running = np.append(0, np.cumsum(rows.weight))
    at_most, total = running[np.searchsorted(rows.score, cuts, "right")], np.full(len(cuts), running[-1])
    return Share(total - at_most if high_helps else at_most, total, np.full(len(cuts), rows.size))


def _lowest(own: Share, theirs: Share) -> Estimate:
    """The interval holds for all the thresholds at once, since the lowest of many is low by chance."""
    if not len(own.total):
        return Estimate.undefined("No threshold gives a ratio for this group.")
    ratios = stats.ratio(own, theirs, stats.ALPHA / len(own.total))
    return Estimate(ratios.value.min(), ratios.low.min(), ratios.high.min(), own.total[0])


METRICS: list[Metric] = [
    ImpactAcrossThresholds(
        name="lowest_impact_ratio",
        title="Lowest impact ratio across thresholds",
        meaning="The group's lowest impact ratio when the threshold is put at each decile of the score.",
        needs={"score"},
        unit="ratio",
    )
]
