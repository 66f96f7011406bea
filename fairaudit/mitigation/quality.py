"""How well a system predicts, with each row's influence on that, so that two systems can be compared on one people."""

from typing import Literal, NamedTuple

import numpy as np
from scipy.special import ndtri

from fairaudit import stats
from fairaudit.preprocessing import person_numbers
from fairaudit.schema import Unit
from fairaudit.stats import Array, Estimate, Moments, Share

Kind = Literal["accuracy", "auc", "rmse"]
#: Each as a sentence names it, and its unit.
TITLES: dict[Kind, tuple[str, Unit]] = {
    "accuracy": ("accuracy", "share"),
    "auc": ("the AUC", "number"),
    "rmse": ("the RMSE", "number"),
}
Z = float(ndtri(1 - stats.ALPHA / 2))


class Quality(NamedTuple):
    estimate: Estimate
    #: To first order, the estimate's error is the sum of these.
    influence: Array


def measure(kind: Kind, y: Array, output: Array, size: float) -> Quality:
    """`output` is the decisions for accuracy, or else the scores. `size` is the people that the rows are worth."""
    if not (n := len(y)):
        return Quality(Estimate.undefined("No true outcomes are known."), np.zeros(0))
    if kind == "accuracy":
        right = output == y
        return Quality(Share(int(right.sum()), n, size, n).estimate(), (right - right.mean()) / n)
    if kind == "rmse":
        squares = (output - y) ** 2
        mean = stats.mean_size(Moments.of(squares, np.ones(n), n, size), 2)
        estimate = Estimate(mean.value**0.5, mean.low**0.5, mean.high**0.5, n)
        return Quality(estimate, (squares - mean.value) / (2 * n * estimate.value or 1))
    ranks = np.unique(output, return_inverse=True)[1]
    positive, negative = np.bincount(ranks, y), np.bincount(ranks, 1 - y)
    ones, zeros = positive.sum(), negative.sum()
    area = stats.auc(positive, negative, (ones * size / n, zeros * size / n))
    if not area.defined:
        return Quality(area, np.zeros(n))
    # DeLong's placements: the share of the other class that each row is ranked rightly against.
    beaten, beaten_by = (np.cumsum(negative) - negative / 2) / zeros, 1 - (np.cumsum(positive) - positive / 2) / ones
    return Quality(area, np.where(y == 1, (beaten[ranks] - area.value) / ones, (beaten_by[ranks] - area.value) / zeros))


def difference(first: Quality, second: Quality, person: Array) -> Estimate:
    """The first less the second. A row whose `person` is negative is a person of its own."""
    if not first.estimate.defined or not second.estimate.defined:
        return Estimate.undefined("The quality is undefined.")
    errors = np.bincount(person_numbers(person), first.influence - second.influence)
    value, reach = first.estimate.value - second.estimate.value, Z * float(np.sqrt(np.sum(errors**2)))
    return Estimate(value, value - reach, value + reach, len(person))
