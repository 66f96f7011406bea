"""Statistics on the order of scores: quantiles, and the area under the ROC curve."""

import math

import numpy as np
from scipy.special import ndtri

from fairaudit.stats.estimate import ALPHA, Array, Estimate


def quantiles(ordered: Array, weights: Array, parts: int) -> Array:
    """The values that cut sorted, weighted values into equal `parts`."""
    running = np.cumsum(weights)
    return np.asarray(ordered[np.searchsorted(running, running[-1] * np.arange(1, parts) / parts)])


def auc(positive: Array, negative: Array, sizes: tuple[float, float] | None = None, alpha: float = ALPHA) -> Estimate:
    """The chance that a positive outranks a negative, with ties as a half.

    `positive` and `negative` hold the weight at each distinct score, from the lowest score up. `sizes` is the
    effective number of each, where that is not the sum of the weights.

    The interval is Newcombe's (2006) score interval, which holds for small samples, widened where DeLong's
    (1988) variance is larger than the one that it assumes.
    """
    total1, total0 = float(positive.sum()), float(negative.sum())
    if not total1 or not total0:
        return Estimate.undefined("It needs both positive and negative cases.", total1 + total0)
    m, n = sizes or (total1, total0)
    beaten = (np.cumsum(negative) - negative / 2) / total0
    beaten_by = 1 - (np.cumsum(positive) - positive / 2) / total1
    # Not the @ operator, whose threads cost a hundred times the sum on a busy machine.
    value = min(float(np.sum(positive * beaten) / total1), 1.0)
    delong = float(np.sum(positive * (beaten - value) ** 2)) / total1 / max(m - 1, 1)
    delong += float(np.sum(negative * (beaten_by - value) ** 2)) / total0 / max(n - 1, 1)

    def variance(area: float) -> float:
        return area * (1 - area) * (1 + ((m + n) / 2 - 1) * ((1 - area) / (2 - area) + area / (1 + area))) / (m * n)

    widening = max(1.0, delong / variance(value)) if 0 < value < 1 else 1.0
    reach = float(ndtri(1 - alpha / 2)) * math.sqrt(widening)

    def bound(outside: float) -> float:
        inside = value
        for _ in range(40):
            middle = (inside + outside) / 2
            if (middle - value) ** 2 <= reach**2 * variance(middle):
                inside = middle
            else:
                outside = middle
        return outside

    return Estimate(value, bound(0.0), bound(1.0), total1 + total0)
