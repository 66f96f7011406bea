"""The few things that matter, in plain sentences, ranked by the people that they affect."""

import math
from collections import defaultdict
from collections.abc import Sequence

from fairaudit import spelling
from fairaudit.checks.pair_tests import PairTest
from fairaudit.checks.verdicts import GroupVerdict
from fairaudit.evidence.groups import Attribute, Group
from fairaudit.formats import distinct, number
from fairaudit.metrics.adjustment import Stratified
from fairaudit.metrics.rates import Rate
from fairaudit.schema import Finding
from fairaudit.stats import Estimate


def find(verdicts: Sequence[GroupVerdict], words: dict[str, str]) -> list[Finding]:
    """One finding for each question and attribute: the failures, then what keeps the audit from passing."""
    failed = [found for found in verdicts if found.verdict == "fail"]
    explained = {(found.test.limit.metric.hypothesis, found.attribute.name, found.group.name) for found in failed}
    topics: defaultdict[tuple[str, str], list[GroupVerdict]] = defaultdict(list)
    for found in [found for found in failed if not _repeats(found, explained)] + list(filter(_is_doubt, verdicts)):
        topic = topics[found.test.limit.metric.hypothesis, found.attribute.name]
        if not topic or topic[0].verdict == found.verdict:
            topic.append(found)
    # Rounded, so that of two checks on one question the profile's first is chosen.
    leads = {max(own, key=lambda one: (one.test.past, round(one.test.affected, 6))): own for own in topics.values()}
    ranked = sorted(leads, key=lambda lead: (lead.verdict != "fail", not lead.test.past, -lead.test.affected))
    return [_finding(lead, leads[lead], words) for lead in ranked]


def _is_doubt(found: GroupVerdict) -> bool:
    if found.verdict != "inconclusive" or not found.group.large or found.attribute.is_intersection:
        return False
    estimate = found.test.contrast.estimate
    return bool(estimate.defined and not found.test.limit.is_clear(estimate))


def _repeats(found: GroupVerdict, explained: set[tuple[str, str, str | None]]) -> bool:
    """Whether an intersection's finding is one that a column of it already has."""
    parts = zip(found.attribute.columns, found.group.parts, found.test.other.parts, strict=True)
    return found.attribute.is_intersection and any(
        own != other and (found.test.limit.metric.hypothesis, column, own) in explained for column, own, other in parts
    )


def _finding(lead: GroupVerdict, topic: list[GroupVerdict], words: dict[str, str]) -> Finding:
    test, contrast = lead.test, lead.test.contrast
    others: dict[Group, str] = {}
    for found in sorted(topic, key=lambda found: -found.test.affected):
        against = "" if found.test.other.name == test.other.name else f" (against {found.test.other.name})"
        others.setdefault(found.group, f"{found.group.name}{against}")
    return Finding(
        **vars(test.describe()),
        verdict=lead.verdict,
        p_value=contrast.p_value,
        people_affected=contrast.affected,
        people_needed=lead.people_needed,
        unknown_low=contrast.unknown_low,
        unknown_high=contrast.unknown_high,
        sentence=sentence(test, lead.attribute, words),
        other_groups=[name for group, name in others.items() if group is not lead.group],
    )


def sentence(test: PairTest, attribute: Attribute, words: dict[str, str]) -> str:
    metric, contrast = test.limit.metric.of, test.contrast
    own, other = contrast.own, contrast.other
    these, those = (_people(attribute, group, words["people"]) for group in (test.group, test.other))
    openings = []
    if test.group.stratum:
        openings.append(f"in {words['strata']} {test.group.stratum}")
    elif isinstance(test.limit.metric, Stratified):
        openings.append(f"comparing within each {words['strata']}")
    if isinstance(metric, Rate) and metric.event:
        first, second = distinct(own.value, other.value)
        if metric.given:
            openings.append(f"of those who {metric.given.format_map(words)}")
        event = metric.event.format_map(words)
        claim = f"{first} of {these}{_counts(own)} {event}, against {second} of {those}{_counts(other)}."
    else:
        first, second = (number(side.value, metric.unit) for side in (own, other))
        claim = f"the {metric.title.lower()} was {first} for {own.n:,.0f} {these}, "
        claim += f"against {second} for {other.n:,.0f} {those}."
    text = ", ".join([*openings, claim])
    return text[0].upper() + text[1:]


def _counts(estimate: Estimate) -> str:
    count = estimate.count
    return "" if count is None or math.isnan(count) else f" ({count:,.0f} of {estimate.n:,.0f})"


def _people(attribute: Attribute, group: Group, people: str) -> str:
    """'Asian Female applicants', but 'applicants with age under 25': a code or a band is no adjective."""
    before, after = [], []
    for column, name in zip(attribute.columns, group.parts, strict=True):
        is_word = len(name) > 2 and not any(map(str.isdigit, name)) and spelling.truth(name) is None
        if is_word and name.count(" ") < 4 and name.casefold() not in ("other", "none", "unknown"):
            before.append(name)
        else:
            after.append(f"{column} {name}" if any(map(str.isdigit, name)) else f"{column} “{name}”")
    return " ".join([*before, people]) + (f" with {' and '.join(after)}" if after else "")
