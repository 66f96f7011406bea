"""Pass, fail or inconclusive: for a group, an attribute, a check and the audit."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from fairaudit.checks.absences import absences
from fairaudit.checks.limits import Limit
from fairaudit.checks.trials import Trial
from fairaudit.evidence.gathering import Evidence
from fairaudit.evidence.grouping import LARGE_PEOPLE
from fairaudit.evidence.groups import Attribute, Group
from fairaudit.formats import number, p_value
from fairaudit.schema import AuditVerdict, Measurement, Verdict


@dataclass(frozen=True)
class Ruling:
    """A group's verdict under one limit, and the trial that decided it."""

    group: Group
    verdict: Verdict
    trial: Trial
    against_reference: Trial | None
    note: str | None = None
    people_needed: int | None = None

    @property
    def could_turn(self) -> bool:
        """Whether the people of unknown group could put the value on either side of the limit."""
        trial, unknown = self.trial, self.trial.attribute.unknown
        bounds = unknown and trial.limit.metric.bounds(trial.group, trial.other, unknown)
        limits = [limit for limit in (trial.limit.at_least, trial.limit.at_most) if limit is not None]
        return any(bounds[0] < limit < bounds[1] for limit in limits) if bounds else False


def rule(trials: list[Trial], evidence: Evidence) -> list[Ruling]:
    by_group: defaultdict[tuple[Limit, Group], list[Trial]] = defaultdict(list)
    for trial in trials:
        by_group[trial.limit, trial.group].append(trial)
    counts = evidence.everyone.counts
    uniform = not counts.favorable or not counts.unfavorable
    return [ruling for each in by_group.values() if (ruling := _rule_on_group(each, uniform))]


def _rule_on_group(trials: list[Trial], uniform: bool) -> Ruling | None:
    first = trials[0]
    group, is_reference = first.group, first.group is first.attribute.reference
    main = None if is_reference else first
    within_strata = [each for trial in trials for each in trial.strata or ()]
    if failures := [trial for trial in trials + within_strata if trial.fails]:
        worst = main if main in failures and main else max(failures, key=lambda trial: trial.affected)
        return Ruling(
            group,
            "fail",
            worst,
            main,
            f"{_pair(worst)} is past the limit, and significant (Holm p {_p(worst.p_holm)}).",
        )
    # The reference has no interval of its own, so it answers for the pairs in which it is behind.
    decisive = [main] if main else [each for each in trials if each.limit.is_behind(each.contrast) or each.strata]
    if not decisive:
        return None
    sizable = [
        each
        for trial in decisive
        for each in trial.strata or ()
        if min(each.group.counts.people, each.other.counts.people) >= LARGE_PEOPLE
    ]
    doubts = [trial for trial in decisive + sizable if not trial.is_clear] + [trial for trial in trials if trial.past]
    if uniform:
        return Ruling(group, "inconclusive", decisive[0], main, "Everyone got the same decision.")
    if doubts:
        doubt = doubts[0]
        needed = doubt.people_needed()
        return Ruling(group, "inconclusive", doubt, main, _doubt(doubt, needed), needed)
    if apart := [trial for trial in decisive if trial.overlap < 0.5]:
        note = f"Most of {group.name} and of {apart[0].other.name} are in strata that the other is not in."
        return Ruling(group, "inconclusive", apart[0], main, note)
    if not sizable and any(trial.strata is not None for trial in decisive):
        return Ruling(group, "inconclusive", decisive[0], main, "The strata disagree, and each is too small to judge.")
    return Ruling(group, "pass", decisive[0], main)


def _pair(trial: Trial) -> str:
    value = trial.contrast.estimate.value
    place = f" in {trial.stratum}" if trial.stratum else ""
    shown = f" ({number(value, trial.limit.metric.unit)})" if math.isfinite(value) else ""
    return f"{trial.group.name} against {trial.other.name}{place}{shown}"


def _p(value: float) -> str:
    return f"= {p_value(value)}".replace("= <", "<")


def _doubt(trial: Trial, needed: int | None) -> str | None:
    if not trial.contrast.estimate.defined:
        return trial.contrast.estimate.note
    state = "is past the limit, but could be chance" if trial.past else "has an interval that crosses the limit"
    remedy = f" About {needed:,} more people across the two groups would settle it." if needed else ""
    return f"{_pair(trial)} {state}.{remedy}"


def annotate(measurements: Iterable[Measurement], rulings: list[Ruling]) -> None:
    """Write each ruling on the measurement that it is about."""
    by_subject = {(each.trial.limit.metric.name, each.group.attribute, each.group.name): each for each in rulings}
    for measurement in measurements:
        if ruling := by_subject.get((measurement.metric, measurement.attribute, measurement.group)):
            measurement.verdict = ruling.verdict
            measurement.people_needed = ruling.people_needed
            measurement.note = " ".join(dict.fromkeys(filter(None, [measurement.note, ruling.note]))) or None
            main = ruling.against_reference
            if main and main.contrast.estimate.defined:
                measurement.past_limit = main.past
                measurement.p_holm = None if math.isnan(main.p_holm) else main.p_holm


def combine(rulings: list[Ruling], attributes: list[Attribute], evidence: Evidence) -> AuditVerdict:
    """Any group can fail the attributes. Only the large ones, at least two in each, can make them pass."""
    if not rulings:
        return "not-assessed"
    if any(ruling.verdict == "fail" for ruling in rulings):
        return "fail"
    large = [[group for group in attribute.groups if group.large] for attribute in attributes]
    deciding = {group for groups in large for group in groups}
    settled = all(ruling.verdict == "pass" for ruling in rulings if ruling.group in deciding)
    settled &= {ruling.group.attribute for ruling in rulings} >= {attribute.name for attribute in attributes}
    settled &= not {each.attribute for each in absences(evidence) if each.is_decisive} & {
        each.name for each in attributes
    }
    return "pass" if settled and all(len(groups) >= 2 for groups in large) else "inconclusive"
