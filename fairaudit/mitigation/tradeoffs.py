"""The checks that an alternative fails and the audited system does not, and why they may not all be able to hold."""

import numpy as np

from fairaudit import stats
from fairaudit.checks.assessment import Assessment
from fairaudit.checks.verdicts import GroupVerdict
from fairaudit.formats import number, series
from fairaudit.mitigation.outcomes import Outcomes
from fairaudit.stats import ALPHA, Share

#: Comparisons of these rates ask how often a group is chosen, and the others how often it is chosen rightly.
_SELECTION = ("selection_rate", "adverse_rate")


def failing_groups(assessment: Assessment) -> list[str]:
    return _names([found for found in assessment.verdicts if found.verdict == "fail"])


def new_failures(before: Assessment, after: Assessment) -> list[GroupVerdict]:
    """Without an intersection's that only say again what fails for a part of it."""
    old, new = ({found.topic for found in part.verdicts if found.verdict == "fail"} for part in (before, after))
    fresh = [found for found in after.verdicts if found.verdict == "fail" and found.topic not in old]
    return sorted((one for one in fresh if not one.repeats(new)), key=lambda one: one.attribute.is_intersection)


def still_failing(after: Assessment, fresh: list[GroupVerdict]) -> list[str]:
    topics = {found.topic for found in fresh}
    failing = [one for one in after.verdicts if one.verdict == "fail" and one.topic not in topics]
    return _names([found for found in failing if not found.repeats(topics)])


def in_words(fresh: list[GroupVerdict]) -> list[str]:
    """A phrase for each check, with its worst pair."""
    phrases = []
    for metric in dict.fromkeys(found.test.limit.metric for found in fresh):
        own = [found for found in fresh if found.test.limit.metric is metric]
        own = [found for found in own if not found.attribute.is_intersection] or own
        worst = max(own, key=lambda found: found.test.limit.harm(found.test.value))
        size = number(worst.test.value if metric.parity else abs(worst.test.value), metric.unit)
        gap = f"a ratio of {size}" if metric.parity else f"a gap of {size}"
        others = [name for name in _names(own) if name != worst.group.name]
        pair = f"{worst.group.name} against {worst.test.other.name}" + (
            f", and also {series(others)}" if others else ""
        )
        phrases.append(f"{gap} in {metric.of.title.lower()}s ({pair})")
    return phrases


def conflict(fresh: list[GroupVerdict], before: Outcomes, after: Outcomes, attribute: str) -> str | None:
    """Groups with different base rates cannot have equal selection rates and equal error rates from a useful model."""
    aims_at_selection = after.constraint == "demographic-parity"
    opposed = [
        found
        for found in fresh
        if found.attribute.name == attribute and (found.topic[0] in _SELECTION) != aims_at_selection
    ]
    names, table = before.table(before, before.too_small)
    cells = table[:, :2].sum(axis=(2, 3))
    if not opposed or after.kind == "rmse" or not cells.sum(axis=1).all():
        return None
    people = cells.sum(axis=1)
    base = Share(cells[:, 1], people, people * before.worth(names), people)
    low, high = int(base.rate.argmin()), int(base.rate.argmax())
    if not stats.p_value(base.take(low), base.take(high)) < ALPHA:
        return None

    def widening(labels: list[int]) -> float:
        return float(np.subtract(*(np.ptp(np.nan_to_num(one.rates(labels)[1].rate)) for one in (after, before))))

    cost = max(widening([0]), widening([1])) if aims_at_selection else widening([0, 1])
    closed, opened = ("selection", "error") if aims_at_selection else ("error", "selection")
    return (
        f"These checks pull against each other, because {number(base.rate[high], 'share')} of {names[high]} and "
        f"{number(base.rate[low], 'share')} of {names[low]} have a positive true outcome. Here, taking "
        f"{number(before.gap.value - after.gap.value, 'points')} off the gap in {closed} rates adds "
        f"{number(cost, 'points')} to a gap in {opened} rates."
    )


def _names(failing: list[GroupVerdict]) -> list[str]:
    singles = [found for found in failing if len(found.group.parts) == 1]
    return list(dict.fromkeys(str(found.group.name) for found in singles or failing))
