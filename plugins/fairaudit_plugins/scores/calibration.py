"""Whether a score means the same in every group."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, chdtri, ndtri

from fairaudit import (
    Chart,
    Comparison,
    Contrast,
    Evidence,
    Group,
    Measurement,
    Metric,
    NotApplicable,
    Point,
    Rate,
    Rows,
    Series,
    Stratified,
)
from fairaudit.stats import ALPHA, Array, Estimate, Share, StrataTables, difference, quantiles

BANDS = 10
#: A point on fewer people is mostly noise.
LEAST_IN_POINT = 10


@dataclass(frozen=True)
class Bands:
    """Some people in bands of the score: how many, their effective number, and their mean score and label."""

    people: Array
    size: Array
    score: Array
    observed: Array

    @classmethod
    def of(cls, rows: Rows, edges: Array) -> "Bands":
        return cls.numbered(rows, np.searchsorted(edges, rows.score), len(edges) + 1)

    @classmethod
    def numbered(cls, rows: Rows, band: Array, bands: int) -> "Bands":
        people, squares, score, observed = (
            np.bincount(band, rows.weight * values, bands)
            for values in (1, rows.weight / rows.count, rows.score, rows.label)
        )
        filled = np.where(people > 0, people, 1)
        return cls(people, people**2 / np.where(people > 0, squares, 1), score / filled, observed / filled)


def _labeled(group: Group) -> Rows:
    return group.rows.having("label", "score")


def _edges(rows: Rows, bands: int) -> Array:
    """A score with few values, such as a decile, gets a band for each."""
    if not len(rows):
        raise NotApplicable("Nobody has both a score and a label.")
    distinct = np.unique(rows.score)
    return distinct if len(distinct) <= 2 * bands else np.unique(quantiles(rows.score, rows.weight, bands))


@dataclass(kw_only=True, eq=False)
class CalibrationGap(Metric):
    """Works for any score, since the expectation comes from everyone with the same score."""

    def measure(self, evidence: Evidence) -> Iterable[Measurement | Chart]:
        everyone = _labeled(evidence.everyone)
        # Within a wide band the groups' scores would still differ, and that would pass for miscalibration.
        fine = _edges(everyone, max(BANDS, round(everyone.size ** (1 / 3))))
        expected = Bands.of(everyone, fine).observed
        for group in evidence.groups:
            if group is not evidence.everyone:
                yield self.measurement(group, _excess(_labeled(group), fine, expected))
        edges = _edges(everyone, BANDS)
        for attribute in evidence.attributes:
            if not attribute.is_intersection:
                yield Chart(
                    attribute=attribute.name,
                    title="Outcomes at each score",
                    x_label="Score",
                    y_label="Share with a positive outcome",
                    y_unit="share",
                    series=[_curve(group, edges) for group in attribute.groups],
                    guide=[Point(x=0, y=0), Point(x=1, y=1)] if _is_probability(evidence) else [],
                )


@dataclass(kw_only=True, eq=False)
class CalibrationDifference(Comparison):
    """Mantel-Haenszel, with bands of the score as the strata."""

    def contrast(self, group: Group, other: Group) -> Contrast:
        return _at_equal_scores(group, other, within_strata=False)

    def within_strata(self) -> Comparison:
        return StratifiedCalibration.over(self)


@dataclass(kw_only=True, eq=False)
class StratifiedCalibration(Stratified):
    """The same, with each band of the score in each stratum."""

    def contrast(self, group: Group, other: Group) -> Contrast:
        return _at_equal_scores(group, other, within_strata=True)

    def pooling_p_value(self, group: Group, other: Group) -> float:
        """Cochran's Q, on the strata's own differences and the precision that their intervals imply."""
        _, own, theirs = np.intersect1d(group.strata[0], other.strata[0], return_indices=True)
        parts = [(group.within(first), other.within(second)) for first, second in zip(own, theirs, strict=True)]
        sizable = [part for part in parts if min(side.counts.labeled for side in part) >= LEAST_IN_POINT]
        found = [estimate for part in sizable if (estimate := self.pooled.contrast(*part).estimate).defined]
        if len(found) < 2:
            return np.nan
        values = np.array([estimate.value for estimate in found])
        weights = (2 * ndtri(1 - ALPHA / 2) / np.array([estimate.high - estimate.low for estimate in found])) ** 2
        return float(chdtrc(len(found) - 1, weights @ (values - np.average(values, weights=weights)) ** 2))


def _even_edges(smaller: Rows, sides: tuple[Rows, Rows], bands: int) -> Array:
    """Between the scores, so that the bands hold the same people whichever way round the score runs."""
    distinct = np.unique(np.concatenate([rows.score for rows in sides]))
    if len(distinct) <= 2 * bands:
        return np.asarray(distinct)
    own, position = np.unique(smaller.score, return_inverse=True)
    weight = np.bincount(position, smaller.weight)
    band = np.floor((np.cumsum(weight) - weight / 2) / weight.sum() * bands)
    return np.asarray(((own[1:] + own[:-1]) / 2)[np.diff(band) > 0])


def _at_equal_scores(group: Group, other: Group, *, within_strata: bool) -> Contrast:
    sides = _labeled(group), _labeled(other)
    undefined = Estimate.undefined("The two groups have no labelled people with similar scores.")
    if not all(map(len, sides)):
        return Contrast(undefined, undefined, undefined)
    # The smaller group sets the bands, so that each has some of its people.
    smaller = min(sides, key=lambda rows: (rows.people, rows.score.sum()))
    edges = _even_edges(smaller, sides, max(BANDS, round(smaller.size ** (1 / 2))))
    cells = [
        np.searchsorted(edges, rows.score) + (rows.stratum * (len(edges) + 1) if within_strata else 0) for rows in sides
    ]
    used = np.unique(np.concatenate(cells))
    bands = [
        Bands.numbered(rows, np.searchsorted(used, own), len(used)) for rows, own in zip(sides, cells, strict=True)
    ]
    first, second = (Share(side.observed * side.size, side.size) for side in bands)
    tables = StrataTables.of(first, second)
    if not len(tables.n1):
        return Contrast(undefined, undefined, undefined)
    one, two = tables.shares()
    affected = one.n * abs(one.rate - two.rate)
    return Contrast(difference(one, two), one.estimate(), two.estimate(), tables.p_value(), affected=affected)


def _excess(rows: Rows, edges: Array, expected: Array) -> Estimate:
    if not len(rows):
        return Estimate.undefined("Nobody in the group has both a score and a label.")
    baseline = float(Bands.of(rows, edges).people @ expected / rows.people)
    observed = Share(float(np.sum(rows.weight * rows.label)), rows.people, rows.size)
    low, high = observed.interval()
    return Estimate(observed.rate - baseline, low - baseline, high - baseline, rows.people)


def _curve(group: Group, edges: Array) -> Series:
    bands = Bands.of(_labeled(group), edges)
    points = []
    for band in np.flatnonzero(bands.people >= LEAST_IN_POINT):
        low, high = Share(bands.observed[band], 1, bands.size[band]).interval()
        points.append(Point(x=bands.score[band], y=bands.observed[band], low=low, high=high))
    return Series(name=str(group.name), points=points)


def _is_probability(evidence: Evidence) -> bool:
    scores = evidence.rows.having("score").score
    return not evidence.low_is_positive and scores[0] >= 0 and scores[-1] <= 1


@dataclass(kw_only=True, eq=False)
class CalibrationError(Metric):
    """The expected calibration error over ten equal bands of probability."""

    def measure(self, evidence: Evidence) -> Iterable[Measurement]:
        if not _is_probability(evidence):
            raise NotApplicable("The scores are not probabilities of the positive outcome.")
        return [self.measurement(group, _calibration_error(_labeled(group))) for group in evidence.groups]


def _calibration_error(rows: Rows) -> Estimate:
    if not len(rows):
        return Estimate.undefined("Nobody in the group has both a score and a label.")
    bands = Bands.of(rows, np.arange(1, BANDS) / BANDS)
    filled = bands.people > 0
    shares, size, observed = bands.people[filled] / rows.people, bands.size[filled], bands.observed[filled]
    value = float(shares @ np.abs(observed - bands.score[filled]))
    # Noise adds to an absolute error, so the margin is Scheffé's, which holds for any signs of the bands' errors.
    smoothed = (observed * size + 2) / (size + 4)
    margin = float(np.sqrt(chdtri(filled.sum(), ALPHA) * np.sum(shares**2 * smoothed * (1 - smoothed) / size)))
    return Estimate(value, max(value - margin, 0), min(value + margin, 1), rows.people)


METRICS: list[Metric] = [
    CalibrationDifference(
        name="calibration_difference",
        title="Calibration difference",
        meaning="The group's rate of positive outcomes less that of the reference group's people with the same scores.",
        needs={"classification", "label", "score"},
        unit="points",
        # More positive outcomes at the same score means that the group is scored too low.
        higher_is="negative",
        of=Rate(
            name="outcomes_at_equal_scores",
            title="Positive outcomes",
            meaning="",
            of=lambda counts: counts.positives,
            among=lambda counts: counts.labeled,
            given="had the same scores",
            event="{positive_label}",
        ),
        on_request=True,
    ),
    CalibrationGap(
        name="calibration_gap",
        title="Calibration gap",
        meaning="The group's rate of positive outcomes less that of everyone with the same scores.",
        needs={"classification", "label", "score"},
        unit="points",
    ),
    CalibrationError(
        name="calibration_error",
        title="Calibration error",
        meaning="How far the predicted probability is from the real rate, on average over ten bands.",
        needs={"classification", "label", "score"},
        unit="points",
    ),
]
