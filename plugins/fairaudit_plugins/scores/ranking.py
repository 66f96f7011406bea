"""How well the score ranks people: by their outcome, and by their group."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from fairaudit import Evidence, Group, Measurement, Metric, Rows, stats
from fairaudit.stats import Array, Estimate


def at_each_score(rows: Rows, *weights: Array) -> list[Array]:
    """The sums of each of the `weights` at each distinct score. Rows come sorted by score."""
    starts = _first_at_each_score(rows)
    return [np.add.reduceat(own, starts) if len(rows) else own for own in weights]


def _first_at_each_score(rows: Rows) -> Array:
    return np.flatnonzero(np.append(True, rows.score[1:] != rows.score[:-1])[: len(rows)])


@dataclass(kw_only=True, eq=False)
class Auc(Metric):
    def measure(self, evidence: Evidence) -> Iterable[Measurement]:
        return [self.measurement(group, self._area(group, evidence.low_is_positive)) for group in evidence.groups]

    @staticmethod
    def _area(group: Group, low_is_positive: bool) -> Estimate:
        rows = group.rows.having("label", "score")
        positive, negative = at_each_score(rows, rows.weight * rows.label, rows.weight * (1 - rows.label))
        step = -1 if low_is_positive else 1
        sizes = rows.size_of(rows.label == 1), rows.size_of(rows.label == 0)
        return replace(stats.auc(positive[::step], negative[::step], sizes), n=rows.people)


@dataclass(kw_only=True, eq=False)
class StrongDemographicParity(Metric):
    """The AUC of the score for telling each group from all the others, whichever way it points."""

    def measure(self, evidence: Evidence) -> Iterable[Measurement]:
        for attribute in evidence.attributes:
            if len(attribute.groups) < 2:
                continue
            members = [group.rows.having("score") for group in attribute.groups]
            scores = np.concatenate([rows.score for rows in members])
            order = np.argsort(scores, kind="stable")
            scores, weights = scores[order], np.concatenate([rows.weight for rows in members])[order]
            below = np.concatenate([[0], np.cumsum(weights)])
            squares = sum(rows.people**2 / rows.size for rows in members if len(rows))
            together = []
            for group, rows in zip(attribute.groups, members, strict=True):
                own, rest = _against_the_rest(rows, scores, below)
                rest_squares = squares - rows.people**2 / rows.size if len(rows) else 0
                sizes = rows.size, rest.sum() ** 2 / rest_squares if rest_squares > 0 else 0
                yield self.measurement(group, replace(_folded(stats.auc(own, rest, sizes)), n=rows.people))
                strict = _folded(stats.auc(own, rest, sizes, stats.ALPHA / len(members)))
                together.append(replace(strict, note=f"Highest: {group.name}."))
            yield self.measurement(attribute, stats.largest(together, below[-1]))


def _against_the_rest(rows: Rows, scores: Array, below: Array) -> tuple[Array, Array]:
    """The group's weight and the others' at each of its scores, with the others' between those lumped together."""
    (own,) = at_each_score(rows, rows.weight)
    distinct = rows.score[_first_at_each_score(rows)]
    edges = np.column_stack([np.searchsorted(scores, distinct, side) for side in ("left", "right")]).ravel()
    everyone = np.diff(below[np.concatenate([[0], edges, [len(scores)]])])
    spread = np.zeros(len(everyone))
    spread[1::2] = own
    return spread, np.maximum(everyone - spread, 0)


def _folded(area: Estimate) -> Estimate:
    if not area.defined:
        return Estimate.undefined("It needs scores both in the group and outside it.")
    ends = [max(end, 1 - end) for end in (area.low, area.high)]
    low = 0.5 if area.low <= 0.5 <= area.high else min(ends)
    return Estimate(max(area.value, 1 - area.value), low, max(ends))


@dataclass(kw_only=True, eq=False)
class DistributionGap(Metric):
    """The largest Kolmogorov-Smirnov distance between two groups, with Dvoretzky-Kiefer-Wolfowitz bounds."""

    def measure(self, evidence: Evidence) -> Iterable[Measurement]:
        for attribute in evidence.attributes:
            groups = {group.name: rows for group in attribute.groups if len(rows := group.rows.having("score"))}
            yield self.measurement(attribute, _distribution_gap(groups))


def _distribution_gap(groups: dict[str | None, Rows]) -> Estimate:
    people = sum(rows.people for rows in groups.values())
    if len(groups) < 2:
        return Estimate.undefined("Fewer than two groups have scores.", people)
    distinct = [rows.score[_first_at_each_score(rows)] for rows in groups.values()]
    grid, curves = np.unique(np.concatenate(distinct)), []
    for rows, scores in zip(groups.values(), distinct, strict=True):
        (weights,) = at_each_score(rows, rows.weight)
        curves.append((np.searchsorted(grid, scores), np.cumsum(weights) / weights.sum()))
    slack = np.sqrt(np.log(2 * len(groups) / stats.ALPHA) / (2 * np.array([rows.size for rows in groups.values()])))

    def spread(shifts: Array) -> Array:
        """At each score, the highest curve less the lowest, with each curve moved outwards by its shift."""
        top, bottom = np.full(len(grid), -np.inf), np.full(len(grid), np.inf)
        for (steps, heights), shift in zip(curves, shifts, strict=True):
            # A curve is flat between its steps, so the envelopes need only the values at and just before each.
            np.maximum.at(top, np.append(0, steps), np.append(0, heights) + shift)
            before = steps > 0
            np.minimum.at(
                bottom,
                np.append(steps[before] - 1, len(grid) - 1),
                np.append(np.append(0, heights)[:-1][before], 1) - shift,
            )
        widths: Array = np.maximum.accumulate(top) - np.minimum.accumulate(bottom[::-1])[::-1]
        return widths

    widths = spread(0 * slack)
    at = {
        name: np.append(0, heights)[np.searchsorted(steps, widths.argmax(), "right")]
        for name, (steps, heights) in zip(groups, curves, strict=True)
    }
    note = f"Between {min(at, key=at.__getitem__)} and {max(at, key=at.__getitem__)}." if widths.max() > 1e-12 else None
    return Estimate(
        float(widths.max()), max(float(spread(-slack).max()), 0), min(float(spread(slack).max()), 1), people, note=note
    )


METRICS: list[Metric] = [
    Auc(
        name="auc",
        title="AUC",
        meaning="The chance that the score ranks a positive case ahead of a negative one. 0.5 is guessing.",
        ranks_models=True,
        needs={"classification", "label", "score"},
    ),
    StrongDemographicParity(
        name="strong_demographic_parity",
        title="Strong demographic parity",
        meaning="How well the score alone tells the group from everyone else, from 0.5 (not at all) to 1.",
        needs={"score"},
    ),
    DistributionGap(
        name="distribution_gap",
        title="Distribution gap",
        meaning="The widest gap in selection rates that any threshold on the score would give.",
        needs={"score"},
        unit="points",
    ),
]
