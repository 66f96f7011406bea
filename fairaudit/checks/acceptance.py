"""Known findings that someone has accepted for a while. They change the gate, and never the verdict."""

import math
from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

from fairaudit import spelling
from fairaudit.checks.assessment import Assessment
from fairaudit.checks.limits import ROUNDING, Limit
from fairaudit.checks.verdicts import GroupVerdict
from fairaudit.config import Accepted
from fairaudit.errors import InputError, did_you_mean, near_twin
from fairaudit.formats import beside_limit, number
from fairaudit.metrics.adjustment import Stratified
from fairaudit.schema import Acceptance, AcceptanceStatus, AuditVerdict


class Weighed(NamedTuple):
    acceptance: Acceptance
    #: The failures that it lets through.
    covered: list[GroupVerdict]


def weigh(accepted: Sequence[Accepted], found: Assessment, today: date) -> list[Weighed]:
    weighed = [_weigh(entry, found, today) for entry in accepted]
    subjects = [(one.metric, one.attribute, one.group) for one, _ in weighed]
    for metric, _, group in (subject for subject in subjects if subjects.count(subject) > 1):
        raise InputError(f"[[accepted]] has two entries for the {metric} of {group}. Keep the one that is in force.")
    return weighed


def verdict_without(accepted: Sequence[Weighed], found: Assessment) -> AuditVerdict | None:
    """What the audit's verdict would be if the accepted findings passed. None if nothing is let through."""
    let_through = {one.topic for _, covered in accepted for one in covered}
    rest = [one._replace(verdict="pass") if one.topic in let_through else one for one in found.verdicts]
    return found.conclude(rest) if let_through else None


def _weigh(entry: Accepted, found: Assessment, today: date) -> Weighed:
    attribute, group, limit = *_subject(entry, found), _limit(entry, found)
    question = limit and (limit.metric.hypothesis, attribute, group)
    failures = [one for one in found.verdicts if one.verdict == "fail"]
    own = [one for one in found.verdicts if one.topic == question and one.test.limit is limit]
    tests = [test for one in own for test in (one.test, one.against_reference) if test]
    value = max((test.value for test in tests), key=limit.harm, default=math.nan) if limit else math.nan
    covered = [one for one in failures if one.topic == question]
    status: AcceptanceStatus = "holds"
    if limit is None or not covered:
        status = "not-failing"
    elif entry.until < today:
        status = "expired"
    elif _is_past_bound(value, entry, limit):
        status = "exceeded"
    elif question:
        covered += _repeats([one for one in failures if one.repeats({question})], entry, limit)
    covered = covered if status == "holds" else []
    acceptance = Acceptance(
        attribute=attribute,
        group=group,
        metric=limit.metric.name if limit else entry.metric,
        reason=entry.reason,
        approver=entry.approver,
        until=entry.until.isoformat(),
        no_worse_than=entry.no_worse_than,
        value=value,
        status=status,
        covers=[(one.test.limit.metric.name, one.attribute.name, str(one.group.name)) for one in covered],
        sentence=_sentence(entry, status, f"{group} ({attribute})", value, limit),
    )
    return Weighed(acceptance, covered)


def _repeats(failures: list[GroupVerdict], entry: Accepted, limit: Limit) -> Iterator[GroupVerdict]:
    """An intersection's failure goes with that of its part, unless its whole interval is past the bound."""
    clearly_worse = set()
    for one in (one for one in failures if one.test.limit is limit):
        estimate = one.test.contrast.estimate
        if _is_past_bound(estimate.low, entry, limit) and _is_past_bound(estimate.high, entry, limit):
            clearly_worse.add(one.group)
    return (one for one in failures if one.group not in clearly_worse)


def _is_past_bound(value: float, entry: Accepted, limit: Limit) -> bool:
    bound = entry.no_worse_than
    return bound is not None and not limit.harm(value) <= abs(bound - limit.metric.parity) + ROUNDING


def _subject(entry: Accepted, found: Assessment) -> tuple[str, str]:
    """A group may be absent from this month's data, but not while a near twin of it is present."""
    attributes = {attribute.name: attribute for attribute in found.by_attribute}
    if (attribute := spelling.find(entry.attribute, attributes)) is None:
        hint = did_you_mean(entry.attribute, attributes)
        raise InputError(f"[[accepted]] names the attribute '{entry.attribute}', which is not audited. {hint}")
    names = [str(group.name) for group in attributes[attribute].counted]
    if (group := spelling.find(entry.group, names)) is None and (twin := near_twin(entry.group, names)):
        raise InputError(f"[[accepted]] names the group '{entry.group}', which never occurs. Did you mean '{twin}'?")
    return attribute, group or entry.group


def _limit(entry: Accepted, found: Assessment) -> Limit | None:
    """None where the profile has the check but this audit did not make it."""
    limits = {limit.metric.pooled.name: limit for limit in found.limits if isinstance(limit.metric, Stratified)}
    limits |= {limit.metric.name: limit for limit in found.limits}
    if (name := spelling.find(entry.metric, [*limits, *found.in_profile])) is None:
        hint = did_you_mean(entry.metric, found.in_profile)
        raise InputError(f"[[accepted]] names the metric '{entry.metric}', which the profile does not check. {hint}")
    limit, bound = limits.get(name), entry.no_worse_than
    if limit is None or bound is None:
        return limit
    if (limit.metric.unit == "ratio" and not limit.harm(bound)) or (limit.metric.unit == "points" and abs(bound) > 1):
        example = limit.at_most if limit.at_most < math.inf else limit.at_least
        raise InputError(
            f"in [[accepted]], no_worse_than = {bound:g} is no failing value of {name}, whose limit is {example:g}. "
            "Give it on that scale."
        )
    return limit


def _sentence(entry: Accepted, status: AcceptanceStatus, group: str, value: float, limit: Limit | None) -> str:
    finding = f"the {limit.metric.title.lower() if limit else entry.metric} of {group}"
    unit, until = limit.metric.unit if limit else "number", f"{entry.until.day} {entry.until:%B %Y}"
    bound, now = number(entry.no_worse_than, unit), beside_limit(value, unit, entry.no_worse_than)
    terms = f"until {until}" + ("" if entry.no_worse_than is None else f", if no worse than {bound}")
    accepted = f"{entry.approver} accepted {finding} {terms}"
    return {
        "holds": f"{accepted}. It is {now}, and still fails. The reason: {entry.reason}",
        "expired": f"{accepted}. That date has passed, and it still fails.",
        "exceeded": f"{accepted}. It is now {now}, so that no longer holds.",
        "not-failing": f"{accepted}. {'It does not fail' if limit else 'That check was not made'} in this audit.",
    }[status]
