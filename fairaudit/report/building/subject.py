"""Saying what was audited: the system, the data, and every row's fate."""

from __future__ import annotations

import re
from collections import Counter
from typing import TYPE_CHECKING, Literal

from fairaudit.config import Wording
from fairaudit.datasets import Dataset
from fairaudit.evidence.evidence import Evidence
from fairaudit.formats import series
from fairaudit.records.classes import Classes
from fairaudit.records.identity import count_ids
from fairaudit.schema import Accounting, Coverage, DataInfo, LeftOut, ModelInfo, StepInfo, Subject

if TYPE_CHECKING:
    from fairaudit.models.model import Model

EACH_ROW = "Each row was taken for a different person."


def wording(evidence: Evidence, chosen: Wording) -> dict[str, str]:
    """The phrases that sentences are made of: the user's, or else ones built from the columns' names."""
    coding, cutoff = evidence.tally.coding, evidence.cutoff
    given = chosen.model_dump(exclude_none=True)
    label = _recorded(coding.label) if coding.label else ("had a high outcome", "had a low outcome")
    label = given.get("positive_label", label[0]), given.get("negative_label", label[1])
    if cutoff:
        name = evidence.roles.score or (evidence.roles.label if evidence.audits_label else None)
        verb = f"had {name}" if name else "were predicted" if evidence.roles.task == "regression" else "scored"
        decision = tuple(f"{verb} {phrase}" for phrase in cutoff.phrases())
        if cutoff.is_median:
            given = {key: value for key, value in given.items() if not key.endswith("_decision")}
    elif name := evidence.roles.selected:
        verb = name.lower() if re.fullmatch(r"[a-z]+ed", name.lower()) else f"counted in {name}"
        decision = f"were {verb}", f"were not {verb}"
    elif coding.decision:
        decision = _recorded(coding.decision)
    elif evidence.model:
        classes = coding.label or evidence.model.classes
        outcome = f"“{series(classes.describe().positive).replace(' and ', ' or ')}”" if classes else "positive"
        outcome = f"to have {evidence.roles.label} {outcome}" if evidence.roles.label else outcome
        decision = f"were predicted {outcome}", f"were not predicted {outcome}"
    else:
        decision, given = label, {"people": given["people"]}
    words = {"positive_decision": decision[0], "negative_decision": decision[1]} | given
    favorable, unfavorable = ("negative", "positive") if evidence.adverse else ("positive", "negative")
    words |= {"positive_label": label[0], "negative_label": label[1], "strata": " and ".join(evidence.roles.strata)}
    words["counted"] = "rows" if evidence.has_repeats else words["people"]
    return words | {"favorable": words[f"{favorable}_decision"], "unfavorable": words[f"{unfavorable}_decision"]}


def _recorded(classes: Classes) -> tuple[str, str]:
    outcome = classes.describe()
    positive, negative = (" or ".join(f"“{name}”" for name in names) for names in (outcome.positive, outcome.negative))
    had, had_not = f"had {classes.column}", f"did not have {classes.column}"
    if not positive:
        return f"{had_not} {negative}", f"{had} {negative}"
    return f"{had} {positive}", f"{had} {negative}" if len(outcome.negative) == 1 else f"{had_not} {positive}"


def describe(evidence: Evidence, dataset: Dataset | None, words: dict[str, str], title: str | None) -> Subject:
    table, model, counts = evidence.records.table, evidence.model, evidence.everyone.counts
    name, (kind, description) = dataset.name if dataset else table.name, _system(evidence)
    digest = (table.sha256 or evidence.all_read.sha256)()
    credits = {"description": dataset.description, "credit": dataset.credit} if dataset else {}
    return Subject(
        title=title or f"{kind} {'on' if model else 'in'} {f'the {name} dataset' if dataset else name}",
        system=description,
        outcome=f"Those who {words['favorable']} got the favorable outcome.",
        people=words["people"],
        task=evidence.roles.task,
        positive_is="adverse" if evidence.adverse else "favorable",
        data=DataInfo(name=name, sha256=digest, hashed="file" if table.sha256 else "tally", **credits),
        id=evidence.records.having("id")[0].name if evidence.has_repeats else None,
        model=model and _model(model),
        identifiers=list(evidence.records.inputs.identifiers),
        outcomes=[classes.describe() for classes in evidence.classes],
        label_coverage=_coverage(evidence, words) if evidence.roles.label and not evidence.audits_label else [],
        steps=[StepInfo.model_validate(step._asdict()) for step in evidence.records.prepared.steps],
        notes=[*evidence.records.prepared.notes, *_notes(evidence)],
        unscored=counts.people - counts.scored if counts.scored else 0,
        sampled_rows=evidence.reader.sampled_rows,
    )


