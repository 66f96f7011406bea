"""How scores become decisions: at the user's threshold, at a budget, or else at the exact median."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal

import narwhals as nw
import numpy as np

from fairaudit.config import Budget
from fairaudit.evidence.selection import score_at
from fairaudit.stats.estimate import Array
from fairaudit.tables.table import DataTable


@dataclass(frozen=True)
class Cutoff:
    """A threshold includes its own value. The median does not, nor does a budget, which ties must not overrun."""

    value: float
    low_is_positive: bool = False
    kind: Literal["threshold", "median", "budget"] = "threshold"
    #: For a median or a budget, the people whose score is the value itself.
    tied: float = 0

    @property
    def is_median(self) -> bool:
        return self.kind == "median"

    def positive(self, score: Any) -> Any:
        """For an array of scores or a Narwhals expression."""
        if self.kind == "threshold":
            return score <= self.value if self.low_is_positive else score >= self.value
        return score < self.value if self.low_is_positive else score > self.value

    def phrases(self) -> tuple[str, str]:
        """The positive scores and the rest, in words."""
        if self.kind == "threshold":
            single = np.float32(min(max(self.value, -1e38), 1e38))
            value = f"{float(str(single)) if float(single) == self.value else self.value:.15g}"
            return (
                (f"{value} or less", f"over {value}")
                if self.low_is_positive
                else (f"{value} or more", f"under {value}")
            )
        side, other = ("below", "above") if self.low_is_positive else ("above", "below")
        line = "the median" if self.is_median else "the budget's cut-off"
        value = f"{self.value:,.{max(4, len(str(int(self.value))))}g}"
        return f"{side} {line} ({value})", f"at or {other} {line} ({value})"


def at_median(records: DataTable, low_is_positive: bool) -> Cutoff:
    """The median of everyone's score, counting each row for the people that it stands for."""
    middle = score_at(records, nw.col("score"), lambda total: total / 2)
    is_between = math.isclose(middle.below + middle.tied, middle.total / 2, rel_tol=1e-12)
    if is_between:
        return Cutoff((middle.value + middle.next_value) / 2, low_is_positive, "median")
    return Cutoff(middle.value, low_is_positive, "median", middle.tied)


def at_budget(records: DataTable, low_is_positive: bool, budget: Budget) -> Cutoff:
    """The best score that cannot be served. People who tie at it all go without, whatever their order."""
    sign = 1 if low_is_positive else -1
    first_out = score_at(records, nw.col("score") * sign, lambda total: budget.places(total) + 1)
    if budget.places(first_out.total) >= first_out.total:
        return Cutoff(sign * first_out.value, low_is_positive, "threshold")
    return Cutoff(sign * first_out.value, low_is_positive, "budget", first_out.tied)


def within_budget(scores: Array, share: float) -> Array:
    """The same rule for scores in memory: the highest `share` of them, less any tie that would overrun it."""
    places = math.floor(Fraction(share).limit_denominator(10**9) * len(scores))
    if places >= len(scores):
        return np.ones(len(scores), dtype=bool)
    return np.asarray(scores > np.partition(scores, len(scores) - places - 1)[len(scores) - places - 1])
