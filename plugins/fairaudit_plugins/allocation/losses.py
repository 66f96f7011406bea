"""Losses on predictions that are already made. `y_pred` holds probabilities, or 0 and 1."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from fairaudit import InputError
from fairaudit.preprocessing import aligned, group_names
from fairaudit.stats import Array
from fairaudit_plugins.allocation.terms import GroupRate, cross_entropy, excess, number_groups

CLIP = 1e-7


@dataclass
class AllocationAwareLoss:
    """Cross-entropy, plus penalties for unequal allocation rates and for missing a target rate.

    Call it as `loss(y_true, y_pred, groups)`, where `y_true` holds 0 and 1, and `y_pred` holds probabilities or 0 and
    1. An allocation rate is a mean of `y_pred`.

    Parameters:
        fairness_weight: The weight on the variance of the groups' allocation rates.
        efficiency_weight: The weight on the squared difference between the overall allocation rate and `target_rate`.
        target_rate: The share of people who should get a place.

    Example:
        >>> from fairaudit_plugins.allocation import AllocationAwareLoss
        >>> loss = AllocationAwareLoss(fairness_weight=1)
        >>> round(loss([1, 0, 1, 0], [0.9, 0.5, 0.3, 0.1], ["a", "a", "b", "b"]), 3)
        0.59
    """

    fairness_weight: float = 0.5
    efficiency_weight: float = 0.3
    target_rate: float = 0.5

    def __call__(self, y_true: Any, y_pred: Any, groups: Any = None) -> float:
        y, allocation, numbers = _read(y_true, y_pred, groups)
        rates = _rates("allocation_rate", y, allocation, numbers)
        return (
            cross_entropy(y, logit(np.clip(allocation, CLIP, 1 - CLIP)))
            + self.fairness_weight * (float(np.var(rates)) if len(rates) else 0)
            + self.efficiency_weight * (float(allocation.mean()) - self.target_rate) ** 2
        )


@dataclass
class GroupParityLoss:
    """A penalty on the gap between the groups' allocation rates.

    The loss is max(0, highest rate − lowest rate − `margin`)², where a group's rate is its mean `y_pred`. It is NaN
    with fewer than two groups.

    Call it as `loss(y_true, y_pred, groups)`, where `y_true` holds 0 and 1, and `y_pred` holds probabilities or 0 and
    1.

    Parameters:
        margin: The widest gap that costs nothing.

    Example:
        >>> from fairaudit_plugins.allocation import GroupParityLoss
        >>> loss = GroupParityLoss(margin=0.1)
        >>> round(loss([1, 0, 1, 0], [0.9, 0.5, 0.3, 0.1], ["a", "a", "b", "b"]), 3)
        0.16
    """

    margin: float = 0.1

    def __call__(self, y_true: Any, y_pred: Any, groups: Any) -> float:
        return _squared_excess(_rates("allocation_rate", *_read(y_true, y_pred, groups)), self.margin)


@dataclass
class EqualityOfOpportunityLoss:
    """A penalty on the gap between the groups' allocation rates among the people in need.

    The loss is max(0, highest rate − lowest rate − `margin`)², where a group's rate is its mean `y_pred` where `y_true`
    is 1. It is NaN if fewer than two groups have anyone in need.

    Call it as `loss(y_true, y_pred, groups)`, where `y_true` holds 0 and 1, and `y_pred` holds probabilities or 0 and
    1.

    Parameters:
        margin: The widest gap that costs nothing.

    Example:
        >>> from fairaudit_plugins.allocation import EqualityOfOpportunityLoss
        >>> loss = EqualityOfOpportunityLoss(margin=0.1)
        >>> round(loss([1, 0, 1, 0], [0.9, 0.5, 0.3, 0.1], ["a", "a", "b", "b"]), 3)
        0.25
    """

    margin: float = 0.1

    def __call__(self, y_true: Any, y_pred: Any, groups: Any) -> float:
        return _squared_excess(_rates("tpr", *_read(y_true, y_pred, groups)), self.margin)


def _squared_excess(rates: Array, margin: float) -> float:
    if not margin >= 0:
        raise InputError(f"margin must be 0 or more, not {margin}.")
    return float(excess(np.ptp(rates), margin) ** 2) if len(rates) > 1 else math.nan


def _rates(name: str, y: Array, allocation: Array, groups: Array) -> Array:
    """Of the groups for which the rate is defined."""
    rates = GroupRate.named(name, y, groups, np.ones(len(y)))(allocation)
    return np.asarray(rates[~np.isnan(rates)])


def _read(y_true: Any, y_pred: Any, groups: Any) -> tuple[Array, Array, Array]:
    indexes = [given.index for given in (y_pred, y_true, groups) if isinstance(given, pd.Series | pd.DataFrame)]
    if not all(index.isin(indexes[0]).all() for index in indexes):
        raise InputError("the pandas arguments have different indexes. Give them the same index.")
    frame = pd.DataFrame(index=indexes[0] if indexes else range(len(y_pred)))
    y, allocation = (np.asarray(aligned(given, frame), dtype=float).ravel() for given in (y_true, y_pred))
    if not len(frame) or y.shape != (len(frame),) or not np.isin(y, [0, 1]).all():
        raise InputError("y_true must have a 0 or a 1 for each person.")
    if allocation.shape != y.shape or not ((allocation >= 0) & (allocation <= 1)).all():
        raise InputError("y_pred must have one number from 0 to 1 for each person, such as predict_proba(X)[:, 1].")
    names = np.full(len(y), "", dtype=object) if groups is None else group_names(aligned(groups, frame))
    return y, allocation, number_groups(names)
