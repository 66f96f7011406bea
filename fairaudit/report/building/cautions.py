"""What a reader of page 1 must know before relying on the verdict."""

import shlex
from collections.abc import Iterator, Sequence

from fairaudit import spelling
from fairaudit.checks.assessment import Assessment
from fairaudit.checks.verdicts import GroupVerdict, Reason
from fairaudit.evidence.evidence import Evidence
from fairaudit.evidence.groups import Attribute, Group
from fairaudit.evidence.identity import inconsistent
from fairaudit.formats import number, series
from fairaudit.metrics.adjustment import Stratified
from fairaudit.stats import ALPHA

#: Below this share of two groups in common strata, page 1 says so.
MOST_OVERLAP = 0.75
#: Above this share of the rows with one id, page 1 says so.
MOST_ROWS_OF_ONE = 0.05
_NO_ANSWER = ("unknown", "decline", "prefer not", "not disclosed", "undisclosed", "not specified", "not stated")


def cautions(evidence: Evidence, assessment: Assessment, words: dict[str, str]) -> Iterator[str]:
    counts, tally, people = evidence.everyone.counts, evidence.tally, words["counted"]
    yield from _leads(assessment.verdicts)
    yield from _about_people(evidence, words["people"])
    yield from _about_reading(evidence)
    if not counts.favorable or not counts.unfavorable:
        event = words["favorable" if counts.favorable else "unfavorable"]
        yield f"All {counts.people:,.0f} {people} {event}. Equal rates are then no evidence of anything."
    if gone := assessment.absences:
        most = series([f"{lost.group} ({lost.left_out:,.0f} of {lost.people:,.0f})" for lost in gone[:2]])
        blocked = " The audit cannot pass without them." if gone[0].is_decisive else ""
        absent = tally.people[~tally.audited].sum()
        yield f"{absent:,.0f} {people} have nothing to audit and were left out, most often in {most}.{blocked}"
    if evidence.model and 0 < counts.scored < counts.people:
        unscored = f"{counts.people - counts.scored:,.0f} {people}"
        yield f"The model gave no score for {unscored}, and yet decided on them. Those decisions were audited."
    for classes in filter(None, [tally.coding.decision, tally.coding.label]):
        if len(negative := classes.describe().negative) > 1 and not evidence.records.positives.negatives:
            yield (
                f"In {classes.column}, {series([f'“{name}”' for name in negative], 6)} all count as negative. "
                "Leave out any that is no outcome, such as a withdrawal, with --exclude."
            )
    for attribute in evidence.singles:
        _, own = assessment.by_attribute[attribute]
        yield from _about_groups(attribute, own, evidence, people)
        yield from _reversal(own, words)
        if apart := [str(found.group.name) for found in own if found.group.large and found.test.overlap < MOST_OVERLAP]:
            yield (
                f"Many {people} are in a {words['strata']} that has only one of two groups, and so could not be "
                f"compared like with like: {series(list(dict.fromkeys(apart)))} ({attribute.name})."
            )
    yield from _unchecked_errors(evidence, assessment)
    if not evidence.unmet({"label"}) and (unlabeled := tally.people[tally.audited & (tally.label < 0)].sum()):
        yield (
            f"The true outcome of {unlabeled:,.0f} of the {people} ({number(unlabeled / counts.people, 'share')}) is "
            "missing. Errors are measured on the rest, who may not be typical."
        )


def _leads(verdicts: Sequence[GroupVerdict]) -> Iterator[str]:
    """Another expert may well report these, so the reader hears of them first."""
    failing = {found.group for found in verdicts if found.verdict == "fail"}
    noted = {found.topic for found in verdicts if found.reason <= Reason.LEAD}
    leads = [found for found in verdicts if found.reason == Reason.LEAD and not found.repeats(noted)]
    pairs: dict[Group, str] = {}
    for found in sorted(leads, key=lambda found: (found.attribute.is_intersection, -round(found.test.affected, 6))):
        test, metric = found.test, found.test.limit.metric
        if found.group not in failing:
            figure = f"{metric.title.lower()} {number(test.value, metric.unit)}"
            place = f" in {test.group.stratum}" if test.group.stratum else ""
            figure = figure.removeprefix("like-for-like ") if place else figure
            pairs.setdefault(found.group, f"{test.group.name} against {test.other.name}{place} ({figure})")
    if pairs:
        yield (
            f"{'Leads' if len(pairs) > 1 else 'A lead'} to follow up: {series(list(pairs.values()))}. Such a gap is "
            "past the limit and significant on its own, but not once the number of comparisons is allowed for."
        )


