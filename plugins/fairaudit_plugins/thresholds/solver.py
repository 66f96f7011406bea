"""The most accurate thresholds whose rates lie within a tolerance of each other."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression, milp
from scipy.sparse import csr_array

from fairaudit.preprocessing import CONSTRAINT_LABELS
from fairaudit.stats import Array

#: A group with more distinct scores is searched at this many, evenly spaced by rank.
MOST_THRESHOLDS = 2000
#: Giving everyone one decision meets any tolerance, so plain thresholds count as meeting it only if they keep
#: this much of what the best random mix gains over that.
USEFUL = 0.9
SLACK = 1e-9
#: At a given volume, plain thresholds may miss that or the tolerance by this much, so as to spare people a lottery.
NEAR = 0.005
#: The thresholds of one group, each with the share of its people who get it.
Rule = list[tuple[float, float]]


@dataclass(frozen=True)
class Curve:
    """A group's ROC curve in people: at each threshold from the highest down, its true and false positives."""

    thresholds: Array
    tp: Array
    fp: Array

    @classmethod
    def of(cls, scores: Array, y: Array) -> "Curve":
        order = np.argsort(-scores)
        ordered = scores[order]
        ends = np.flatnonzero(np.append(ordered[1:] != ordered[:-1], True))
        if len(ends) > MOST_THRESHOLDS:
            ends = np.unique(ends[np.searchsorted(ends, np.linspace(0, ends[-1], MOST_THRESHOLDS))])
        tp = np.append(0, np.cumsum(y[order])[ends])
        return cls(np.concatenate([[np.inf], ordered[ends[:-1]], [-np.inf]]), tp, np.append(0, ends + 1) - tp)

    @property
    def gain(self) -> Array:
        """Correct decisions, beyond those of marking nobody positive."""
        return np.asarray(self.tp - self.fp)

    def rates(self, constraint: str) -> list[Array | None]:
        """The rates that the constraint compares. None for one that the group has nobody to define."""
        by_label = (self.fp, self.tp)
        counts = [np.sum([by_label[label] for label in labels], axis=0) for labels in CONSTRAINT_LABELS[constraint]]
        return [selected / selected[-1] if selected[-1] else None for selected in counts]

    def hull(self) -> "Curve":
        """The corners of the upper convex hull: where the pooled precision of the next people changes."""
        people = np.diff(self.tp + self.fp)
        corners = isotonic_regression(np.diff(self.tp) / people, weights=people, increasing=False).blocks
        return Curve(self.thresholds[corners], self.tp[corners], self.fp[corners])


def solve(curves: list[Curve], constraint: str, tolerance: float, volume: float | None = None) -> list[Rule]:
    if volume is not None:
        return at_volume(curves, constraint, tolerance, volume)
    plain, plain_gain = best_plain(curves, constraint, tolerance)
    mixed, mixed_gain = best_mix([curve.hull() for curve in curves], constraint, tolerance)
    constant = max(0, sum(curve.gain[-1] for curve in curves))
    return plain if plain_gain - constant >= USEFUL * (mixed_gain - constant) - 1e-6 else mixed


def at_volume(curves: list[Curve], constraint: str, tolerance: float, volume: float) -> list[Rule]:
    """The best mix says how many each group is given. Plain thresholds that give as many serve where they can."""
    mixed, _ = best_mix([curve.hull() for curve in curves], constraint, tolerance, volume)
    plain, rates, missed = [], [], 0.0
    for curve, rule in zip(curves, mixed, strict=True):
        selected = curve.tp + curve.fp
        wanted = sum(share * selected[curve.thresholds == threshold][0] for threshold, share in rule)
        point = int(np.abs(selected - wanted).argmin())
        plain.append([(float(curve.thresholds[point]), 1.0)])
        rates.append([np.nan if rate is None else rate[point] for rate in curve.rates(constraint)])
        missed += selected[point] - wanted
    gaps = [np.ptp(known) for rate in np.transpose(rates) if len(known := rate[~np.isnan(rate)])]
    people = sum(curve.tp[-1] + curve.fp[-1] for curve in curves)
    return plain if max(gaps, default=0) <= tolerance + NEAR and abs(missed) <= NEAR * people else mixed


