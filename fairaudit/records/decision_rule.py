"""How scores become decisions: at the user's threshold, at a budget, or else at the exact median."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal

import numpy as np

from fairaudit.config import Budget
from fairaudit.records.selection import score_at
from fairaudit.stats.estimate import Array
from fairaudit.tables.table import DataTable


@dataclass(frozen=True, kw_only=True)
class Cutoff:
    """Where some people's scores are divided.

    A threshold includes its own value. The median does not, nor does a budget, which ties must not overrun.
    """

    value: float
    low_is_positive: bool
    kind: Literal["threshold", "median", "budget"] = "threshold"
    #: For a median or a budget, the people whose score is the value itself.
    tied: float = 0

    @property
    def is_median(self) -> bool:
        return self.kind == "median"

    def positive(self, score: Any) -> Any:
        """For an array of scores or a Narwhals expression."""
        if self.kind != "threshold":
            return score < self.value if self.low_is_positive else score > self.value
        reached = score <= self.value if self.low_is_positive else score >= self.value
        # A score of 0.7 that was once held in single precision is a little under 0.7, and still reaches it.
        single = np.float32(self.value if abs(self.value) < 2**24 else 0)
        is_twin = float(single) != self.value and float(str(single)) == self.value
        return reached | (score == float(single)) if is_twin else reached

    def phrases(self) -> tuple[str, str]:
        """The positive scores and the rest, in words."""
        if self.kind == "threshold":
            reached, rest = ("less", "over") if self.low_is_positive else ("more", "under")
            return f"{self.value:.15g} or {reached}", f"{rest} {self.value:.15g}"
        side, other = ("below", "above") if self.low_is_positive else ("above", "below")
        line = "the median" if self.is_median else "the budget's cut-off"
        value = f"{self.value:,.{max(4, len(str(int(self.value))))}g}"
        return f"{side} {line} ({value})", f"at or {other} {line} ({value})"


@dataclass(frozen=True, kw_only=True)
class DecisionRule:
    """The rule for any people. With neither a threshold nor a budget, it divides them at their median."""

    threshold: float | None = None
    budget: Budget | None = None
    low_is_positive: bool = False

    @property
    def is_given(self) -> bool:
        return self.threshold is not None or self.budget is not None

    def cutoff(self, scores: DataTable | Array) -> Cutoff:
        """Among some records, each counting for the people that it stands for, or among scores in memory."""
        low, budget = self.low_is_positive, self.budget
        if budget is not None:
            # The best score that cannot be served. People who tie at it all go without, whatever their order.
            sign = 1 if low else -1
            first_out = score_at(scores, lambda total: budget.places(total) + 1, sign)
            if budget.places(first_out.total) >= first_out.total:
                return Cutoff(value=sign * first_out.value, low_is_positive=low)
            return Cutoff(value=sign * first_out.value, low_is_positive=low, kind="budget", tied=first_out.tied)
        if self.threshold is not None:
            return Cutoff(value=self.threshold, low_is_positive=low)
        middle = score_at(scores, lambda total: total / 2)
        if math.isclose(middle.below + middle.tied, middle.total / 2, rel_tol=1e-12):
            return Cutoff(value=(middle.value + middle.next_value) / 2, low_is_positive=low, kind="median")
        return Cutoff(value=middle.value, low_is_positive=low, kind="median", tied=middle.tied)

    def decide(self, scores: Array) -> Array:
        return np.asarray(self.cutoff(scores).positive(scores) if len(scores) else [], dtype=bool)


def share_budget(share: float) -> Budget:
    return Budget(Fraction(share).limit_denominator(10**9), is_share=True)


def within_budget(scores: Array, share: float) -> Array:
    """The audit's rule for a budget: True for the highest `share` of the scores, less any tie that would overrun it."""
    return DecisionRule(budget=share_budget(share)).decide(np.asarray(scores, dtype=float))
