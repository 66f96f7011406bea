"""Audits that would mislead, and so are refused."""

import math
import shlex

import numpy as np
from scipy.special import stdtr

from fairaudit import spelling, stats
from fairaudit.assignments import Assignment
from fairaudit.config import Config, flag
from fairaudit.errors import InputError, listing, near_twin
from fairaudit.evidence.evidence import Evidence
from fairaudit.records.classes import MODEL
from fairaudit.records.lookalikes import lookalikes, recode_lines
from fairaudit.records.sensitive import too_many_groups
from fairaudit.records.unknowns import AMBIGUOUS

CLEAR_ASSOCIATION = 0.001
#: In a very small table, this many may be alone in groups that are real.
FEW_ALONE = 8


def refuse_misleading(evidence: Evidence, config: Config) -> None:
    evidence.records.positives.refuse_unused(evidence.classes)
    _refuse_misspelt_unknowns(evidence)
    _refuse_false_groups(evidence)
    _refuse_lookalikes(evidence)
    _refuse_nothing_to_compare(evidence)
    _refuse_blank_for_no(evidence)
    for name in ("threshold", "budget", "score_direction"):
        if getattr(config, name) is not None and not evidence.everyone.counts.scored:
            raise InputError(f"{flag(name)} applies to scores, and there are none. Give --score.")
    if not evidence.audits_label and evidence.roles.label:
        _refuse_opposite_directions(evidence, config.score_direction is not None)


def _refuse_nothing_to_compare(evidence: Evidence) -> None:
    if not evidence.everyone.counts.people:
        raise InputError("no row has a value to audit, so there is nothing to compare. Check the columns' names.")
    singles, taken = (
        evidence.singles,
        [name for found in evidence.tally.coding.groups.values() for name in found.unknown.values() if name],
    )
    if all(len(attribute.groups) < 2 for attribute in singles):
        known = {one.name: f"only {one.groups[0].name}" if one.groups else "no known group" for one in singles}
        found = "; ".join(f"'{name}' has {groups}" for name, groups in known.items())
        remedy = f" If '{taken[0]}' is one, add --known {shlex.quote(taken[0])}" if taken else ""
        raise InputError(f"there is nothing to compare: {found}. An audit needs at least two groups.{remedy}")


def _refuse_blank_for_no(evidence: Evidence) -> None:
    """A column of ticks and blanks would be audited on the ticks alone."""
    tally = evidence.tally
    for classes, codes in [(tally.coding.decision, tally.decision), (tally.coding.label, tally.label)]:
        blanks = tally.people[(codes < 0) & tally.has_group].sum()
        if classes and blanks and classes.names and classes.positive == classes.names.keys():
            raise InputError(
                f"column '{classes.column}' has only positive values, and {blanks:,.0f} empty cells. If empty means "
                "no, add --negative ''. If it means not known, the column has nothing to compare, so leave it out."
            )


def _refuse_misspelt_unknowns(evidence: Evidence) -> None:
    """A value may be absent from this month's file, but not while a near twin of it is present."""
    columns = list(zip(evidence.roles.sensitive, evidence.tally.coding.groups.values(), strict=True))
    for option in ("unknown", "known"):
        for value in dict.fromkeys(value for sensitive, _ in columns for value in getattr(sensitive, option)):
            where = [found for sensitive, found in columns if value in getattr(sensitive, option)]
            if any(spelling.key(value) in found.unknown | found.positions for found in where):
                continue
            if (assignment := Assignment(None, value)).seems_misspelt:
                names = [sensitive.column for sensitive, _ in columns]
                raise assignment.no_such_column(flag(option), names, "a sensitive column")
            others = [found.names if option == "unknown" else found.unknown.values() for found in where]
            if twin := near_twin(value, [name for names in others for name in names]):
                raise InputError(f"the {flag(option)} value '{value}' never occurs. Did you mean '{twin}'?")


def _refuse_false_groups(evidence: Evidence) -> None:
    for sensitive, attribute in zip(evidence.roles.sensitive, evidence.singles, strict=False):
        groups, column = [*attribute.groups, *attribute.excluded], sensitive.column
        for name in (str(group.name) for group in groups if spelling.key(group.name) in AMBIGUOUS):
            if spelling.find(name, sensitive.known) is None:
                value = shlex.quote(f"{column}={name}")
                raise InputError(
                    f"in column '{column}', '{name}' may mean that the answer is not available, or may be a group, "
                    f"such as Native American. Say which, with --unknown {value} or --known {value}"
                )
        alone, people = sum(group.persons == 1 for group in groups), sum(group.persons for group in groups)
        if alone > max(people / 2, FEW_ALONE):
            raise too_many_groups(column, f"gives {alone:,} of its {people:,.0f} people a value of their own")


def _refuse_lookalikes(evidence: Evidence) -> None:
    lines, examples = [], []
    for sensitive, attribute in zip(evidence.roles.sensitive, evidence.singles, strict=False):
        sizes = {str(group.name): group.counts.people for group in [*attribute.groups, *attribute.excluded]}
        pairs = {} if sensitive.cuts else lookalikes(sizes)
        pairs = {old: new for old, new in pairs.items() if spelling.find(old, sensitive.known) is None}
        # A column that the profile made of two has the values of the first.
        prepared = evidence.records.prepared
        column = sensitive.column if sensitive.column in prepared.table.original.columns else prepared.combined[0]
        lines += recode_lines(column, pairs) if pairs else []
        examples += [(column, old, new) for old, new in pairs.items()]
    if examples:
        column, old, new = examples[0]
        raise InputError(
            f"in column '{column}', '{old}' and '{new}' look like one group. Add these lines to audit.toml:\n\n"
            + "\n".join(lines)
            + f"\n\nAs a flag, that is --recode {shlex.quote(f'{column}:{old}={new}')}. If they are different "
            f"groups, add --known {shlex.quote(old)}"
        )


def _refuse_opposite_directions(evidence: Evidence, direction_is_stated: bool) -> None:
    """A label such as 'defaulted' beside a decision such as 'approved' would invert every error rate."""
    tally, roles, model = evidence.tally, evidence.roles, evidence.model
    label, decision = tally.coding.label, model.classes if model else tally.coding.decision
    if label and decision and not (model and model.trained_on):
        among_yes = evidence.everyone.share(lambda counts: counts.tp, lambda counts: counts.positives)
        among_no = evidence.everyone.share(lambda counts: counts.fp, lambda counts: counts.negatives)
        testable = among_yes.total and among_no.total
        clear = testable and stats.p_value(among_yes, among_no) < CLEAR_ASSOCIATION
        output = "the model's output" if model else f"'{decision.column}'"
        stated = decision.stated and (label.stated or model is not None)
        outcomes = [classes.describe() for classes in (label, decision)]
        pairs = [f"{outcome.column.replace(MODEL, 'model')}={listing(outcome.positive[:1])}" for outcome in outcomes]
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
    if has_own_score and not direction_is_stated and _falls_as_label_rises(evidence):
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
