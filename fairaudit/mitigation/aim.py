"""What alternatives aim at: the profile's check that failed, unless the user names a gap."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fairaudit.checks.assessment import Assessment
from fairaudit.checks.limits import ROUNDING, Limit
from fairaudit.config import Constraint
from fairaudit.errors import InputError
from fairaudit.evidence.evidence import Evidence
from fairaudit.mitigation.outcomes import Outcomes
from fairaudit.mitigation.quality import Kind
from fairaudit.preprocessing import CONSTRAINT_LABELS
from fairaudit.profiles import Profile
from fairaudit.records.roles import ESTIMATED

#: The gap to aim at where neither the user nor the profile gives a limit.
TOLERANCE = 0.02
#: Mitigators aim this many standard errors inside a check's limit, so that it also holds for new people.
MARGIN = 1.645
#: Below this ratio, one decision has many fewer labels than the other.
EVEN_LABELS = 0.8
#: For each rate: the labels of the people that it is among, and the decision that it counts.
_RATES: dict[str, tuple[tuple[int, ...], str]] = {
    "selection_rate": ((0, 1), "favorable"),
    "adverse_rate": ((0, 1), "adverse"),
    "true_positive_rate": ((1,), "positive"),
    "false_negative_rate": ((1,), "negative"),
    "false_positive_rate": ((0,), "positive"),
}


@dataclass(frozen=True, kw_only=True)
class Goal:
    """The lowest group's rate may fall short of the highest by `allowed`: in points, or as a share of that."""

    labels: tuple[int, ...]
    allowed: float
    counts_positive: bool = True
    is_ratio: bool = False
    #: The profile's check that it stands for.
    limit: Limit | None = None
    #: How far inside that it is aimed, and the gap in points that this comes to.
    margin: float = 0
    tolerance: float = 0

    def _rates(self, outcomes: Outcomes) -> tuple[np.ndarray, np.ndarray]:
        shares = outcomes.rates(self.labels)[1]
        shares = shares.take(np.flatnonzero(shares.total > 0))
        return shares.rate if self.counts_positive else 1 - shares.rate, shares.size

    def shortfall(self, outcomes: Outcomes) -> float:
        rates, _ = self._rates(outcomes)
        if len(rates) < 2:
            return np.inf
        return float(np.ptp(rates) / (rates.max() or 1) if self.is_ratio else np.ptp(rates))

    def value(self, outcomes: Outcomes) -> float:
        """The shortfall as its check states it, such as a ratio of 0.8 or of 1.25."""
        if not self.is_ratio or self.limit is None:
            return self.shortfall(outcomes)
        ratio = 1 - self.shortfall(outcomes)
        return ratio if self.limit.at_least > -np.inf else 1 / ratio if ratio else np.inf

    def sized(self, audited: Outcomes, new_people: float) -> "Goal":
        """With the margin that so many new people call for, if the overall rate stays that of the `audited` system."""
        rates, sizes = self._rates(audited)
        if self.limit is None or len(rates) < 2:
            return replace(self, tolerance=self.allowed)
        overall, ends = np.average(rates, weights=sizes), [rates.argmin(), rates.argmax()]
        highest = overall / (1 - self.allowed * sizes[ends[0]] / sizes.sum()) if self.is_ratio else 1
        error = np.sqrt(overall * (1 - overall) * np.sum(len(audited.y) / new_people / sizes[ends])) / (highest or 1)
        margin = float(min(MARGIN * error, self.allowed / 2))
        return replace(self, margin=margin, tolerance=float(f"{(self.allowed - margin) * highest:.2g}"))


@dataclass(frozen=True, kw_only=True)
class Aim:
    #: The attributes whose intersection has the gap.
    targets: Sequence[str]
    constraint: Constraint
    goals: Sequence[Goal]
    #: Whether one of the goals is a check that the audit failed.
    failed: bool
    quality: Kind

    @property
    def attribute(self) -> str:
        return " & ".join(self.targets)

    @property
    def tolerance(self) -> float:
        """The gap in points that mitigators are given."""
        return min(goal.tolerance or goal.allowed for goal in self.goals)

    def sized(self, audited: Outcomes, new_people: float) -> "Aim":
        return replace(self, goals=[goal.sized(audited, new_people) for goal in self.goals])

    def excess(self, outcomes: Outcomes) -> float:
        """How far it is past its worst goal, with half the margin to spare. 0 if it meets them all."""
        return max(0, *(goal.shortfall(outcomes) - goal.allowed + goal.margin / 2 for goal in self.goals))

    def missed(self, outcomes: Outcomes) -> list[Goal]:
        return [goal for goal in self.goals if goal.shortfall(outcomes) > goal.allowed + ROUNDING]

    def hardest(self, outcomes: Outcomes) -> Goal:
        return max(self.goals, key=lambda goal: goal.shortfall(outcomes) - goal.allowed)


