"""Attributes, their groups and their counts: what a metric is computed from."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fairaudit.stats import Moments, Share
from fairaudit.stats.estimate import Array
from fairaudit.stats.shares import effective_size

if TYPE_CHECKING:
    from fairaudit.evidence.rows import Rows
    from fairaudit.evidence.tally import Tally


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


def counts_of(tally: Tally, cells: Array, adverse: bool, people: Array, score_sum: Any, score_squares: Any) -> Counts:
    """Sort some cells' `people` into the counts, by each cell's label and decision."""
    positive, label = tally.decision[cells] == 1, tally.label[cells] if tally.label_classes else -1
    return Counts(
        people=people,
        favorable=people * (positive != adverse),
        unfavorable=people * (positive == adverse),
        tp=people * ((label == 1) & positive),
        fp=people * ((label == 0) & positive),
        fn=people * ((label == 1) & ~positive),
        tn=people * ((label == 0) & ~positive),
        scored=people * tally.scored[cells],
        score_sum=score_sum,
        score_squares=score_squares,
    )


@dataclass(frozen=True)
class Cells:
    """The audited part of the tally: each cell's layers of `Counts`, its stratum, and its decision as recorded."""

    sums: Array
    strata: Array
    strata_names: list[str]
    decisions: Array
    decision_names: list[str]
    centre: float


@dataclass(eq=False)
class Group:
    """Some people. For everyone, `attribute` and `name` are None."""

    attribute: str | None
    name: str | None
    #: The counts of people and, under weights, those of the weights and of the squared weights.
    layers: Array
    parts: tuple[str, ...] = ()
    large: bool = False
    unknown: bool = False
    cells: Cells = field(kw_only=True, repr=False)
    members: Array = field(kw_only=True, repr=False)
    load_rows: Callable[[], Rows] = field(kw_only=True, repr=False)

    def __post_init__(self) -> None:
        self._layers = [Counts(*layer) for layer in (self.layers.tolist() if self.layers.ndim == 2 else self.layers)]

    @property
    def counts(self) -> Counts:
        """People, unweighted. For a rate, use `share`, which applies any weights."""
        return self._layers[0]

    def share(self, of: Selector, among: Selector) -> Share:
        if len(self._layers) == 1:
            return Share(of(self.counts), among(self.counts))
        _, weights, squares = self._layers
        size = effective_size(of(weights), among(weights), of(squares), among(squares))
        return Share(of(weights), among(weights), size, among(self.counts))

    @property
    def scores(self) -> Moments:
        """The mean and variance of the group's scores, exact however many rows there are."""
        weights, squares = self._layers[1:] or (self.counts, self.counts)
        return Moments.from_sums(
            self.counts.scored,
            weights.scored,
            squares.scored,
            weights.score_sum,
            weights.score_squares,
            self.cells.centre,
        )

    @cached_property
    def rows(self) -> Rows:
        """The group's own rows, for what the counts cannot tell."""
        return self.load_rows()

    @property
    def decisions(self) -> dict[str, float]:
        """The people (or their weights) who got each recorded decision, by its name."""
        names, people = self.cells.decision_names, self.cells.sums[self.members, min(len(self._layers) - 1, 1), 0]
        return dict(
            zip(names, np.bincount(self.cells.decisions[self.members], people, len(names)).tolist(), strict=False)
        )

    @cached_property
    def strata(self) -> tuple[Array, Array]:
        """The strata in which the group has people, and its layers with a last axis for those strata."""
        strata, position = np.unique(self.cells.strata[self.members], return_inverse=True)
        sums = self.cells.sums[self.members]
        columns = [np.bincount(position, column, len(strata)) for column in sums.reshape(len(sums), -1).T]
        return strata, np.reshape(columns, (*sums.shape[1:], -1))

    def within(self, strata: Array | int) -> Group:
        """The group in one of its strata, or in several with an array for each count. Positions are in `strata`."""
        return replace(self, layers=self.strata[1][..., strata])


@dataclass(eq=False)
class Attribute:
    """A sensitive column or an intersection of several. `groups` are those that may be compared."""

    name: str
    columns: tuple[str, ...]
    groups: list[Group]
    unknown: Group | None
    reference: Group | None
    reference_is_named: bool
    #: Groups that are counted but, at the user's wish, too small to compare.
    excluded: list[Group] = field(default_factory=list)
    #: Whether its groups are known only as probabilities.
    is_estimated: bool = False

    @property
    def is_intersection(self) -> bool:
        return len(self.columns) > 1

    @property
    def people(self) -> float:
        return float(sum(group.counts.people for group in self.groups))

    @property
    def counted(self) -> list[Group]:
        """Its groups, with those that are not compared."""
        return [*self.groups, *self.excluded, *([self.unknown] if self.unknown else [])]

    def rivals(self, group: Group) -> list[Group]:
        """Whom a check compares `group` with: the reference first, then the other large groups.

        With a named reference, only pairs that include it count.
        """
        large = [other for other in self.groups if other.large and other not in (group, self.reference)]
        if self.reference is None or group is self.reference:
            return large
        return [self.reference] if self.reference_is_named else [self.reference, *large]
