"""What groups' rows are worth when people have several. Every rate and mean score gets its effective size here."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fairaudit.evidence.tally import Tally
from fairaudit.stats.clustered import clustered_size
from fairaudit.stats.estimate import Array, quietly, rounded

if TYPE_CHECKING:
    from scipy.sparse import csr_array

#: What is averaged: for a rate, how much each kind of row adds to its numerator and its denominator. None is the score.
Measure = tuple[tuple[float, ...], tuple[float, ...]] | None
#: Two rows: the effective size, and the size if each person's rows were copies.
Sizes = Callable[[Measure], Array]


class Sums(NamedTuple):
    """For each cell: the weight in the denominator, and the sums of the values and of their squares."""

    weight: Array
    total: Array
    squares: Array
    #: The same three as multiples of the cell's slots, with a row for each kind of slot.
    slots: Array


class Repeats:
    """For some groups, each given as its cells. `kinds` has the `Counts` that one row adds in each cell."""

    def __init__(self, tally: Tally, kinds: Array, members: Sequence[Array]) -> None:
        assert tally.clusters is not None
        self._tally, self._clusters, self._kinds, self._groups = tally, tally.clusters, kinds, len(members)
        self._cell = np.concatenate(members)
        self._group = np.repeat(np.arange(len(members)), [len(cells) for cells in members])
        self._sizes: dict[Measure, Array] = {}

    @cached_property
    def persons(self) -> Array:
        """The number of different people in each group."""
        patterns = self._clusters.patterns
        marks = _matrix(1.0, self._clusters.combination[self._cell], self._group, (patterns.shape[1], self._groups))
        return np.asarray(self._clusters.alike @ (patterns @ marks).astype(bool), dtype=float)

    def sizes(self, measure: Measure) -> Array:
        if measure not in self._sizes:
            self._sizes[measure] = self._sizes_about(self._sums(measure), self._group)
        return self._sizes[measure]

    @quietly
    def sizes_in_strata(self, measure: Measure, part: Array) -> Array:
        """Those of the groups' parts, where `part` gives the part that each of the groups' cells is in.

        A person may be in several strata, so each part bears its whole group's loss of precision, and more if its
        own people have more rows each. That way the parts can be added up as if they were independent.
        """
        sums, group = self._sums(measure), np.zeros(part.max() + 1, dtype=int)
        group[part] = self._group
        size, as_copies = self.sizes(measure)
        size = np.minimum(size, self._sizes_about(sums, part)[0])
        weight, ones = np.bincount(part, sums.weight), self._by(part, sums.slots[0])
        own_copies = weight**2 / self._product(ones, ones)
        share = weight / np.bincount(group, weight)[group]
        own_size = size[group] * np.minimum(share, own_copies / as_copies[group])
        return np.asarray(np.nan_to_num(rounded([own_size, own_copies])))

    @quietly
    def _sizes_about(self, sums: Sums, unit: Array) -> Array:
        """With each value taken as its distance from the mean of its `unit`: its group, or its group's part."""
        weight = np.bincount(self._group, sums.weight, self._groups)
        mean = np.nan_to_num(np.bincount(unit, sums.total) / np.bincount(unit, sums.weight))[unit]
        about_mean = sums.squares - 2 * mean * sums.total + mean**2 * sums.weight
        squares, raw = (np.bincount(self._group, values, self._groups) for values in (about_mean, sums.squares))
        spread = np.where(squares > 1e-9 * raw, squares / weight, 0)

        one, value, square = sums.slots
        ones, errors = self._by(self._group, one), self._by(self._group, value - mean * one)
        squared_totals, variance = self._product(ones, ones), self._product(errors, errors)
        if unit is self._group:
            # A few people with many rows may chance to lie near the mean. All the spread less that within people
            # estimates the same variance, and does not depend on where they lie.
            within = self._product(ones, self._by(unit, square - 2 * mean * value + mean**2 * one)) - variance
            variance = np.maximum(variance, spread * squared_totals - within)
        size = clustered_size(weight, spread, squared_totals, variance)
        return np.array([size, np.nan_to_num(rounded(weight**2 / squared_totals))])

    def _sums(self, measure: Measure) -> Sums:
        tally, cell = self._tally, self._cell
        weight = tally.layers[len(tally.layers) > 1][cell]
        if measure is None:
            scored = tally.scored[cell]
            return Sums(
                weight * scored, tally.score_sum[cell], tally.score_squares[cell], np.eye(3)[..., None] * scored
            )
        of, among = np.array(measure) @ self._kinds[:, cell]
        square = of**2 / np.where(among, among, 1)
        return Sums(weight * among, weight * of, weight * square, np.array([[among], [of], [square]]))

    def _by(self, owner: Array, multiples: Array) -> csr_array:
        """A row for each owner, with the multiple of each slot that it adds up."""
        slots = self._clusters.products.shape[0]
        multiples = multiples[: slots // len(self._tally.people)]
        columns = self._cell + len(self._tally.people) * np.arange(len(multiples))[:, None]
        rows = self._groups if owner is self._group else owner.max() + 1
        return _matrix(multiples.ravel(), np.tile(owner, len(multiples)), columns.ravel(), (rows, slots))

    def _product(self, first: csr_array, second: csr_array) -> Array:
        """For each row, the sum over people of the first amount times the second."""
        return np.asarray((first @ self._clusters.products).multiply(second).sum(axis=1))


def _matrix(values: Array | float, rows: Array, columns: Array, shape: tuple[int, int]) -> csr_array:
    from scipy.sparse import csr_array

    return csr_array((np.broadcast_to(values, len(rows)), (rows, columns)), shape)