def choose_aim(evidence: Evidence, found: Assessment, profile: Profile) -> Aim:
    config, is_regression = evidence.config, evidence.roles.task == "regression"
    failing = [one.name for one in evidence.singles if found.by_attribute[one][0] == "fail"]
    targets = evidence.roles.targets if config.mitigate_for else failing[:1] or evidence.roles.targets or [ESTIMATED]
    failed = {
        one.test.limit for one in found.verdicts if one.verdict == "fail" and set(one.attribute.columns) <= {*targets}
    }
    goals = [goal for limit in found.limits if (goal := _goal(limit, evidence))]
    wanted = [goal.labels for goal in goals if goal.limit in failed] or [goal.labels for goal in goals[:1]] or [(0, 1)]
    by_errors: Constraint = "equalized-odds" if (0,) in wanted else "equal-opportunity"
    constraint = config.constraint or ("demographic-parity" if wanted[0] == (0, 1) else by_errors)
    if is_regression and constraint != "demographic-parity":
        raise InputError(f"{constraint} needs labels that are classes. For a regression, leave out --constraint.")
    compared = [tuple(labels) for labels in CONSTRAINT_LABELS[constraint]]
    goals = [goal for goal in goals if goal.labels in compared]
    if config.constraint or config.tolerance is not None or is_regression or not goals:
        allowed = TOLERANCE if config.tolerance is None else config.tolerance
        goals = [Goal(labels=labels, allowed=allowed) for labels in compared]
    is_failed = any(goal.limit in failed for goal in goals)
    return Aim(targets=targets, constraint=constraint, goals=goals, failed=is_failed, quality=_kind(evidence, profile))


def _goal(limit: Limit, evidence: Evidence) -> Goal | None:
    if limit.metric.of.name not in _RATES:
        return None
    labels, decision = _RATES[limit.metric.of.name]
    positive = decision == "positive" or decision == ("adverse" if evidence.adverse else "favorable")
    as_ratio, in_points = 1 - max(limit.at_least, 1 / (limit.at_most or 1)), min(-limit.at_least, limit.at_most)
    allowed = as_ratio if limit.metric.parity else in_points
    return Goal(
        labels=labels, allowed=allowed, counts_positive=positive, is_ratio=bool(limit.metric.parity), limit=limit
    )


def uneven_labels(evidence: Evidence) -> str | None:
    """Why the people who have a true outcome do not stand for everyone, if they do not."""
    shares = [labeled / people for people, labeled in evidence.tally.labeled_by_decision().values()]
    if min(shares) >= EVEN_LABELS * max(shares):
        return None
    return (
        f"True outcomes are known for {max(shares):.0%} of those with one decision and {min(shares):.0%} of "
        "those with the other, so the people who have one do not stand for everyone."
    )


def _kind(evidence: Evidence, profile: Profile) -> Kind:
    """Accuracy says little of people who all got one decision, so where only they have outcomes it is AUC."""
    asked, has_scores = evidence.config.quality, bool(evidence.everyone.counts.scored)
    if evidence.roles.task == "regression":
        if asked or evidence.config.volume == "free":
            raise InputError("a regression is ranked by its RMSE, and has no volume. Leave out --quality and --volume.")
        return "rmse"
    if asked == "auc" and not has_scores:
        raise InputError("--quality auc compares scores, and the audited system has none. Give --score.")
    if uneven_labels(evidence) and asked == "accuracy":
        raise InputError(f"--quality accuracy cannot be measured. {uneven_labels(evidence)} Leave it out, for AUC.")
    return asked or ("auc" if has_scores and (profile.quality == "auc" or uneven_labels(evidence)) else "accuracy")
