"""Each feature's part of each group's gap, as measurements."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from fairaudit import Evidence, Measurement, Metric, NotApplicable, Waterfall
from fairaudit.stats import Estimate
from fairaudit_plugins.drivers.figures import waterfall
from fairaudit_plugins.drivers.gaps import LEAST_PEOPLE, Gap, gaps_of, has_scores, worst_off

if TYPE_CHECKING:
    from fairaudit_plugins.drivers.shapley import Split

TOO_FEW = f"It needs {LEAST_PEOPLE} people in the group, and as many in the reference."
TOO_MANY = "There are too many groups and features to split every gap, so the smallest groups were left out."
TOO_RARE = "The model's answer changes too rarely for a sample of people to show which features change it."


@dataclass(kw_only=True, eq=False)
class GapDriver(Metric):
    def measure(self, evidence: Evidence) -> Iterator[Measurement | Waterfall]:
        from fairaudit_plugins.drivers.study import split_all

        assert evidence.model is not None
        gaps = gaps_of(evidence)
        if not (measurable := [gap for gap in gaps if gap.is_measurable]):
            raise NotApplicable(f"It needs a reference group and another, each of at least {LEAST_PEOPLE} people.")
        drawn = worst_off(measurable)
        splits = split_all(evidence, sorted(measurable, key=lambda gap: (gap not in drawn, -gap.own.moments.n)))
        for gap in gaps:
            found = _estimate(gap, splits.get(gap), has_scores(evidence))
            against = {"reference": gap.reference.group.name}
            if not np.all(found.defined):
                yield self.measurement(gap.group, found, **against)
                continue
            parts = {name: found.take(index) for index, name in enumerate(evidence.model.features)}
            parts = dict(sorted(parts.items(), key=lambda part: (-round(abs(part[1].value), 12), part[0])))
            for name, part in parts.items():
                yield self.measurement(gap.group, part, scope={"feature": name}, **against)
            if gap in drawn:
                yield waterfall(gap, parts, evidence, is_real=gap.is_real(len(measurable)))


def _estimate(gap: Gap, split: Split | None, of_scores: bool) -> Estimate:
    """With an entry for each feature, or else undefined."""
    people = gap.own.moments.n
    if split is None:
        return Estimate.undefined(TOO_MANY if gap.is_measurable else TOO_FEW, people)
    if np.isnan(split.parts).any():
        return Estimate.undefined(TOO_RARE, people)
    note = f"From {split.walks:,} pairs of people, drawn from the two groups."
    note += "" if of_scores else " The model has no score, so this is of its positive decisions."
    return replace(split.estimate(gap.own.rows.size, gap.reference.rows.size), n=people, note=note)