def best_mix(
    hulls: list[Curve], constraint: str, tolerance: float, volume: float | None = None
) -> tuple[list[Rule], float]:
    """A linear program in the weight on each corner, and the floor of each rate's window."""
    sizes = [len(hull.tp) for hull in hulls]
    starts, count = np.cumsum([0, *sizes]), len(hulls[0].rates(constraint))
    rows: list[tuple[Array, Array, float, float]] = []
    for hull, start in zip(hulls, starts, strict=False):
        corners = start + np.arange(len(hull.tp))
        # A group's weights add up to 1, and each of its rates is between a floor and that plus the tolerance.
        rows.append((corners, np.ones(len(corners)), 1, 1))
        rates = [(axis, rate) for axis, rate in enumerate(hull.rates(constraint)) if rate is not None]
        rows += [(np.append(corners, starts[-1] + axis), np.append(rate, -1), 0, tolerance) for axis, rate in rates]
    if volume is not None:
        selected = np.concatenate([hull.tp + hull.fp for hull in hulls])
        rows.append((np.arange(starts[-1]), selected / selected[starts[1:] - 1].sum(), volume, volume))
    columns, values, lower, upper = zip(*rows, strict=True)
    entries = np.concatenate(values), np.concatenate(columns), np.cumsum([0, *map(len, columns)])
    matrix = csr_array(entries, shape=(len(rows), starts[-1] + count))
    gains = np.concatenate([*(hull.gain for hull in hulls), np.zeros(count)])
    solution = milp(-gains, constraints=(matrix, lower, upper), options={"presolve": False})
    weights = np.split(solution.x, np.cumsum(sizes))
    rules = [_mixed_rule(hull, own) for hull, own in zip(hulls, weights, strict=False)]
    return rules, float(-solution.fun)


def _mixed_rule(hull: Curve, weights: Array) -> Rule:
    """The corners that have any weight, with shares that add up to 1."""
    used = weights > SLACK
    shares = weights[used] / weights[used].sum()
    return list(zip(hull.thresholds[used].tolist(), shares.tolist(), strict=True))


def best_plain(curves: list[Curve], constraint: str, tolerance: float) -> tuple[list[Rule], float]:
    """Slide a window of the tolerance's width over the rates, and let each group take its best point inside.

    Some group sits on the best window's floor, so for one rate the search is exact. For two, the second
    rate's floor is tried at nine offsets from that group's.
    """
    rates = [curve.rates(constraint) for curve in curves]
    points = []
    for curve, axes in zip(curves, rates, strict=True):
        evenly_spaced = np.linspace(0, 1, len(curve.tp))
        points.append(np.column_stack([evenly_spaced if axis is None else axis for axis in axes]))
    floors = (
        np.unique(np.concatenate(points), axis=0)
        if points[0].shape[1] == 2
        else np.unique(np.concatenate(points))[:, None]
    )
    floors = floors[:: len(floors) // (10 * MOST_THRESHOLDS) + 1]
    if floors.shape[1] == 2:
        floors = np.concatenate([floors - [0, offset] for offset in np.linspace(0, tolerance, 9)])
    floors = np.vstack([floors, np.ones(floors.shape[1])])

    def inside(curve: Curve, axes: list[Array | None], floors: Array) -> tuple[Array, Array]:
        """Rates only rise along a curve, so the points in a window are one run of them."""
        start, stop = np.zeros(len(floors), dtype=int), np.full(len(floors), len(curve.tp))
        for axis, floor in zip(axes, floors.T, strict=True):
            if axis is not None:
                start = np.maximum(start, np.searchsorted(axis, floor - SLACK))
                stop = np.minimum(stop, np.searchsorted(axis, floor + tolerance + SLACK))
        return start, stop

    total = np.zeros(len(floors))
    for curve, axes in zip(curves, rates, strict=True):
        start, stop = inside(curve, axes, floors)
        floors, total = floors[start < stop], (total + _run_maxima(curve.gain, start, stop))[start < stop]
    best, rules = floors[[total.argmax()]], []
    for curve, axes in zip(curves, rates, strict=True):
        (first,), (last,) = inside(curve, axes, best)
        rules.append([(float(curve.thresholds[first + curve.gain[first:last].argmax()]), 1.0)])
    return rules, float(total.max())


def _run_maxima(values: Array, start: Array, stop: Array) -> Array:
    """The maximum of each values[start:stop], as that of two overlapping runs whose length is a power of two."""
    levels = [values]
    while 2 ** len(levels) <= len(values):
        half = 2 ** (len(levels) - 1)
        levels.append(np.maximum(levels[-1], np.append(levels[-1][half:], np.full(half, values.min()))))
    level = np.log2(np.maximum(stop - start, 1)).astype(int)
    table = np.array(levels)
    return np.asarray(np.maximum(table[level, np.minimum(start, len(values) - 1)], table[level, stop - 2**level]))
