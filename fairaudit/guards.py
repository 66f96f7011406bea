"""Audits that would mislead: some are refused, and the rest carry a caution."""

import math
import shlex
from difflib import get_close_matches

import numpy as np
from scipy.special import stdtr

from fairaudit import spelling, stats
from fairaudit.config import Config, flag
from fairaudit.errors import InputError, listing
from fairaudit.evidence import Evidence
from fairaudit.formats import series
from fairaudit.positives import MODEL

CLEAR_ASSOCIATION = 0.001
_NO_ANSWER = ("unknown", "declined", "prefer not", "not disclosed", "undisclosed", "not specified", "not stated")
_TOTALS = {"total", "totals", "grand total", "subtotal"}


def refuse_conflicts(config: Config) -> None:
    """What is wrong with the options, whatever the data."""
    if not config.sensitive:
        raise InputError("name at least one column of groups to compare, for example: --sensitive sex")
    if config.positive_is is None:
        raise InputError(
            "say whether a positive (or higher) outcome helps or harms the person: --positive-is favorable "
            "(hired, approved) or --positive-is adverse (flagged, laid off)."
        )
    has_model = config.model is not None
    if not (config.label or config.decision or config.score or has_model):
        raise InputError("there is nothing to audit. Give --decision, --score, --model or --label.")
    if has_model and (config.decision or config.score):
        raise InputError("give a model or its recorded output, not both. Leave out --model, or --decision and --score.")
    rules = [flag(name) for name in ("decision", "threshold", "budget") if getattr(config, name) is not None]
    if len(rules) > 1:
        raise InputError(f"{rules[0]} and {rules[1]} each say who gets the positive decision. Leave one out.")


def refuse_misleading(evidence: Evidence) -> None:
    _refuse_nothing_to_compare(evidence)
    _refuse_misspelt_unknowns(evidence)
    config = evidence.config
    for name in ("threshold", "budget", "score_direction"):
        if getattr(config, name) is not None and not evidence.everyone.counts.scored:
            raise InputError(f"{flag(name)} applies to scores, and there are none. Give --score.")
    for attribute in evidence.attributes[: len(evidence.roles.sensitive)]:
        if total := next((each.name for each in attribute.groups if spelling.key(each.name) in _TOTALS), None):
            raise InputError(
                f"column '{attribute.name}' has the value '{total}', which looks like a row of totals. "
                "Remove that row, or its people are counted twice."
            )
    if not evidence.audits_label and evidence.roles.label:
        _refuse_opposite_directions(evidence)


def _refuse_nothing_to_compare(evidence: Evidence) -> None:
    if not evidence.everyone.counts.people:
        raise InputError("no row has a value to audit, so there is nothing to compare. Check the columns' names.")
    singles = evidence.attributes[: len(evidence.roles.sensitive)]
    if all(len(attribute.groups) < 2 for attribute in singles):
        found = "; ".join(
            f"'{each.name}' has {f'only {each.groups[0].name}' if each.groups else 'no known group'}"
            for each in singles
        )
        raise InputError(f"there is nothing to compare: {found}. An audit needs at least two groups.")


def _refuse_misspelt_unknowns(evidence: Evidence) -> None:
    """An --unknown value may be absent from this month's file, but not while a near twin of it is present."""
    names = {name.casefold(): name for each in evidence.tally.categories for name in each.names}
    for value in evidence.config.unknown:
        if spelling.key(value) in evidence.tally.unknown_found or spelling.number(value) is not None:
            continue
        if near := get_close_matches(spelling.key(value), names, n=1, cutoff=0.8):
            raise InputError(f"the --unknown value '{value}' never occurs. Did you mean '{names[near[0]]}'?")


