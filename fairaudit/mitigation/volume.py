"""The cut-off at which a model gives the positive decision as often as the audited system does."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fairaudit.stats import Array

#: A tie at the cut-off is split by lot only where neither side of it comes this near to the volume.
NEAR = 0.005


class Cut(NamedTuple):
    threshold: float
    #: Of the people whose score is the threshold itself, those whose draw is under this are positive.
    tie_share: float | None = None


def cut_at(scores: Array, places: int, draws: Callable[[], Array] | None) -> Cut:
    """`places` is between 1 and one less than the people. Without `draws`, a tie is never split."""
    last = float(np.partition(scores, -places)[-places])
    above, reached = int(np.sum(scores > last)), int(np.sum(scores >= last))
    if draws is not None and min(places - above, reached - places) > NEAR * len(scores):
        tied = np.sort(draws()[scores == last])
        return Cut(last, float(tied[places - above]))
    upper = last if reached - places <= places - above or not above else float(scores[scores > last].min())
    lower = float(scores.max(initial=-np.inf, where=scores < upper))
    # Between two scores, so that a last digit cannot move anyone, and with no more digits than that takes.
    middles = (float(f"{(lower + upper) / 2:.{digits}g}") for digits in range(3, 18))
    return Cut(next((middle for middle in middles if abs(middle - (lower + upper) / 2) < (upper - lower) / 4), upper))
