"""Audits that would mislead, and so are refused."""

import math
import shlex

import numpy as np
from scipy.special import stdtr

from fairaudit import spelling, stats
from fairaudit.config import Config, flag
from fairaudit.errors import InputError, did_you_mean, listing, near_twin
from fairaudit.evidence.gathering import Evidence
from fairaudit.profiles import Profile
from fairaudit.records.positives import MODEL

CLEAR_ASSOCIATION = 0.001


def refuse_conflicts(config: Config, profile: Profile) -> None:
    """What is wrong with the options, whatever the data."""
    if not config.sensitive and not config.group_probability:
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
    for first, second in [("weight", "budget"), ("group_probability", "strata"), ("group_probability", "weight")]:
        if getattr(config, first) and getattr(config, second):
            raise InputError(f"{flag(first)} and {flag(second)} cannot be used together. Leave one out.")
    if config.fail_on == "worse" and not config.baseline:
        raise InputError("--fail-on worse compares with an earlier audit. Give its report.json with --baseline.")
    if (config.exclude_below or 0) > profile.most_excluded:
        raise InputError(f"the profile '{profile.name}' allows --exclude-below of at most {profile.most_excluded}.")
    rules = [flag(name) for name in ("decision", "threshold", "budget") if getattr(config, name) is not None]
    if len(rules) > 1:
        raise InputError(f"{rules[0]} and {rules[1]} each say who gets the positive decision. Leave one out.")


def refuse_misleading(evidence: Evidence) -> None:
    _refuse_nothing_to_compare(evidence)
    _refuse_misspelt_unknowns(evidence)
    _refuse_blank_for_no(evidence)
    config = evidence.config
    for name in ("threshold", "budget", "score_direction"):
        if getattr(config, name) is not None and not evidence.everyone.counts.scored:
            raise InputError(f"{flag(name)} applies to scores, and there are none. Give --score.")
    for attribute in evidence.singles:
        if total := next((each.name for each in attribute.groups if spelling.key(each.name) in spelling.TOTALS), None):
            raise InputError(
                f"column '{attribute.name}' has the value '{total}', which looks like a row of totals. "
                "Remove that row, or its people are counted twice."
            )
    if not evidence.audits_label and evidence.roles.label:
        _refuse_opposite_directions(evidence)


def _refuse_nothing_to_compare(evidence: Evidence) -> None:
    if not evidence.everyone.counts.people:
        raise InputError("no row has a value to audit, so there is nothing to compare. Check the columns' names.")
    singles = evidence.singles
    if all(len(attribute.groups) < 2 for attribute in singles):
        found = "; ".join(
            f"'{each.name}' has {f'only {each.groups[0].name}' if each.groups else 'no known group'}"
            for each in singles
        )
        raise InputError(f"there is nothing to compare: {found}. An audit needs at least two groups.")


def _refuse_blank_for_no(evidence: Evidence) -> None:
    """A column of ticks and blanks would be audited on the ticks alone."""
    tally = evidence.tally
    for classes, codes in [(tally.decision_classes, tally.decision), (tally.label_classes, tally.label)]:
        blanks = tally.people[(codes < 0) & (tally.codes >= 0).any(axis=1)].sum()
        if classes and blanks and classes.names and classes.positive == classes.names.keys():
            raise InputError(
                f"column '{classes.column}' has only positive values, and {blanks:,.0f} empty cells. If empty means "
                "no, add --negative ''. If it means not known, the column has nothing to compare, so leave it out."
            )


def _refuse_misspelt_unknowns(evidence: Evidence) -> None:
    """An --unknown value may be absent from this month's file, but not while a near twin of it is present."""
    config, columns = evidence.config, list(zip(evidence.roles.sensitive, evidence.tally.categories, strict=True))
    for value in dict.fromkeys(value for each, _ in columns for value in config.unknown_in(each.column)):
        where = [found for each, found in columns if value in config.unknown_in(each.column)]
        if any(spelling.key(value) in each.unknown for each in where):
            continue
        if "=" in value and (name := value.partition("=")[0])[-1:].isalnum():
            hint = did_you_mean(name, [each.column for each, _ in columns])
            raise InputError(f"in --unknown {value}, '{name}' is not a sensitive column. {hint}")
        if twin := near_twin(value, [name for each in where for name in each.names]):
            raise InputError(f"the --unknown value '{value}' never occurs. Did you mean '{twin}'?")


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
        pairs = [
            f"{each.column.replace(MODEL, 'model')}={listing(each.describe().positive[:1])}"
            for each in (label, decision)
        ]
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
                f"Name its positive class, for example: --positive model=1"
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
