"""The few things that matter, in plain sentences, ranked by the people that they affect."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from fairaudit import spelling
from fairaudit.checks.pair_tests import PairTest
from fairaudit.checks.verdicts import GroupVerdict, Reason, Topic
from fairaudit.evidence.groups import Group
from fairaudit.formats import distinct, number
from fairaudit.metrics.adjustment import Stratified
from fairaudit.metrics.rates import Rate
from fairaudit.schema import Finding
from fairaudit.stats import Estimate

#: Beyond this many failing groups on one question, the rest share a finding.
MOST_TOLD = 8


def find(verdicts: Sequence[GroupVerdict], words: dict[str, str], ages: Collection[str]) -> list[Finding]:
    """The failures, then the leads, then what else keeps the audit from passing.

    Each failing group of a single attribute has its own finding on a question. Other groups share one.
    """
    by_topic: dict[Topic, GroupVerdict] = {}
    # The sort is stable, so of two checks on one question the profile's first is told.
    for found in sorted(_worth_telling(verdicts), key=_rank):
        by_topic.setdefault(found.topic, found)
    shared: defaultdict[object, list[GroupVerdict]] = defaultdict(list)
    failures: Counter[object] = Counter()
    for topic, found in by_topic.items():
        question = topic[:2]
        failures[question] += found.verdict == "fail"
        if found.verdict == "fail":
            is_alone = not found.attribute.is_intersection and failures[question] <= MOST_TOLD
            shared[topic if is_alone else question].append(found)
        elif found.reason == Reason.LEAD or not failures[question]:
            shared[question, found.reason == Reason.LEAD].append(found)
    return [_finding(alike, words, ages) for alike in shared.values()]


def _worth_telling(verdicts: Sequence[GroupVerdict]) -> Iterator[GroupVerdict]:
    failed = {found.topic for found in verdicts if found.verdict == "fail"}
    noted = failed | {found.topic for found in verdicts if found.reason == Reason.LEAD}
    for found in verdicts:
        if found.reason <= Reason.LEAD:
            if not found.repeats(failed if found.verdict == "fail" else noted):
                yield found
        elif found.verdict == "inconclusive" and found.group.large and not found.attribute.is_intersection:
            estimate = found.test.contrast.estimate
            if estimate.defined and not found.test.limit.is_clear(estimate):
                yield found


def _rank(found: GroupVerdict) -> tuple[object, ...]:
    """Among many combinations of groups, some are leads by chance, so those come last."""
    attribute, test = found.attribute, found.test
    is_chance = attribute.is_intersection and found.verdict != "fail"
    # Whoever names a reference is asking how the other groups fare.
    is_about_reference = attribute.reference_is_named and found.group is attribute.reference
    kind = found.verdict != "fail", is_chance, found.reason > Reason.LEAD, is_about_reference, not test.past
    return *kind, -round(test.affected, 6), -round(np.nan_to_num(test.contrast.affected or 0), 6)


def _finding(topic: list[GroupVerdict], words: dict[str, str], ages: Collection[str]) -> Finding:
    first, test, contrast = topic[0], topic[0].test, topic[0].test.contrast
    failing = sorted((part for part in test.whole.parts if part.fails), key=lambda part: -test.limit.harm(part.value))
    others = []
    for found in topic[1:]:
        against = "" if found.test.other.name == test.other.name else f" (against {found.test.other.name})"
        others.append(f"{found.group.name}{against}")
    return Finding(
        **vars(test.describe()),
        verdict=first.verdict,
        lead=first.reason == Reason.LEAD,
        p_value=contrast.p_value,
        people_affected=contrast.affected,
        least_affected=test.affected,
        people_needed=first.people_needed,
        unknown_low=contrast.unknown_low,
        unknown_high=contrast.unknown_high,
        sentence=sentence(test, ["age" if name in ages else name for name in first.attribute.columns], words),
        failing_strata=[str(part.group.stratum) for part in failing],
        other_groups=others,
    )


def sentence(test: PairTest, columns: Sequence[str], words: dict[str, str]) -> str:
    metric, contrast = test.limit.metric.of, test.contrast
    own, other = contrast.own, contrast.other
    rows_of = "rows for " if words["counted"] != words["people"] else ""
    these, those = (rows_of + _people(columns, group, words["people"]) for group in (test.group, test.other))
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


def _people(columns: Sequence[str], group: Group, people: str) -> str:
    """'Asian Female applicants', but 'applicants with age under 25': a code or a band is no adjective."""
    before, after = [], []
    for column, name in zip(columns, group.parts, strict=True):
        is_word = len(name) > 2 and not any(map(str.isdigit, name)) and spelling.truth(name) is None
        if is_word and name.count(" ") < 4 and name.casefold() not in ("other", "none", "unknown"):
            before.append(name)
        else:
            after.append(f"{column} {name}" if any(map(str.isdigit, name)) else f"{column} “{name}”")
    return " ".join([*before, people]) + (f" with {' and '.join(after)}" if after else "")
