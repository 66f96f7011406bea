"""How scores become decisions: at the user's threshold, or else at the exact median."""

from dataclasses import dataclass
from typing import Any

import narwhals as nw

from fairaudit.errors import InputError
from fairaudit.tables.table import Table


@dataclass(frozen=True)
class Cutoff:
    value: float
    low_is_positive: bool = False
    #: A threshold includes its own value. The median does not.
    is_median: bool = False

    def positive(self, score: Any) -> Any:
        """For an array of scores or a Narwhals expression."""
        if self.is_median:
            return score < self.value if self.low_is_positive else score > self.value
        return score <= self.value if self.low_is_positive else score >= self.value

    def phrases(self) -> tuple[str, str]:
        """The positive scores and the rest, in words."""
        value = f"{self.value:,.{max(4, len(str(int(self.value))))}g}" if self.is_median else f"{self.value:.15g}"
        if self.is_median:
            side, other = ("below", "above") if self.low_is_positive else ("above", "below")
            return f"{side} the median ({value})", f"at or {other} the median ({value})"
        if self.low_is_positive:
            return f"{value} or less", f"over {value}"
        return f"{value} or more", f"under {value}"


def median(records: Table, low_is_positive: bool) -> Cutoff:
    """The median of everyone's score, counting each row for the people that it stands for."""
    frame = records.frame.filter(~nw.col("score").is_null())
    people = nw.col("count").sum() if "count" in records.columns else nw.len()
    running = (
        frame.group_by("score")
        .agg(people=people)
        .with_columns(twice_so_far=2 * nw.col("people").cum_sum().over(order_by="score"), total=nw.col("people").sum())
    )
    middle = running.select(
        lower=nw.when(nw.col("twice_so_far") >= nw.col("total")).then(nw.col("score")).min(),
        upper=nw.when(nw.col("twice_so_far") > nw.col("total")).then(nw.col("score")).min(),
    )
    lower, upper = records.collect(middle).row(0)
    if upper is None or upper != upper:
        raise InputError("no row has a score, so there is nothing to compare. Check the column's name.")
    return Cutoff((lower + upper) / 2, low_is_positive, is_median=True)
