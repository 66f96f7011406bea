"""Allocation metrics for plain arrays. Each comes from the core's tally, and is NaN where it is undefined."""

import math
from numbers import Real
from typing import Any

from fairaudit import Counts, InputError, count_by_group, stats
from fairaudit.stats import Share

#: The rates whose gap each fairness metric is about.
FAIRNESS_METRICS = {
    "allocation_parity": ("allocation_rate",),
    "equality_of_opportunity": ("tpr",),
    "demographic_parity": ("allocation_rate",),
    "predictive_parity": ("ppv",),
    "equalized_odds": ("tpr", "fpr"),
}


def allocation_parity(y_pred: Any, groups: Any) -> float:
    """1 − (the highest allocation rate − the lowest)."""
    return parity(count_by_group(None, y_pred, groups)[1], "allocation_rate")


def equality_of_opportunity(y_true: Any, y_pred: Any, groups: Any) -> float:
    """1 − (the highest coverage − the lowest)."""
    return parity(count_by_group(y_true, y_pred, groups)[1], "tpr")


def allocation_efficiency(y_true: Any, y_pred: Any, resource_constraint: float | None = None) -> float:
    """TP / (TP + FP). The budget does not enter into it: see 'resource_utilization' in `compute_all_metrics`."""
    return compute_all_metrics(y_true, y_pred, None, resource_constraint)["allocation_efficiency"]


def coverage(y_true: Any, y_pred: Any) -> float:
    """TP / (TP + FN)."""
    return compute_all_metrics(y_true, y_pred)["coverage"]


def compute_all_metrics(
    y_true: Any, y_pred: Any, groups: Any = None, resource_constraint: float | None = None
) -> dict[str, float]:
    """Every metric, from one count. 'resource_utilization' is allocations ÷ budget, so over 1 is an overrun."""
    everyone, by_group = count_by_group(y_true, y_pred, groups)
    overall = rates(everyone)
    found = {
        "accuracy": overall["accuracy"],
        "precision": overall["ppv"],
        "recall": overall["tpr"],
        "allocation_parity": parity(by_group, "allocation_rate"),
        "equality_of_opportunity": parity(by_group, "tpr"),
        "demographic_parity": parity(by_group, "allocation_rate"),
        "predictive_parity": parity(by_group, "ppv"),
        "false_positive_rate_parity": parity(by_group, "fpr"),
        "allocation_efficiency": overall["ppv"],
        "coverage": overall["tpr"],
    }
    if resource_constraint is not None:
        found["resource_utilization"] = Share(everyone.favorable, places(resource_constraint, everyone.people)).rate
    return found


def get_group_fairness_scores(y_true: Any, y_pred: Any, groups: Any) -> dict[str, dict[str, float]]:
    """For each known group, as 'group_NAME': n_samples, accuracy, allocation_rate, tpr, fpr and ppv."""
    return breakdown(count_by_group(y_true, y_pred, groups)[1])


def breakdown(by_group: dict[str, Counts]) -> dict[str, dict[str, float]]:
    return {f"group_{name}": {"n_samples": int(counts.people), **rates(counts)} for name, counts in by_group.items()}


def rates(counts: Counts) -> dict[str, float]:
    return {name: float(share.rate) for name, share in _shares(counts).items()}


def parity(by_group: dict[str, Counts], *names: str) -> float:
    """1 less the widest gap in any of the named rates."""
    gaps = [stats.gap({group: _shares(counts)[name] for group, counts in by_group.items()}) for name in names]
    return 1 - max(gap.value for gap in gaps) if all(gap.defined for gap in gaps) else math.nan


def places(budget: Any, people: float) -> int:
    """How many of so many people a `resource_constraint` serves. Below 1 it is a share of them."""
    if isinstance(budget, bool) or not isinstance(budget, Real) or not 0 <= float(budget) < math.inf:
        raise InputError(
            f"resource_constraint must be a number of people, such as 100, or a share below 1, not {budget!r}."
        )
    amount = float(budget)
    # 0.29 × 100 is just under 29 in floating point.
    return math.floor(round(amount * people, 6) if amount < 1 else amount)


def _shares(counts: Counts) -> dict[str, Share]:
    return {
        "accuracy": Share(counts.tp + counts.tn, counts.labeled),
        "allocation_rate": Share(counts.favorable, counts.people),
        "tpr": Share(counts.tp, counts.positives),
        "fpr": Share(counts.fp, counts.negatives),
        "ppv": Share(counts.tp, counts.tp + counts.fp),
    }
