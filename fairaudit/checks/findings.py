"""The few things that matter, in plain sentences, ranked by the people that they affect."""

from collections import defaultdict

from fairaudit import spelling
from fairaudit.checks.trials import Trial
from fairaudit.checks.verdicts import Ruling
from fairaudit.evidence.groups import Attribute, Group
from fairaudit.formats import distinct, number
from fairaudit.metrics.rates import Rate
from fairaudit.metrics.stratified import Stratified
from fairaudit.schema import Finding
from fairaudit.stats import Estimate


def find(rulings: list[Ruling], words: dict[str, str]) -> list[Finding]:
    """One finding for each question and attribute: the failures, then what keeps the audit from passing."""
    failed = [ruling for ruling in rulings if ruling.verdict == "fail"]
    explained = {
        (ruling.trial.limit.metric.hypothesis, ruling.group.attribute, ruling.group.name)
        for ruling in failed
        if not ruling.trial.attribute.is_intersection
    }
    doubts = [
        ruling
        for ruling in rulings
        if ruling.verdict == "inconclusive"
        and ruling.group.large
        and not ruling.trial.attribute.is_intersection
        and ruling.trial.contrast.estimate.defined
        and not ruling.trial.is_clear
    ]
    topics: defaultdict[tuple[str, str], list[Ruling]] = defaultdict(list)
    for ruling in [each for each in failed if not _repeats(each.trial, explained)] + doubts:
        topic = topics[ruling.trial.limit.metric.hypothesis, ruling.trial.attribute.name]
        if not topic or topic[0].verdict == ruling.verdict:
            topic.append(ruling)
    # Rounded, so that of two checks on one question the profile's first is chosen.
    leads = [
        (max(topic, key=lambda each: (each.trial.past, round(each.trial.affected, 6))), topic)
        for topic in topics.values()
    ]
    leads.sort(key=lambda pair: (pair[0].verdict != "fail", not pair[0].trial.past, -pair[0].trial.affected))
    return [_finding(lead, topic, words) for lead, topic in leads]


def _repeats(trial: Trial, explained: set[tuple[str, str | None, str | None]]) -> bool:
    """Whether an intersection's finding is one that a column of it already has."""
    parts = zip(trial.attribute.columns, trial.group.parts, trial.other.parts, strict=True)
    return trial.attribute.is_intersection and any(
        own != other and (trial.limit.metric.hypothesis, column, own) in explained for column, own, other in parts
    )


def _finding(lead: Ruling, topic: list[Ruling], words: dict[str, str]) -> Finding:
    trial = lead.trial
    estimate = trial.contrast.estimate
    others: dict[Group, str] = {}
    for each in sorted(topic, key=lambda each: -each.trial.affected):
        against = "" if each.trial.other is trial.other else f" (against {each.trial.other.name})"
        others.setdefault(each.group, f"{each.group.name}{against}")
    unknown = trial.attribute.unknown
    bounds = trial.limit.metric.bounds(trial.group, trial.other, unknown) if unknown else None
    return Finding(
        metric=trial.limit.metric.name,
        attribute=trial.attribute.name,
        group=str(trial.group.name),
        against=str(trial.other.name),
        stratum=trial.stratum,
        verdict=lead.verdict,
        value=estimate.value,
        low=estimate.low,
        high=estimate.high,
        p_value=trial.contrast.p_value,
        p_holm=trial.p_holm,
        people_affected=trial.contrast.affected,
        people_needed=lead.people_needed,
        unknown_low=bounds and bounds[0],
        unknown_high=bounds and bounds[1],
        sentence=sentence(trial, words),
        other_groups=[name for group, name in others.items() if group is not lead.group],
    )


def sentence(trial: Trial, words: dict[str, str]) -> str:
    metric, own, other = trial.limit.metric.of, trial.contrast.own, trial.contrast.other
    these, those = (_people(trial.attribute, group, words["people"]) for group in (trial.group, trial.other))
    openings = []
    if trial.stratum:
        openings.append(f"in {words['strata']} {trial.stratum}")
    elif isinstance(trial.limit.metric, Stratified):
        openings.append(f"comparing within each {words['strata']}")
    if isinstance(metric, Rate) and metric.event:
        first, second = distinct(own.value, other.value)
        if metric.given:
            openings.append(f"of those who {metric.given.format_map(words)}")
        event = metric.event.format_map(words)
        claim = f"{first} of {these}{_counts(own)} {event}, against {second} of {those}{_counts(other)}."
    else:
        first, second = (number(each.value, metric.unit) for each in (own, other))
        claim = f"the {metric.title.lower()} was {first} for {own.n:,.0f} {these}, "
        claim += f"against {second} for {other.n:,.0f} {those}."
    text = ", ".join([*openings, claim])
    return text[0].upper() + text[1:]


def _counts(estimate: Estimate) -> str:
    return "" if estimate.count is None else f" ({estimate.count:,.0f} of {estimate.n:,.0f})"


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
