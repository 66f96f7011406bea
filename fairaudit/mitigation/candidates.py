"""The user's other models and scores beside the audited system, on the same people and at the same volume."""

import shlex
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fairaudit.checks.assessment import Assessment
from fairaudit.errors import InputError
from fairaudit.evidence.evidence import Evidence
from fairaudit.evidence.scopes import Scope
from fairaudit.evidence.split import audited_people
from fairaudit.formats import number
from fairaudit.mitigation import quality, record, tradeoffs
from fairaudit.mitigation.aim import choose_aim
from fairaudit.mitigation.cohort import Cohort, by_other_attributes
from fairaudit.mitigation.outcomes import Outcomes, changes, narrowing, selection
from fairaudit.mitigation.quality import TITLES
from fairaudit.mitigation.volume import NEAR, cut_at
from fairaudit.profiles import Profile
from fairaudit.schema import Candidate, Candidates
from fairaudit.stats import ALPHA, Array

#: A candidate that tells the audited system's positive decisions from the rest with an AUC under this is upside down.
REVERSED = 0.45


class Output(NamedTuple):
    """What a candidate says of each record that was read."""

    #: Its 'score', its 'decision' as 1, 0 or NaN, or both.
    columns: Mapping[str, Array]
    #: Whether its low scores are the positive ones.
    is_low: bool
    sha256: str | None
    #: Whether the user said which end that is.
    is_stated: bool = False


class Compared(NamedTuple):
    candidates: Candidates
    scopes: Mapping[str, Assessment]


def compare_candidates(
    outputs: Mapping[str, Output],
    evidence: Evidence,
    found: Assessment,
    profile: Profile,
    assess: Callable[[Evidence], Assessment],
) -> Compared:
    aim, people = choose_aim(evidence, found, profile), audited_people(evidence.tally)
    # A reference model is audited on the people whom it held out.
    rows = evidence.training_split.held_out.row[people.row] if evidence.training_split else people.row
    said = {name: pd.DataFrame(output.columns).iloc[rows] for name, output in outputs.items()}
    shared = np.all([own.notna().all(axis=1) for own in said.values()], axis=0)
    if shared.sum() < len(people) / 2:
        name = min(said, key=lambda name: said[name].notna().all(axis=1).sum())
        raise InputError(
            f"--candidate {name} has no score for most of the audited people. Fill it in, or leave it out."
        )
    left_out, people = int(np.sum(~shared)), people.take(shared)
    cohort, others = Cohort.of(people, aim), by_other_attributes(people, aim, evidence)
    before = cohort.audited(people.decision, people.frame.get("score"), evidence.low_is_positive)
    scopes, entries = {}, []

    def entry(name: str, after: Outcomes, assessment: Assessment, **more: Any) -> Candidate:
        return Candidate(
            name=name,
            quality=record.interval(after.quality),
            gap=record.interval(after.gap),
            selection=selection(before, after, evidence.adverse),
            other_gaps=record.other_gaps(after, others),
            verdict=assessment.verdict,
            failing=tradeoffs.failing_groups(assessment),
            **more,
        )

    for name, output in outputs.items():
        after = _decide(cohort, said[name][shared], before, output.is_low)
        if not output.is_stated:
            _refuse_reversed(name, before, after, output.is_low)
        scopes[name] = assess(_scope(name, evidence, cohort, after, output.is_low))
        narrowed, p_value = narrowing(before, after, evidence.config.seed)
        entries.append(
            entry(
                name,
                after,
                scopes[name],
                sentence=_sentence(name, before, after, aim.attribute, p_value, evidence.adverse),
                sha256=output.sha256,
                quality_change=record.interval(after.quality_less(before)),
                narrowing=record.interval(narrowed),
                p_value=p_value,
                changes=changes(before, after, evidence.adverse),
                new_failures=tradeoffs.in_words(tradeoffs.new_failures(found, scopes[name])),
            )
        )
    described = Candidates(
        attribute=aim.attribute,
        constraint=aim.constraint,
        quality=aim.quality,
        people=len(people),
        labeled=before.labeled.sum(),
        left_out=left_out,
        too_small=cohort.too_small,
        audited=entry("audited", before, found),
        others=entries,
    )
    return Compared(described, scopes)


def _refuse_reversed(name: str, before: Outcomes, after: Outcomes, is_low: bool) -> None:
    """A score of creditworthiness beside one of risk would select the worst people, and seem to close the gap."""
    output = after.decision if after.scores is None else after.scores
    agreement = quality.measure("auc", before.decision.astype(float), output, len(output)).estimate
    if agreement.high < REVERSED:
        own, other = ("low", "high") if is_low else ("high", "low")
        raise InputError(
            f"--candidate {name} ranks people the other way round from the audited system. If its {other} scores go "
            f"with the positive decision, write --candidate {shlex.quote(f'{name}:{other}')}. Otherwise add :{own}."
        )


def _sentence(name: str, before: Outcomes, after: Outcomes, attribute: str, p_value: float, adverse: bool) -> str:
    (title, unit), change = TITLES[after.kind], after.quality_less(before)
    volumes = [number(abs(adverse - one.volume), "share") for one in (after, before)]
    gaps = number(after.gap.value, "points", bare=True), number(before.gap.value, "points")
    clarity = "a clear" if p_value < ALPHA else "no clear"
    text = f"Candidate {name} has a gap by {attribute} of {gaps[0]} against {gaps[1]} ({clarity} narrowing)"
    if change.defined:
        qualities = [number(one.quality.value, unit) for one in (after, before)]
        clarity = "no clear" if change.low <= 0 <= change.high else "a clear"
        text += f", and {title} is {qualities[0]} against {qualities[1]} ({clarity} difference)"
    is_level = abs(after.volume - before.volume) <= NEAR
    return text + (", at the same volume." if is_level else f", at a volume of {volumes[0]} against {volumes[1]}.")


def _decide(cohort: Cohort, said: pd.DataFrame, before: Outcomes, is_low: bool) -> Outcomes:
    """Its scores select as many as the audited system does. Without any, or with --volume free, it decides itself."""
    if "score" not in said:
        return cohort.outcomes(said["decision"].to_numpy(), None)
    scores, places = said["score"].to_numpy(float), int(before.decision.sum())
    ranks = -scores if is_low else scores
    if "decision" in said:
        decisions = said["decision"].to_numpy()
    elif 0 < places < len(ranks):
        decisions = ranks >= cut_at(ranks, places, None).threshold
    else:
        decisions = np.full(len(ranks), places > 0)
    return cohort.outcomes(decisions, scores if cohort.aim.quality == "rmse" else ranks)


def _scope(name: str, evidence: Evidence, cohort: Cohort, outcomes: Outcomes, is_low: bool) -> Evidence:
    """Where the audit has no threshold, a candidate is cut at its median too, and checked in the same way."""
    outputs = {} if evidence.at_median and outcomes.scores is not None else {"decision": outcomes.decision * 1.0}
    if outcomes.scores is not None:
        outputs["score"] = -outcomes.scores if is_low and outcomes.kind != "rmse" else outcomes.scores
    records = cohort.people.as_records(outputs)
    roles = replace(evidence.roles, decision=None, score=name)
    records = replace(records, roles=roles, rule=replace(records.rule, low_is_positive=is_low))
    return evidence.of_scope(Scope(model=name), records, None)