def _refuse_opposite_directions(evidence: Evidence) -> None:
    """A label such as 'defaulted' beside a decision such as 'approved' would invert every error rate."""
    tally, roles, model = evidence.tally, evidence.roles, evidence.model
    label, decision = tally.label_classes, model.classes if model else tally.decision_classes
    if label and decision and not (model and model.trained_on):
        counts = evidence.everyone.counts
        among_yes, among_no = stats.Share(counts.tp, counts.positives), stats.Share(counts.fp, counts.negatives)
        testable = among_yes.total and among_no.total
        clear = testable and stats.p_value(among_yes, among_no) < CLEAR_ASSOCIATION
        output = "the model's output" if model else f"'{decision.column}'"
        stated = decision.stated and (label.stated or model is not None)
        pairs = [f"{each.column}={listing(each.describe().positive[:1])}" for each in (label, decision)]
        example = " ".join(f"--positive {shlex.quote(pair)}" for pair in pairs)
        if clear and among_yes.rate < among_no.rate and not stated:
            raise InputError(
                f"'{label.column}' and {output} point opposite ways: a positive decision went to "
                f"{among_yes.rate:.0%} of positive labels and {among_no.rate:.0%} of negative ones.\nName the "
                f"value of each that means the same outcome. They were read as: {example}"
            )
        if model and decision.inferred and not label.inferred and not clear:
            raise InputError(
                f"the model's classes ({listing(decision.names.values())}) are not the values of '{label.column}'. "
                f"Name its positive class, for example: --positive {MODEL}=1"
            )
    has_own_score = roles.score or (model and not model.classes and not model.trained_on)
    if has_own_score and evidence.config.score_direction is None and _falls_as_label_rises(evidence):
        raise InputError(
            f"higher scores go with {'negative' if label else 'lower'} values of '{roles.label}', so the two point "
            "opposite ways.\nIf a low score is the positive end, add --score-direction low. If the label is the "
            "wrong way round, name its other value with --positive. To audit them as they are, add "
            "--score-direction high."
        )


def _falls_as_label_rises(evidence: Evidence) -> bool:
    rows = evidence.rows.having("label", "score")
    if rows.size < 3 or not np.ptp(rows.label) or not np.ptp(rows.score):
        return False
    # Ranks, so that a few extreme scores decide nothing.
    _, position = np.unique(rows.score, return_inverse=True)
    at_score = np.bincount(position, rows.weight)
    ranks = (np.cumsum(at_score) - at_score / 2)[position]
    covariance = np.cov(ranks, rows.label, aweights=rows.weight, ddof=0)
    r = covariance[0, 1] / math.sqrt(covariance[0, 0] * covariance[1, 1])
    t = r * math.sqrt((rows.size - 2) / max(1 - r**2, 1e-12))
    return bool(2 * stdtr(rows.size - 2, t) < CLEAR_ASSOCIATION)


def cautions(evidence: Evidence, words: dict[str, str]) -> list[str]:
    """What a reader of page 1 must know before relying on the verdict."""
    counts, found = evidence.everyone.counts, []
    if not counts.favorable or not counts.unfavorable:
        event = words["favorable" if counts.favorable else "unfavorable"]
        found.append(
            f"All {counts.people:,.0f} {words['people']} {event}. Equal rates are then no evidence of anything."
        )
    for attribute in evidence.attributes[: len(evidence.roles.sensitive)]:
        if len(attribute.groups) < 2:
            found.append(f"There is nothing to compare by {attribute.name}, which has fewer than two known groups.")
        if attribute.unknown:
            people = attribute.unknown.counts.people
            found.append(
                f"The {attribute.name} of {people:,.0f} of the {words['people']} ({people / counts.people:.1%}) is "
                "not known. They are counted, but not compared."
            )
        if silent := [str(each.name) for each in attribute.groups if spelling.key(each.name).startswith(_NO_ANSWER)]:
            found.append(
                f"In {attribute.name}, {series(silent)} was compared as a group. If it means that the answer is "
                "not known, audit again with --unknown."
            )
    if "label" not in evidence.lacks:
        tally = evidence.tally
        if unlabeled := tally.people[tally.audited & (tally.label < 0)].sum():
            found.append(
                f"The true outcome of {unlabeled:,.0f} of the {words['people']} ({unlabeled / counts.people:.1%}) is "
                "missing. Errors are measured on the rest, who may not be typical."
            )
    return found
