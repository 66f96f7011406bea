"""Attributes, their groups and their counts: what a metric is computed from."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fairaudit.stats import Moments, Share
from fairaudit.stats.estimate import Array

if TYPE_CHECKING:
    from fairaudit.rows import Rows


class Counts(NamedTuple):
    """Numbers of people. Each is a float or, within strata, an array with an entry for each stratum.

    Positive and negative are the user's classes, whichever way they point. Favorable is what helps the person.
    """

    people: Any
    favorable: Any
    unfavorable: Any
    tp: Any
    fp: Any
    fn: Any
    tn: Any
    scored: Any
    score_sum: Any
    score_squares: Any

    @property
    def positives(self) -> Any:
        return self.tp + self.fn

    @property
    def negatives(self) -> Any:
        return self.fp + self.tn

    @property
    def labeled(self) -> Any:
        return self.positives + self.negatives


#: Picks some people out of the counts, by adding them up: ``lambda counts: counts.tp + counts.fn``.
Selector = Callable[[Counts], Any]


@dataclass(frozen=True)
class Cells:
    """The audited part of the tally: the `Counts` and the stratum of each cell."""

    sums: Array
    strata: Array
    strata_names: list[str]
    centre: float


@dataclass(eq=False)
class Group:
    """Some people. For everyone, `attribute` and `name` are None."""

    attribute: str | None
    name: str | None
    counts: Counts
    parts: tuple[str, ...] = ()
    large: bool = False
    unknown: bool = False
    cells: Cells = field(kw_only=True, repr=False)
    members: Array = field(kw_only=True, repr=False)
    load_rows: Callable[[], Rows] = field(kw_only=True, repr=False)

    def share(self, of: Selector, among: Selector) -> Share:
        return Share(of(self.counts), among(self.counts))

    @property
    def scores(self) -> Moments:
        """The mean and variance of the group's scores, exact however many rows there are."""
        n, total, squares = self.counts.scored, self.counts.score_sum, self.counts.score_squares
        if not n:
            return Moments(0, np.nan, np.nan, 0)
        spread = squares - total**2 / n
        variance = (spread if spread > 1e-9 * squares else 0.0) / (n - 1) if n > 1 else np.nan
        # An engine adds floats in no fixed order. Rounding keeps that out of the measurements.
        return Moments(n, float(f"{self.cells.centre + total / n:.13g}"), float(f"{variance:.10g}"), n)

    @cached_property
    def rows(self) -> Rows:
        """The group's own rows, for what the counts cannot tell."""
        return self.load_rows()

    @cached_property
    def strata(self) -> tuple[Array, Array]:
        """The strata in which the group has people, and its counts there: a row for each stratum."""
        strata, position = np.unique(self.cells.strata[self.members], return_inverse=True)
        sums = np.zeros((len(strata), len(Counts._fields)))
        np.add.at(sums, position, self.cells.sums[self.members])
        return strata, sums

    def with_counts(self, sums: Array) -> Group:
        """The group within one stratum."""
        return replace(self, counts=Counts(*sums.tolist()))


@dataclass(eq=False)
class Attribute:
    """A sensitive column or an intersection of several. `groups` are those that may be compared."""

    name: str
    columns: tuple[str, ...]
    groups: list[Group]
    unknown: Group | None
    reference: Group | None
    reference_is_named: bool

    @property
    def is_intersection(self) -> bool:
        return len(self.columns) > 1

    @property
    def people(self) -> float:
        return float(sum(group.counts.people for group in self.groups))

    def rivals(self, group: Group) -> list[Group]:
        """Whom a check compares `group` with: the reference first, then the other large groups.

        With a named reference, only pairs that include it count.
        """
        large = [other for other in self.groups if other.large and other not in (group, self.reference)]
        if self.reference is None or group is self.reference:
            return large
        return [self.reference] if self.reference_is_named else [self.reference, *large]