def _about_reading(evidence: Evidence) -> Iterator[str]:
    records, coding = evidence.records, evidence.tally.coding
    yield from [*records.table.cautions, *records.prepared.cautions]
    if raw := [name for name in records.prepared.changed if name in evidence.features]:
        yield f"The model was given {series(raw)} as the data has it, and not as it was recoded for the audit."
    columns = list(zip(evidence.roles.sensitive, coding.groups.values(), strict=True))
    seen = {
        spelling.key(value) for column, found in columns for value in (column.unknown if column.cuts else found.unknown)
    }
    seen |= {key for classes in evidence.classes for key in classes.names}
    named = {
        "--unknown": [value for column, _ in columns for value in column.unknown],
        "--negative": evidence.config.negative,
    }
    for option, values in named.items():
        if absent := [f"“{value}”" for value in dict.fromkeys(values) if value and spelling.key(value) not in seen]:
            yield f"No audited row has {series(absent)}, so that part of {option} matched nothing."


def _about_people(evidence: Evidence, people: str) -> Iterator[str]:
    if evidence.has_repeats and not evidence.roles.id:
        yield (
            f"Rows with the same {evidence.records.having('id')[0].name} were taken to be one person's, so that "
            f"repeats do not count as more evidence. If they are different {people}, audit again with --id none."
        )
    if evidence.has_repeats and (clusters := evidence.tally.clusters):
        name, share = evidence.records.having("id")[0].name, clusters.heaviest / evidence.everyone.weighted.people
        weakens = f"If {name} does not identify a person there, this audit takes its evidence for less than it is."
        for column, ids in list(inconsistent(evidence.tally).items())[:1]:
            yield f"{ids:,} of the {clusters.audited:,} values of {name} have more than one {column}. {weakens}"
        if share > max(MOST_ROWS_OF_ONE, 10 / clusters.audited):
            yield f"One value of {name} has {number(share, 'share')} of the rows, as a placeholder would. {weakens}"
    if doubt := evidence.all_read.doubted_id:
        yield (
            f"Each row was taken for a different person. Values of {doubt[0]} repeat, but not always with the same "
            f"{doubt[1]}. If it does identify {people}, audit again with --id {shlex.quote(doubt[0])}."
        )


def _unchecked_errors(evidence: Evidence, assessment: Assessment) -> Iterator[str]:
    if not evidence.roles.label or evidence.audits_label:
        return
    if any("label" in limit.metric.needs for limit in assessment.limits):
        return
    reason = evidence.unmet({"label"}) or (evidence.roles.task == "classification" and evidence.unmet({"decision"}))
    if not any(skipped.checked and skipped.reason == reason for skipped in assessment.not_assessed):
        yield f"True outcomes were given, but errors were not checked. {reason or 'The profile has no check on them.'}"


def _about_groups(
    attribute: Attribute, verdicts: Sequence[GroupVerdict], evidence: Evidence, people: str
) -> Iterator[str]:
    name, total = attribute.name, evidence.everyone.counts.people
    columns = zip(evidence.roles.sensitive, evidence.tally.coding.groups.values(), strict=True)
    sensitive, found = next((column for column in columns if column[0].column == name), (None, None))
    if len(attribute.groups) < 2:
        yield f"There is nothing to compare by {name}, which has fewer than two known groups."
    if attribute.is_estimated:
        yield (
            "Groups are estimated from probabilities, which tends to understate a gap. The intervals allow for "
            "that, provided that the probabilities are right for these people."
        )
    if unknown := attribute.unknown:
        count = unknown.counts.people
        turned = list({str(one.group.name): None for one in verdicts if one.group.large and one.could_turn})
        effect = f"They could move the result for {series(turned)} across the limit."
        effect = effect if turned else "They are counted, but not compared."
        values = [f"“{value}”" for value in sorted(found.unknown.values()) if value] if found else []
        which = f", counting {series(values, 6)}" if values else ""
        share = number(count / total, "share")
        yield f"The {name} of {count:,.0f} of the {people} ({share}) is not known{which}. {effect}"
    if excluded := [str(group.name) for group in attribute.excluded]:
        yield f"Counted but not compared, as too small a share of the data: {series(excluded)} ({name})."
    names = [
        str(group.name)
        for group in attribute.groups
        if sensitive and not spelling.find(str(group.name), sensitive.known)
    ]
    if silent := [name for name in names if any(phrase in name.casefold() for phrase in _NO_ANSWER)]:
        remedy = "If it means that the answer is not known, audit again with --unknown."
        yield f"In {name}, “{series(silent)}” was compared as a group. {remedy}"


def _reversal(verdicts: Sequence[GroupVerdict], words: dict[str, str]) -> Iterator[str]:
    """Simpson's paradox: the pooled figure and the like-for-like one are on opposite sides of parity."""
    for test in filter(None, (found.against_reference for found in verdicts)):
        if not isinstance(metric := test.limit.metric, Stratified):
            continue
        pooled, within = metric.pooled.contrast(test.group, test.other), test.value
        if (pooled.estimate.value - metric.parity) * (within - metric.parity) < 0 and pooled.p_value < ALPHA:
            yield (
                f"The direction reverses for {test.group.name} against {test.other.name}: the "
                f"{metric.pooled.title.lower()} is {number(pooled.estimate.value, metric.unit)} overall, but "
                f"{number(within, metric.unit)} within each {words['strata']}. The verdict rests on the second."
            )
            return
