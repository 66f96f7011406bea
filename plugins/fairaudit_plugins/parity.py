"""The parity score: one figure for how alike any number of groups' rates are."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

import fairaudit
from fairaudit import Evidence, InputError, Measurement, Metric, hookimpl
from fairaudit.stats import ALPHA, Array, Estimate, Share

if TYPE_CHECKING:
    import pandas as pd


def parity_score(probabilities: Iterable[float] | Mapping[Any, float]) -> float:
    """The geometric mean over the mean: 1 if all are equal, 0 if one is 0, and NaN if all are 0 or one is NaN."""
    rates = np.array(list(probabilities.values() if isinstance(probabilities, Mapping) else probabilities), dtype=float)
    if rates.ndim != 1 or not len(rates):
        raise InputError("parity_score takes a flat list with one probability for each group.")
    if len(outside := rates[(rates < 0) | (rates > 1)]):
        raise InputError(f"probabilities lie between 0 and 1, and {outside[0]:g} does not. Give shares.")
    if not rates.max() > 0:
        return math.nan
    if not rates.all():
        return 0.0
    # A product of many rates would underflow.
    rates /= rates.max()
    return min(float(np.exp(np.log(rates).mean()) / rates.mean()), 1.0)


def parity_interval(shares: Sequence[Share] | Share) -> tuple[float, float]:
    """Bounds on the score over all rates within the groups' exact intervals, which hold together (Bonferroni).

    With d(x) = e^x - x - 1, minus the log of the score is the least, over u, of the mean of d(log rate - u).
    For a given u each group's best and worst rate can be chosen on its own, and that choice changes at few values of u.
    """
    shares = shares if isinstance(shares, Share) else Share.join(shares)
    lows, highs = shares.interval(ALPHA / len(shares.total))
    groups, floors = len(lows), np.maximum(lows, 1e-300)
    # At worst, a group is at the top of its interval until e^u passes the two ends' logarithmic mean.
    turns = (highs - floors) / np.log(highs / floors)
    worst = _least_distance(turns, highs, leaving=highs, entering=floors, groups=groups) if lows.all() else math.inf
    if lows.max() <= highs.min():
        return math.exp(-worst), 1.0
    # At best, it is at the end nearer to e^u, and adds nothing while that is within its interval.
    ends, nothing = np.append(floors, highs), np.full(groups, np.nan)
    best = _least_distance(ends, floors, np.append(floors, nothing), np.append(nothing, highs), groups)
    return math.exp(-worst), math.exp(-best)


def _least_distance(turns: Array, first: Array, leaving: Array, entering: Array, groups: int) -> float:
    """The sum starts with the `first` rates. As e^u passes each of the `turns`, one leaves and one enters, or NaN."""

    def terms(rates: Array) -> Array:
        return np.where(np.isnan(rates), 0, [np.ones(len(rates)), rates, np.log(rates)])

    order = np.argsort(turns)
    steps = np.column_stack([terms(first).sum(axis=1), (terms(entering) - terms(leaving))[:, order]])
    number, total, logs = steps.cumsum(axis=1)
    # Between two turns, the sum is least where e^u is the mean of its rates.
    at = np.clip(total / number, np.append(1e-300, turns[order]), np.append(turns[order], 1))
    return float((total / at - logs + number * (np.log(at) - 1)).min() / groups)


@dataclass(kw_only=True, eq=False)
class ParityScore(Metric):
    def measure(self, evidence: Evidence) -> Iterable[Measurement]:
        selected = evidence.groups.share(lambda counts: counts.favorable, lambda counts: counts.people)
        for attribute, start in evidence.starts.items():
            own = np.arange(start, start + len(attribute.groups))
            yield self.measurement(attribute, _estimate(selected.take(own[selected.total[own] > 0]), attribute.people))


def _estimate(shares: Share, people: float) -> Estimate:
    if len(shares.total) < 2:
        return Estimate.undefined("There are fewer than two groups.", people)
    if (none := int(np.sum(shares.count == 0))) == len(shares.total):
        return Estimate.undefined("Nobody got the favorable decision.", people)
    note = f"It is 0 because nobody in {none} of the groups got the favorable decision." if none else None
    return Estimate(parity_score(shares.rate), *parity_interval(shares), people, note=note)


def fairness_report(y: Any, y_pred: Any, sensitives: Any, model_name: str, *, positive: Any = None) -> pd.DataFrame:
    """One row of performance figures and parity scores, to be stacked with other models' rows.

    `y` and `y_pred` are 0 and 1, true and false, or yes and no, unless `positive` names the positive class.
    `sensitives` has a column for each attribute. pandas objects are aligned by their index. Undefined is NaN.
    """
    import pandas as pd

    def parity(groups: Any) -> float:
        counted = fairaudit.count_by_group(y, y_pred, groups, positive)[1].values()
        rates = [counts.favorable / counts.people for counts in counted if counts.people]
        return parity_score(rates) if len(rates) > 1 else math.nan

    frame = pd.DataFrame(sensitives)
    if not frame.shape[1]:
        raise InputError("sensitives has no columns. Give it one for each sensitive attribute.")
    if not isinstance(sensitives, pd.Series | pd.DataFrame):
        # Plain values are paired by position, so they must not bring an index of their own.
        columns, together = {name: column.to_numpy() for name, column in frame.items()}, frame.to_numpy()
    else:
        columns, together = dict(frame.items()), frame
    counts = fairaudit.count_by_group(y, y_pred, None, positive)[0]
    recall, specificity = Share(counts.tp, counts.positives).rate, Share(counts.tn, counts.negatives).rate
    row = {
        "accuracy": Share(counts.tp + counts.tn, counts.labeled).rate,
        "balanced_accuracy": (recall + specificity) / 2,
        "f1": Share(2 * counts.tp, 2 * counts.tp + counts.fp + counts.fn).rate,
        "specificity": specificity,
        **{f"{name}_parity_score": parity(column) for name, column in columns.items()},
        "intersectional_parity_score": parity(together),
        "model": model_name,
    }
    return pd.DataFrame([row])


@hookimpl
def fairaudit_metrics() -> list[Metric]:
    return [
        ParityScore(
            name="parity_score",
            title="Parity score",
            meaning="The geometric mean of the groups' selection rates over their mean. It is 1 when they are equal, "
            "and stays near 1 until they are far apart.",
        )
    ]
