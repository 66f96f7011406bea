"""The exact score at a given rank, found in the engine and in bounded memory."""

import math
from collections.abc import Callable
from typing import NamedTuple

import narwhals as nw
import numpy as np

from fairaudit.errors import InputError
from fairaudit.stats.estimate import Array
from fairaudit.tables.table import DataTable

BUCKETS = 1 << 16
#: A bucket with no more rows than this is listed value by value.
FEW_ROWS = 200_000
NO_SCORES = "no row has a score, so there is nothing to compare. Check the column's name."


class Ranked(NamedTuple):
    """A score, the people below it and at it, the people in all, and the next score up."""

    value: float
    below: float
    tied: float
    total: float
    next_value: float


def score_at(scores: DataTable | Array, rank: Callable[[float], float], sign: int = 1) -> Ranked:
    """The lowest value of `sign` × score that has at least `rank(total)` people at or below it."""
    if isinstance(scores, DataTable):
        return _in_engine(scores, nw.col("score") * sign, rank)
    values = sign * scores[~np.isnan(scores)]
    if not len(values):
        raise InputError(NO_SCORES)
    at = min(math.ceil(rank(len(values))), len(values)) - 1
    value = float(np.partition(values, at)[at])
    below, tied = float(np.sum(values < value)), float(np.sum(values == value))
    return Ranked(value, below, tied, len(values), float(values.min(initial=np.inf, where=values > value)))


def _in_engine(records: DataTable, score: nw.Expr, rank: Callable[[float], float]) -> Ranked:
    """Each pass counts people in narrow buckets and keeps only the bucket that has the rank.

    One pass is enough for a score with few values, and two for nearly any other.
    """
    weights = [nw.col(name) for name in ("count", "weight") if name in records.columns]
    people = {"people": weights[0] * weights[1] if len(weights) > 1 else weights[0]} if weights else {}
    frame = records.frame.select(score=score, **people).drop_nulls()
    frame = frame.filter(nw.col("people") > 0) if people else frame
    first = np.array(records.with_frame(frame).peek("score"), dtype=float)
    if not len(first):
        raise InputError(NO_SCORES)
    low, high, rows = first.min(), first.max(), len(frame) if isinstance(frame, nw.DataFrame) else np.inf
    below, total, next_value = 0.0, None, np.inf
    ends = {"low": nw.col("score").min(), "high": nw.col("score").max()}
    sums = {name: nw.col(name).sum() for name in people}
    while True:
        if not np.isfinite(high - low):
            raise InputError("scores cannot be infinite. Correct them, or empty those cells to leave them out.")
        # The first rows give the first range, so the two end buckets take whatever lies outside it.
        bucket = ((nw.col("score") - low) * (BUCKETS / ((high - low) or 1))).clip(-1.0, BUCKETS + 1.0).floor()
        buckets = frame.with_columns(bucket=nw.col("score") if rows <= FEW_ROWS else bucket).group_by("bucket")
        found = records.collect(buckets.agg(rows=nw.len(), **ends, **sums)).sort("low")
        lows, highs, counts = (np.array(found[name].to_list(), dtype=float) for name in (*ends, *(sums or ["rows"])))
        total = float(counts.sum()) if total is None else total
        at = min(int(np.searchsorted(below + np.cumsum(counts), rank(total))), len(counts) - 1)
        below, low, high, rows = below + counts[:at].sum(), lows[at], highs[at], found["rows"][at]
        next_value = lows[at + 1] if at + 1 < len(lows) else next_value
        if low == high:
            return Ranked(float(low), float(below), float(counts[at]), total, float(next_value))
        frame = frame.filter(nw.col("score").is_between(float(low), float(high)))
