"""The impact ratio that each threshold on the score would give."""

import math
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
                pairs = zip(cuts.tolist(), _favored(group, cuts, high_helps), theirs, strict=True)
                usable = {cut: (own, other) for cut, own, other in pairs if own.total and other.count}
                yield self.measurement(group, _lowest(usable), reference=attribute.reference.name)
                ratios = {cut: stats.ratio(*pair) for cut, pair in usable.items()}
                points = [Point(x=cut, y=each.value, low=each.low, high=each.high) for cut, each in ratios.items()]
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


def _favored(group: Group, cuts: Array, high_helps: bool) -> list[Share]:
    rows = group.rows.having("score")
    running = np.append(0, np.cumsum(rows.weight))
    at_most, total, size = running[np.searchsorted(rows.score, cuts, "right")], running[-1], rows.size
    return [Share(total - count if high_helps else count, total, size) for count in at_most.tolist()]


def _lowest(pairs: dict[float, tuple[Share, Share]]) -> Estimate:
    """The interval holds for all the thresholds at once, since the lowest of many is low by chance."""
    if not pairs:
        return Estimate.undefined("No threshold gives a ratio for this group.")
    ratios = {cut: stats.ratio(*pair, stats.ALPHA / len(pairs)) for cut, pair in pairs.items()}
    cut = min(ratios, key=lambda each: ratios[each].value)
    low = min(each.low for each in ratios.values())
    high = min((each.high for each in ratios.values()), default=math.inf)
    return Estimate(ratios[cut].value, low, high, ratios[cut].n)


METRICS: list[Metric] = [
    ImpactAcrossThresholds(
        name="lowest_impact_ratio",
        title="Lowest impact ratio across thresholds",
        meaning="The group's lowest impact ratio when the threshold is put at each decile of the score.",
        needs={"score"},
        unit="ratio",
    )
]
