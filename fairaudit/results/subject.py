"""Saying what was audited: the system, the data, and every row's fate."""

from collections import Counter

import numpy as np

from fairaudit.datasets import Dataset
from fairaudit.evidence.gathering import Evidence
from fairaudit.evidence.rows import MAX_ROWS
from fairaudit.formats import series
from fairaudit.records.positives import Classes
from fairaudit.records.system import System
from fairaudit.schema import Accounting, Coverage, DataInfo, LeftOut, ModelInfo, Subject


def wording(evidence: Evidence) -> dict[str, str]:
    """The phrases that sentences are made of: the user's, or else ones built from the columns' names."""
    tally, cutoff = evidence.tally, evidence.cutoff
    given = evidence.config.wording.model_dump(exclude_none=True)
    label = _recorded(tally.label_classes) if tally.label_classes else ("had a high outcome", "had a low outcome")
    label = given.get("positive_label", label[0]), given.get("negative_label", label[1])
    if cutoff:
        name = evidence.roles.score or (evidence.roles.label if evidence.audits_label else None)
        verb = f"had {name}" if name else "were predicted" if evidence.roles.task == "regression" else "scored"
        decision = tuple(f"{verb} {phrase}" for phrase in cutoff.phrases())
        if cutoff.is_median:
            given = {key: value for key, value in given.items() if not key.endswith("_decision")}
    elif tally.decision_classes:
        decision = _recorded(tally.decision_classes)
    elif evidence.model:
        classes = tally.label_classes or evidence.model.classes
        outcome = f"“{series(classes.describe().positive).replace(' and ', ' or ')}”" if classes else "positive"
        outcome = f"to have {evidence.roles.label} {outcome}" if evidence.roles.label else outcome
        decision = f"were predicted {outcome}", f"were not predicted {outcome}"
    else:
        decision, given = label, {"people": given["people"]}
    words = {"positive_decision": decision[0], "negative_decision": decision[1]} | given
    favorable, unfavorable = ("negative", "positive") if evidence.adverse else ("positive", "negative")
    return words | {
        "positive_label": label[0],
        "negative_label": label[1],
        "favorable": words[f"{favorable}_decision"],
        "unfavorable": words[f"{unfavorable}_decision"],
        "strata": " and ".join(evidence.roles.strata),
    }


def _recorded(classes: Classes) -> tuple[str, str]:
    outcome = classes.describe()
    positive, negative = (" or ".join(f"“{name}”" for name in names) for names in (outcome.positive, outcome.negative))
    column = classes.column
    return (
        f"had {column} {positive}" if positive else f"did not have {column} {negative}",
        f"had {column} {negative}"
        if len(outcome.negative) == 1 or not positive
        else f"did not have {column} {positive}",
    )


def describe(system: System, evidence: Evidence, dataset: Dataset | None, words: dict[str, str]) -> Subject:
    tally, model, counts = evidence.tally, evidence.model, evidence.everyone.counts
    name = dataset.name if dataset else system.records.name
    title, description = _system(evidence)
    classes = [tally.label_classes, tally.decision_classes, model.classes if model and not model.trained_on else None]
    sampled = tally.rows.sum() > MAX_ROWS and "rows" in vars(evidence.everyone)
    return Subject(
        title=evidence.config.engagement.system
        or f"{title} {'on' if model else 'in'} {f'the {name} dataset' if dataset else name}",
        system=description,
        outcome=f"Those who {words['favorable']} got the favorable outcome.",
        people=words["people"],
        task=evidence.roles.task,
        positive_is="adverse" if evidence.adverse else "favorable",
        data=DataInfo(
            name=name,
            description=dataset and dataset.description,
            credit=dataset and dataset.credit,
            sha256=(system.records.source.sha256 or (system.whole or tally).sha256)(),
            hashed="file" if system.records.source.sha256 else "tally",
        ),
        model=model
        and ModelInfo(
            name=model.name, kind=model.kind, sha256=model.sha256, features=model.features, trained_on=model.trained_on
        ),
        outcomes=[each.describe() for each in classes if each],
        label_coverage=_coverage(evidence, words) if evidence.roles.label and not evidence.audits_label else [],
        notes=system.notes + _notes(evidence),
        unscored=counts.people - counts.scored if counts.scored else 0,
        sampled_rows=len(evidence.rows) if sampled else None,
    )


def _system(evidence: Evidence) -> tuple[str, str]:
    roles, model, cutoff = evidence.roles, evidence.model, evidence.cutoff
    if model and model.trained_on:
        title = f"A reference {model.name} model"
        text = f"{title} that fairaudit trained on 70% of the rows, with the other 30% held out"
    elif model:
        title = f"The model {model.name}"
        text = title if model.kind == model.name else f"{title} ({model.kind})"
    elif roles.decision:
        title, text = "Recorded decisions", f"The decisions in the column {roles.decision}"
    elif roles.score:
        title, text = "Recorded scores", f"The scores in the column {roles.score}"
    else:
        title, text = "Recorded outcomes", f"The data itself: the outcomes in the column {roles.label}"
    if cutoff and cutoff.is_median:
        text += ". No threshold was given, so the values are divided at their median"
    elif cutoff:
        text += f", with {cutoff.phrases()[0]} as positive"
    return title, f"{text}."


def _notes(evidence: Evidence) -> list[str]:
    cutoff, weight, notes = evidence.cutoff, evidence.roles.weight, []
    if cutoff and cutoff.is_median:
        ties = "" if weight else f" {cutoff.tied:,.0f} scored exactly the median, which is not beyond it."
        notes.append(f"The median is that of everyone audited, including people of unknown group.{ties}")
    if weight:
        notes.append(
            f"Figures are weighted by {weight}. Intervals and tests allow for the weights, but not for any "
            "clustering in the survey's design."
        )
    return notes


def _coverage(evidence: Evidence, words: dict[str, str]) -> list[Coverage]:
    tally = evidence.tally
    return [
        Coverage(
            decision=words[name], people=tally.people[got].sum(), labeled=tally.people[got & (tally.label >= 0)].sum()
        )
        for code, name in [(1, "positive_decision"), (0, "negative_decision")]
        if (got := tally.audited & (tally.decision == code)).any()
    ]


def account(system: System, evidence: Evidence, unit: str) -> Accounting:
    """`unit` is 'rows' or 'people'."""
    roles, tally = evidence.roles, system.whole or evidence.tally
    amounts = getattr(tally, unit)
    output = roles.label if system.whole or evidence.audits_label else roles.decision or roles.score
    blank = np.all([tally.label < 0, tally.decision < 0, ~tally.scored, *(tally.codes < 0).T], axis=0)
    reasons = np.select(
        [blank, ~tally.counted, ~tally.audited],
        [
            "Empty in every column that the audit uses",
            f"No value in {' or '.join(filter(None, [roles.count, roles.weight]))}",
            f"No value in {output}" if output else "No prediction from the model",
        ],
        "",
    )
    left_out: Counter[str] = Counter()
    for reason in np.unique(reasons[reasons != ""]):
        left_out[str(reason)] = amounts[reasons == reason].sum()
    audited = getattr(evidence.tally, unit)[evidence.tally.audited].sum()
    if system.whole:
        left_out["Used to train the reference model"] = amounts[tally.audited].sum() - audited
    excluded = {reason: counts[unit == "people"] for reason, counts in system.excluded.items()}
    left_out.update(excluded)
    return Accounting(
        read=amounts.sum() + sum(excluded.values()),
        audited=audited,
        left_out=[LeftOut(reason=reason, count=count) for reason, count in left_out.most_common() if count],
    )