def _model(model: Model) -> ModelInfo:
    return ModelInfo(
        name=model.name,
        kind=model.kind,
        sha256=model.sha256,
        features=model.features,
        trained_on=model.trained_on,
        rows_asked=model.calls.rows if model.calls.capacity or model.calls.by_cohort else None,
        requests=getattr(model.estimator, "requests", None) if model.is_served else None,
    )


def _system(evidence: Evidence) -> tuple[str, str]:
    roles, model, cutoff = evidence.roles, evidence.model, evidence.cutoff
    if model and model.trained_on:
        title = f"A reference {model.name} model"
        text = f"{title} that fairaudit trained on 70% of the rows, with the other 30% held out"
    elif model:
        title = f"The model {model.name}"
        text = title if model.kind == model.name else f"{title} ({model.kind})"
    elif roles.selected:
        title, text = "Recorded decisions", f"The numbers of people in the columns {roles.selected} and {roles.count}"
    elif roles.decision:
        title, text = "Recorded decisions", f"The decisions in the column {roles.decision}"
    elif roles.score:
        title, text = "Recorded scores", f"The scores in the column {roles.score}"
    else:
        title, text = "Recorded outcomes", f"The data itself: the outcomes in the column {roles.label}"
    if evidence.at_median:
        text += ". No threshold was given, so the values are divided at their median"
    elif cutoff:
        text += f", with {cutoff.phrases()[0]} as positive"
    return title, f"{text}."


def _notes(evidence: Evidence) -> list[str]:
    cutoff, weight, notes = evidence.cutoff, evidence.roles.weight, []
    if cutoff and cutoff.is_median:
        ties = "" if weight else f" {cutoff.tied:,.0f} scored exactly the median, which is not beyond it."
        notes.append(f"The median is that of everyone audited, including people of unknown group.{ties}")
    if not evidence.records.having("id") and not evidence.roles.count:
        notes.append(EACH_ROW)
    elif not evidence.has_repeats and evidence.roles.id:
        notes.append(f"No two audited rows have the same {evidence.roles.id}.")
    if weight:
        notes.append(
            f"Figures are weighted by {weight}. Intervals and tests allow for the weights, but not for any "
            "clustering in the survey's design."
        )
    header = evidence.records.table.original.columns
    for name in (name for name in evidence.roles.columns if f"{name} (2)" in header):
        notes += [f"Several columns are named {name}, and the first was used. To use the next, name it “{name} (2)”."]
    if crowded := [attribute.name for attribute in evidence.attributes if attribute.is_crowded]:
        notes.append(
            f"With so many groups, {series(crowded)} got only the metrics that the profile or --require names."
        )
    return notes


def _coverage(evidence: Evidence, words: dict[str, str]) -> list[Coverage]:
    phrases, counts = [words["negative_decision"], words["positive_decision"]], evidence.tally.labeled_by_decision()
    return [Coverage(decision=phrases[code], people=got, labeled=labeled) for code, (got, labeled) in counts.items()]


def account(evidence: Evidence, unit: Literal["rows", "people"]) -> Accounting:
    roles, tally, was_trained = evidence.roles, evidence.all_read, evidence.training_split is not None
    if unit == "people" and tally.clusters:
        return _persons(evidence)
    amounts = getattr(tally, unit)
    output = roles.label if was_trained or evidence.audits_label else roles.decision or roles.score
    blank = (tally.label < 0) & (tally.decision < 0) & ~tally.scored & ~tally.has_group
    reasons = {
        "Empty in every column that the audit uses": blank,
        f"No value in {' or '.join(filter(None, [roles.count, roles.weight]))}": ~tally.counted & ~blank,
        f"No value in {output}" if output else "No prediction from the model": ~tally.audited & tally.counted & ~blank,
    }
    left_out = Counter({reason: amounts @ reasons[reason] for reason in sorted(reasons)})
    audited = getattr(evidence.tally, unit)[evidence.tally.audited].sum()
    if was_trained:
        left_out["Used to train the reference model"] = amounts[tally.audited].sum() - audited
    steps = evidence.records.prepared.left_out
    for step in steps:
        left_out[step.text] += getattr(step, unit)
    lost = [LeftOut(reason=reason, count=count) for reason, count in left_out.most_common() if count]
    return Accounting(read=amounts.sum() + sum(getattr(step, unit) for step in steps), audited=audited, left_out=lost)


def _persons(evidence: Evidence) -> Accounting:
    """A person is audited if any of their rows is, so the reasons for leaving out rows are not reasons for people."""
    clusters, audited = evidence.all_read.clusters, evidence.everyone.persons
    assert clusters is not None
    table, column = evidence.records.prepared.table, evidence.records.having("id")[0].name
    read = count_ids(table.with_frame(table.original), column) if evidence.records.prepared.left_out else clusters.read
    left_out = {
        "Used to train the reference model": clusters.audited - audited,
        "All of the person's rows were left out": read - clusters.audited,
    }
    lost = [LeftOut(reason=reason, count=count) for reason, count in left_out.items() if count]
    return Accounting(read=read, audited=audited, left_out=lost)
