"""The parity score: one figure for how alike any number of groups' rates are."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import fairaudit
from fairaudit import Attribute, InputError, Metric, Summary, hookimpl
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


def parity_interval(shares: Sequence[Share]) -> tuple[float, float]:
    """Bounds on the score over all rates within the groups' exact intervals, which hold together (Bonferroni).

    With d(x) = e^x - x - 1, minus the log of the score is the least, over u, of the mean of d(log rate - u).
    For a given u each group's best and worst rate can be chosen on its own, which leaves a convex search over u.
    """
    with np.errstate(divide="ignore"):
        lows, highs = np.log([share.interval(ALPHA / len(shares)) for share in shares]).T

    def score(distance: Callable[[Array], Array]) -> float:
        start, stop = min(highs.min(), lows[np.isfinite(lows)].min(initial=0)), highs.max()
        for _ in range(8):
            grid = np.linspace(start, stop, 33)
            means = distance(grid[:, None]).mean(axis=1)
            start, stop = grid[np.clip(means.argmin() + np.array([-1, 1]), 0, len(grid) - 1)]
        return math.exp(-means.min())

    def d(x: Array) -> Array:
        return np.asarray(np.expm1(x) - x)

    high = 1.0 if lows.max() <= highs.min() else score(lambda u: d(np.clip(u, lows, highs) - u))
    return score(lambda u: np.maximum(d(lows - u), d(highs - u))), high


def _estimate(attribute: Attribute) -> Estimate:
    selected = (
        group.share(lambda counts: counts.favorable, lambda counts: counts.people) for group in attribute.groups
    )
    shares = [share for share in selected if share.total]
    if len(shares) < 2:
        return Estimate.undefined("There are fewer than two groups.", attribute.people)
    if (none := sum(not share.count for share in shares)) == len(shares):
        return Estimate.undefined("Nobody got the favorable decision.", attribute.people)
    note = f"It is 0 because nobody in {none} of the groups got the favorable decision." if none else None
    return Estimate(parity_score(share.rate for share in shares), *parity_interval(shares), attribute.people, note=note)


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
        Summary(
            name="parity_score",
            title="Parity score",
            meaning="The geometric mean of the groups' selection rates over their mean. It is 1 when they are equal, "
            "and stays near 1 until they are far apart.",
            compute=_estimate,
        )
    ]
