"""A gap in mean score, split among a model's features by Shapley values.

A walk starts at a person of the reference and takes on the features of a person of the group, one at a time in a
random order. A feature's part is the mean step in the score when its turn comes.

Two things that are known exactly then correct for the luck of the draw, as control variates: how the two sides differ
in each feature's effect on one fixed person, and the gap itself. The first leaves no error for a linear model, and the
second makes the parts add up.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairaudit.preprocessing import row_draws
from fairaudit.stats import Array, Estimate, t_quantile

MOST_ROWS = 100_000
LEAST_WALKS, MOST_WALKS = 50, 4_000
#: The share of the rows that may go on trying single values on the fixed person.
PROBING = 0.2
#: A number is tried at this many of its values at most, and its effect is interpolated between them.
MOST_KNOTS = 64

Score = Callable[[pd.DataFrame], Array]


@dataclass(frozen=True, eq=False)
class Side:
    """A group or its reference: the positions of its rows among the features, and a positive weight for each."""

    rows: Array
    weight: Array

    def draw(self, rank: Array, size: int, random: np.random.Generator) -> Array:
        """Evenly spaced along the weights, so that everyone is drawn as often as their weight asks, to within one."""
        order = np.argsort(rank[self.rows])
        ends = np.cumsum(self.weight[order])
        marks = (np.arange(size) + random.random()) * ends[-1] / size
        return random.permutation(self.rows[order][np.searchsorted(ends[:-1], marks)])

    def mean(self, values: Array) -> Array:
        return np.asarray(np.average(values[self.rows], axis=0, weights=self.weight))

    def variance(self, values: Array) -> Array:
        return np.asarray(np.average((values[self.rows] - self.mean(values)) ** 2, axis=0, weights=self.weight))


@dataclass(frozen=True, eq=False)
class Contrast:
    """Two sides, and the `gap` to split: the group's mean score less the reference's."""

    group: Side
    reference: Side
    gap: float


@dataclass(frozen=True, kw_only=True, eq=False)
class Split:
    """Each array has an entry for every feature, in the order of the frame's columns.

    Attributes:
        parts: They add up to the gap. NaN if there is a gap and no walk met a change in the score.
        error: The standard error that comes of making only so many `walks`, for these very people.
        group_variance, reference_variance: At least the variance, among a side's people, of their own mean step.
    """

    parts: Array
    error: Array
    group_variance: Array
    reference_variance: Array
    walks: int

    def estimate(self, group_size: float, reference_size: float) -> Estimate:
        """With 95% intervals that also allow for the people being a sample, of these effective sizes (above 1)."""
        variances = np.array([self.error**2, self.group_variance, self.reference_variance])
        freedom = np.array([[self.walks - 2], [group_size - 1], [reference_size - 1]])
        variances[1:] /= freedom[1:]
        # Each source has its own multiplier (Banerjee), which holds whichever of them is the largest.
        margin = np.sqrt(np.sum(t_quantile(freedom) ** 2 * variances, axis=0))
        return Estimate(self.parts, self.parts - margin, self.parts + margin)


def split_gap(
    score: Score,
    features: pd.DataFrame,
    group: Array,
    reference: Array,
    seed: int = 0,
    most_rows: int = MOST_ROWS,
    *,
    scores: Array | None = None,
) -> Split:
    """Split one gap. `group` and `reference` have a weight for each row, which may be a fraction, or 0.

    `score` is called once, on at most `most_rows` rows, unless those are too few for `LEAST_WALKS`. Without the rows'
    own `scores`, it is first called on `features` too.
    """
    weights = [np.asarray(side, dtype=float) for side in (group, reference)]
    if not all(len(weight) == len(features) and (weight >= 0).all() and weight.any() for weight in weights):
        raise ValueError("each side needs a weight of 0 or more for every row, and some above 0")
    own, other = (Side(np.flatnonzero(weight), weight[weight > 0]) for weight in weights)
    known = np.asarray(score(features) if scores is None else scores, dtype=float)
    contrast = Contrast(own, other, float(own.mean(known) - other.mean(known)))
    return split_gaps(score, features, [contrast], seed, most_rows)[0]


def affordable_walks(features: int, most_rows: int) -> int:
    """The walks that so many rows allow, for all the contrasts together."""
    return int((1 - PROBING) * most_rows) // (features + 1)


def split_gaps(
    score: Score, features: pd.DataFrame, contrasts: Sequence[Contrast], seed: int = 0, most_rows: int = MOST_ROWS
) -> list[Split]:
    """Split several gaps with one call of `score`. Neither the order of the rows nor that of the columns matters."""
    weight = np.zeros(len(features))
    for side in {side: None for contrast in contrasts for side in (contrast.group, contrast.reference)}:
        weight[side.rows] += side.weight / side.weight.sum()
    by_name = np.argsort(features.columns.astype(str))
    order = _shuffled(features.iloc[:, by_name], seed)
    rank, used = np.argsort(order), order[weight[order] > 0]
    columns = [column for _, column in features.items()]
    allowances = _allowances(columns, int(PROBING * most_rows))
    probes = [_Probe.of(column, used, weight, most) for column, most in zip(columns, allowances, strict=True)]
    codes = np.column_stack([probe.codes for probe in probes])

    size = int(np.clip(affordable_walks(len(columns), most_rows) // len(contrasts), LEAST_WALKS, MOST_WALKS))
    walks = [_Walks.of(contrast, rank, codes, np.argsort(by_name), size, seed) for contrast in contrasts]
    # Each row to ask about is given as the person from whom each of its cells is taken.
    sources = [
        np.where(np.arange(len(columns)) == index, probe.rows[:, None], used[0]) for index, probe in enumerate(probes)
    ]
    sources += [walk.sources() for walk in walks]
    cells = zip(columns, np.concatenate(sources).T, strict=True)
    mixed = pd.concat([column.take(rows).reset_index(drop=True) for column, rows in cells], axis=1)
    answers = np.split(np.asarray(score(mixed), dtype=float), np.cumsum([len(rows) for rows in sources])[:-1])

    effects = np.column_stack([probe.effects(answer) for probe, answer in zip(probes, answers, strict=False)])
    return [walk.split(answer, effects) for walk, answer in zip(walks, answers[len(probes) :], strict=True)]


def _shuffled(features: pd.DataFrame, seed: int) -> Array:
    """An order that depends on what the rows hold, with equal rows together. A model may tell 'A' from 'a'."""
    exact = pd.util.hash_pandas_object(features, index=False).to_numpy()
    return np.lexsort([exact, row_draws(features, seed)])


def _is_number(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"


def _allowances(columns: list[pd.Series], rows: int) -> list[int]:
    """How many values of each feature may be tried. Text, which cannot be interpolated, gets what numbers leave."""
    numbers = sum(map(_is_number, columns))
    knots = min(max(rows // len(columns), 3), MOST_KNOTS)
    categories = max((rows - numbers * knots) // max(len(columns) - numbers, 1), 3)
    return [knots if _is_number(column) else categories for column in columns]


@dataclass(frozen=True, eq=False)
class _Probe:
    """The values of one feature that are tried on the fixed person.

    Attributes:
        codes: Each row's value, as its position among the distinct ones.
        numbers: Each distinct value, or NaN if it is not a finite number.
        tried, rows: The codes to try, and a row that has each.
    """

    codes: Array
    numbers: Array
    tried: Array
    rows: Array

    @classmethod
    def of(cls, column: pd.Series, used: Array, weight: Array, most: int) -> "_Probe":
        codes = np.zeros(len(column), dtype=np.int32)
        codes[used] = pd.factorize(column.take(used), use_na_sentinel=False)[0]
        first = used[np.unique(codes[used], return_index=True)[1]]
        numbers = np.full(len(first), np.nan)
        if _is_number(column):
            values = column.take(first).to_numpy(dtype=float, na_value=np.nan)
            numbers = np.where(np.isfinite(values), values, np.nan)
        others = np.flatnonzero(np.isnan(numbers))
        commonest = others[np.argsort(-np.bincount(codes, weight)[others].round(12), kind="stable")][:most]
        rising = np.argsort(numbers)[: len(numbers) - len(others)]
        knots = np.linspace(0, len(rising) - 1, min(len(rising), max(most - len(commonest), 2))).round().astype(int)
        tried = np.concatenate([commonest, rising[knots]])
        return cls(codes, numbers, tried, first[tried])

    def effects(self, answers: Array) -> Array:
        """What each row's value would add to the fixed person's score."""
        answers = answers - answers[0]
        effects, is_knot = np.zeros(len(self.numbers)), ~np.isnan(self.numbers[self.tried])
        if is_knot.any():
            effects = np.interp(self.numbers, self.numbers[self.tried[is_knot]], answers[is_knot])
        effects[self.tried] = answers
        return np.asarray(np.nan_to_num(effects)[self.codes])


@dataclass(frozen=True, eq=False)
class _Walks:
    """The walks of one contrast.

    Attributes:
        starts, ends: Each walk's row in the reference, and in the group.
        turns: For each walk and feature, the step at which it changes, counted from 1.
        moves: For each walk, its start and then each step: whether that gives a new row to ask about.
    """

    contrast: Contrast
    starts: Array
    ends: Array
    turns: Array
    moves: Array

    @classmethod
    def of(cls, contrast: Contrast, rank: Array, codes: Array, name_rank: Array, size: int, seed: int) -> "_Walks":
        random, width = np.random.default_rng(seed), len(name_rank)
        starts, ends = contrast.reference.draw(rank, size, random), contrast.group.draw(rank, size, random)
        turns = random.permuted(np.tile(np.arange(1, width + 1), (size, 1)), axis=1)[:, name_rank]
        moves = np.ones((size, width + 1), dtype=bool)
        np.put_along_axis(moves, turns, codes[starts] != codes[ends], axis=1)
        return cls(contrast, starts, ends, turns, moves)

    def sources(self) -> Array:
        walk, step = np.nonzero(self.moves)
        return np.where(self.turns[walk] <= step[:, None], self.ends[walk, None], self.starts[walk, None])

    def split(self, answers: Array, effects: Array) -> Split:
        group, reference, size = self.contrast.group, self.contrast.reference, len(self.starts)
        path = answers[np.cumsum(self.moves).reshape(self.moves.shape) - 1]
        steps = np.take_along_axis(np.diff(path, axis=1), self.turns - 1, axis=1)

        expected = effects[self.ends] - effects[self.starts]
        slope = _slopes(steps, expected, np.ptp(effects, axis=0))
        rest = steps - slope * expected
        parts = rest.mean(axis=0) + slope * (group.mean(effects) - reference.mean(effects))

        # What is left of the gap goes to the features whose parts are least sure.
        left, rest = self.contrast.gap - parts.sum(), rest - rest.mean(axis=0)
        doubt = np.mean(rest**2, axis=0) + 1e-12 * (np.mean(steps**2, axis=0) + parts**2)
        if doubt.any():
            shares = doubt / doubt.sum()
        else:
            shares = np.full(len(parts), 0 if abs(left) <= 1e-9 * abs(answers).max() else np.nan)
        total = rest.sum(axis=1, keepdims=True)
        # More than the walks' own noise explains is from people whom they missed, and could be any feature's.
        missed = max(left**2 - 9 * np.mean(total**2) / size, 0)
        # A feature that seldom moves the score may do so in up to 3 walks in `size` and never be seen to.
        unseen = (1.5 * abs(rest).max() / size * np.mean(steps == 0, axis=0)) ** 2

        def variance(side: Side, drawn: Array, sign: int) -> Array:
            """The other side's expected effect is taken out. What the probes cannot place counts on both sides."""
            own = sign * slope * effects[drawn]
            undrawn = np.maximum(slope**2 * side.variance(effects) - own.var(axis=0), 0)
            return np.asarray((own + rest).var(axis=0) + undrawn)

        return Split(
            parts=parts + shares * left,
            error=np.sqrt(np.sum((rest - shares * total) ** 2, axis=0) / (size * (size - 2)) + missed + unseen),
            group_variance=variance(group, self.ends, 1),
            reference_variance=variance(reference, self.starts, -1),
            walks=size,
        )


def _slopes(steps: Array, expected: Array, widest: Array) -> Array:
    """Each feature's steps regressed on those expected of it.

    One more walk, of the widest step and with a slope of 1, keeps small steps from being extrapolated to rare values.
    """
    centred, belief = expected - expected.mean(axis=0), widest**2
    squares = np.sum(centred**2, axis=0) + belief
    products = np.sum(centred * steps, axis=0) + belief
    return np.asarray(np.divide(products, squares, out=np.ones(len(belief)), where=squares > 0))
