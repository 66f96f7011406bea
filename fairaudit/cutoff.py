"""How scores become decisions: at the user's threshold, at a budget, or else at the exact median."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal

import narwhals as nw
import numpy as np

from fairaudit.config import Budget
from fairaudit.errors import InputError
from fairaudit.stats.estimate import Array
from fairaudit.tables.table import Table


@dataclass(frozen=True)
class Cutoff:
    """A threshold includes its own value. The median does not, nor does a budget, which ties must not overrun."""

    value: float
    low_is_positive: bool = False
    kind: Literal["threshold", "median", "budget"] = "threshold"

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
            value = f"{self.value:.15g}"
            return (
                (f"{value} or less", f"over {value}")
                if self.low_is_positive
                else (f"{value} or more", f"under {value}")
            )
        side, other = ("below", "above") if self.low_is_positive else ("above", "below")
        line = "the median" if self.is_median else "the budget's cut-off"
        value = f"{self.value:,.{max(4, len(str(int(self.value))))}g}"
        return f"{side} {line} ({value})", f"at or {other} {line} ({value})"


def at_median(records: Table, low_is_positive: bool) -> Cutoff:
    """The median of everyone's score, counting each row for the people that it stands for."""
    so_far, total, score = nw.col("so far"), nw.col("total"), nw.col("score")
    middle = _running(records, score).select(
        lower=nw.when(2 * so_far >= total).then(score).min(), upper=nw.when(2 * so_far > total).then(score).min()
    )
    lower, upper = _found(records, middle)
    return Cutoff((lower + upper) / 2, low_is_positive, "median")


def at_budget(records: Table, low_is_positive: bool, budget: Budget) -> Cutoff:
    """The best score that cannot be served. People who tie at it all go without, whatever their order."""
    sign = 1 if low_is_positive else -1
    running = _running(records, nw.col("score") * sign)
    total, last = _found(records, running.select(nw.col("total").max(), nw.col("score").max()))
    if (places := budget.places(total)) >= total:
        return Cutoff(sign * last, low_is_positive, "threshold")
    (first_out,) = _found(records, running.select(nw.when(nw.col("so far") > places).then(nw.col("score")).min()))
    return Cutoff(sign * first_out, low_is_positive, "budget")


def within_budget(scores: Array, share: float) -> Array:
    """The same rule for scores in memory: the highest `share` of them, less any tie that would overrun it."""
    places = math.floor(Fraction(share).limit_denominator(10**9) * len(scores))
    if places >= len(scores):
        return np.ones(len(scores), dtype=bool)
    return np.asarray(scores > np.partition(scores, len(scores) - places - 1)[len(scores) - places - 1])


def _running(records: Table, score: nw.Expr) -> Any:
    """For each distinct score, the people at or below it, and the people in all."""
    people = nw.col("count").sum() if "count" in records.columns else nw.len()
    frame = records.frame.select("score", *(["count"] if "count" in records.columns else []))
    by_score = frame.drop_nulls().with_columns(score=score).group_by("score").agg(people=people)
    people = nw.col("people").cast(nw.Float64)
    return by_score.with_columns(people.cum_sum().over(order_by="score").alias("so far"), total=people.sum())


def _found(records: Table, query: Any) -> tuple[float, ...]:
    values = records.collect(query).row(0)
    if any(value is None or value != value for value in values):
        raise InputError("no row has a score, so there is nothing to compare. Check the column's name.")
    return tuple(map(float, values))
