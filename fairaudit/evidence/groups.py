"""Attributes, their groups and their counts: what a metric is computed from."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from fairaudit.evidence.repeats import Measure, Repeats, Sizes
from fairaudit.evidence.rows import Rows
from fairaudit.evidence.tally import Tally
from fairaudit.stats import Array, Moments, Share
from fairaudit.stats.estimate import plain, quietly
from fairaudit.stats.runs import ranges
from fairaudit.stats.shares import effective_size


class Counts(NamedTuple):
    """Numbers of people. Each is a float, or an array with an entry for each of many groups or strata.

    Where people have several rows (`--id`), these count the rows.

    Attributes:
        people: Everyone.
        favorable, unfavorable: Those whom the decision helps, and the rest.
        tp, fp, fn, tn: True and false positives, and false and true negatives, whichever way positive points.
        scored: Those who have a score.
        score_sum, score_squares: Raw sums, from which `Group.scores` is made. Use that instead.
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
        """Those whose true outcome is positive."""
        return self.tp + self.fn

    @property
    def negatives(self) -> Any:
        """Those whose true outcome is negative."""
        return self.fp + self.tn

    @property
    def labeled(self) -> Any:
        """Those whose true outcome is known."""
        return self.positives + self.negatives


#: Picks some people out of the counts, by adding them up: ``lambda counts: counts.tp + counts.fn``.
Selector = Callable[[Counts], Any]


def counts_of(tally: Tally, adverse: bool, people: Array, score_sum: Any = 0, score_squares: Any = 0) -> Array:
    """Sort the cells' `people` into the counts. The first axis is then the counts', and the last stays the cells'."""
    positive, label = tally.decision == 1, tally.label if tally.coding.label else -1
    masks = [True, positive != adverse, positive == adverse]
    masks += [(label == truth) & (positive == decided) for decided in (True, False) for truth in (1, 0)]
    counts = [people * mask for mask in [*masks, tally.scored]]
    return np.asarray(np.array(np.broadcast_arrays(*counts, score_sum, score_squares)) * tally.audited)


class Cells(NamedTuple):
    """The tally, and its layers of `Counts` with a last axis for its cells."""

    tally: Tally
    layers: Array
    #: The `Counts` that one row adds in each cell.
    kinds: Array

    def repeats(self, members: Sequence[Array]) -> Repeats | None:
        return Repeats(self.tally, self.kinds, members) if self.tally.clusters else None


def measure_of(of: Selector, among: Selector) -> Measure:
    units = Counts(*np.eye(len(Counts._fields)))
    return tuple(of(units).tolist()), tuple(among(units).tolist())


def position_in(repeats: Repeats | None, position: int) -> dict[str, Any]:
    """The fields of a `Group` that is one of those whose `repeats` these are."""
    if repeats is None:
        return {}
    return {"_persons": repeats.persons.item(position), "_sizes": lambda measure: repeats.sizes(measure)[:, position]}


@dataclass(frozen=True, kw_only=True, eq=False)
class Counted:
    """What one group and many groups have in common."""

    #: The counts of people and, under weights, those of the weights and of the squared weights.
    _layers: Array = field(repr=False)
    _cells: Cells = field(repr=False)
    #: Only where people have several rows.
    _sizes: Sizes | None = field(default=None, repr=False)
    _persons: Any = field(default=None, repr=False)

    @cached_property
    def _counts(self) -> list[Counts]:
        return [Counts._make(layer) for layer in (self._layers.tolist() if self._layers.ndim == 2 else self._layers)]

    @property
    def counts(self) -> Counts:
        """People, unweighted. For a rate, use `share`, which applies any weights."""
        return self._counts[0]

    @property
    def persons(self) -> Any:
        """The number of different people. It is `counts.people`, unless some have several rows."""
        return self.counts.people if self._persons is None else self._persons

    @property
    def weighted(self) -> Counts:
        return self._counts[len(self._counts) > 1]

    def share(self, of: Selector, among: Selector) -> Share:
        """The people whom `of` picks from the counts, out of those whom `among` picks."""
        if len(self._counts) == 1 and not self._sizes:
            return Share(of(self.counts), among(self.counts))
        weights, squares = self.weighted, self._counts[-1]
        if self._sizes:
            size = plain(self._sizes(measure_of(of, among))[0])
        else:
            size = effective_size(of(weights), among(weights), of(squares), among(squares))
        return Share(of(weights), among(weights), size, among(self.counts))

    @cached_property
    @quietly
    def scores(self) -> Moments:
        """The mean and variance of the scores, exact however many rows there are."""
        weights, centre = self.weighted, self._cells.tally.centre
        sums = weights.score_sum, weights.score_squares, centre
        if not self._sizes:
            return Moments.from_sums(self.counts.scored, weights.scored, self._counts[-1].scored, *sums)
        sizes = self._sizes(None)
        moments = Moments.from_sums(self.counts.scored, weights.scored, weights.scored**2 / sizes.max(axis=0), *sums)
        return replace(moments, size=plain(sizes[0]), clusters=plain(sizes.max(axis=0)))


@dataclass(frozen=True, kw_only=True, eq=False)
class Group(Counted):
    """The people who share a value of an attribute, or else everyone.

    Attributes:
        attribute: The attribute's name. None for everyone.
        name: Such as "Asian & Female". None for everyone.
        parts: Its value in each of the attribute's columns.
        large: Whether it has 30 different people and 2% of those audited.
        unknown: Whether these are the people whose group is not known.
        stratum: The stratum's name, for the part of a group that is in one.
    """

    attribute: str | None
    name: str | None
    parts: tuple[str, ...] = ()
    large: bool = False
    unknown: bool = False
    stratum: str | None = None
    #: Where the profile protects only the older, the rank of its band. Under 0, the band is not protected.
    _seniority: int = 0
    #: Its cells of the tally.
    _members: Array = field(repr=False)
    _load_rows: Callable[[], Rows] = field(repr=False)

    @property
    def protected(self) -> bool:
        """False for the young, under a profile that protects only the older."""
        return self._seniority >= 0

    @cached_property
    def rows(self) -> Rows:
        """The group's own rows, for what the counts cannot tell."""
        return self._load_rows()

    @property
    def decisions(self) -> dict[str, float]:
        """The people (or their weights) who got each recorded decision, by its name."""
        tally, people = self._cells.tally, self._cells.layers[min(len(self._layers) - 1, 1), 0, self._members]
        totals = np.bincount(tally.recorded[self._members], people, len(tally.decision_names))
        return dict(zip(tally.decision_names, totals.tolist(), strict=False))

    @cached_property
    def _parts(self) -> StrataParts:
        return Groups.of([self]).by_stratum

    @property
    def strata(self) -> tuple[Array, Array]:
        """The numbers of the strata in which the group has people, and its sums in each."""
        return self._parts.stratum, self._parts.groups._layers

    def within(self, positions: Array | int) -> Group:
        """The group in one of its `strata`, or in several, with an array for each count."""
        tally, chosen, parts = self._cells.tally, self._parts.stratum[positions], self._parts.groups
        sizes = parts._sizes
        return replace(
            self,
            stratum=None if np.ndim(chosen) or not tally.strata_names else tally.strata_names[chosen],
            _layers=parts._layers[..., positions],
            _sizes=sizes and (lambda measure: sizes(measure)[:, positions]),
            _persons=parts._persons[positions] if sizes else None,
            _members=self._members[np.isin(tally.stratum[self._members], chosen)],
            _load_rows=lambda: self._rows_in(chosen),
        )

    @cached_property
    def _rows_by_stratum(self) -> tuple[Array, Array]:
        order = np.argsort(self.rows.stratum, kind="stable")
        return order, self.rows.stratum[order]

    def _rows_in(self, strata: Array) -> Rows:
        order, ordered = self._rows_by_stratum
        starts, stops = (np.searchsorted(ordered, np.unique(strata), side) for side in ("left", "right"))
        return self.rows.take(np.sort(order[ranges(starts, stops - starts)[1]]))


@dataclass(frozen=True, kw_only=True, eq=False)
class Groups(Counted):
    """Many groups. Iterate over it for each `Group`, or use `counts`, `share` and `scores` for arrays of them all."""

    _group_at: Callable[[int], Group] = field(repr=False)
    #: Whether some have a way of their own to make a share from their counts.
    _are_mixed: bool = False
    _shares: dict[tuple[Selector, Selector], Share] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, groups: Sequence[Group]) -> Groups:
        depth, are_mixed = min(len(group._layers) for group in groups), set(map(type, groups)) != {Group}
        layers = np.array([group._layers[:depth] for group in groups]).transpose(1, 2, 0).copy()
        joined = cls(_layers=layers, _cells=groups[0]._cells, _group_at=groups.__getitem__, _are_mixed=are_mixed)
        if not joined._cells.tally.clusters:
            return joined
        own = [group._sizes for group in groups if group._sizes]
        persons = np.array([group.persons for group in groups])
        return replace(joined, _persons=persons, _sizes=lambda measure: np.transpose([sizes(measure) for sizes in own]))

    def __len__(self) -> int:
        return int(self._layers.shape[-1])

    def __getitem__(self, position: int) -> Group:
        return self._group_at(position)

    def __iter__(self) -> Iterator[Group]:
        return map(self._group_at, range(len(self)))

    def share(self, of: Selector, among: Selector) -> Share:
        if (of, among) not in self._shares:
            one_by_one = self._are_mixed and Share.join([group.share(of, among) for group in self])
            self._shares[of, among] = (one_by_one or super().share(of, among)).bounded()
        return self._shares[of, among]

    @cached_property
    def scores(self) -> Moments:
        return Moments.join([group.scores for group in self]) if self._are_mixed else super().scores

    @cached_property
    def by_stratum(self) -> StrataParts:
        """Each group's part in each stratum where it has people."""
        tally, members = self._cells.tally, [group._members for group in self]
        cells, owners = np.concatenate(members), np.repeat(np.arange(len(self)), [len(own) for own in members])
        keys, part = np.unique(owners * len(tally.strata) + tally.stratum[cells], return_inverse=True)
        layers = np.array([[np.bincount(part, sums[cells]) for sums in layer] for layer in self._cells.layers])
        owner, stratum = np.divmod(keys, len(tally.strata))
        starts = np.searchsorted(owner, np.arange(len(self) + 1))

        def group_at(position: int) -> Group:
            return self[owner[position]].within(position - starts[owner[position]])

        parts = Groups(_layers=layers, _cells=self._cells, _group_at=group_at)
        if repeats := self._cells.repeats(members):
            sizes = cache(partial(repeats.sizes_in_strata, part=part))
            everyone = measure_of(lambda counts: counts.people, lambda counts: counts.people)
            parts = replace(parts, _sizes=sizes, _persons=sizes(everyone)[1])
        return StrataParts(parts, owner, stratum, starts)


class StrataParts(NamedTuple):
    """The parts in order of group and stratum, each one's group and stratum, and where each group's parts start."""

    groups: Groups
    owner: Array
    stratum: Array
    starts: Array

    def find(self, owner: Array, stratum: Array) -> Array:
        """The position of each group's part in each stratum, or -1 where it has none."""
        width = self.stratum.max() + 1
        keys, wanted = self.owner * width + self.stratum, owner * width + stratum
        positions = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        return np.where(keys[positions] == wanted, positions, -1)


@dataclass(frozen=True, kw_only=True, eq=False)
class Attribute:
    """A sensitive column, or an intersection of several.

    Attributes:
        name: Such as "race & sex".
        columns: The columns that it is made of.
        groups: The groups that may be compared.
        reference: The one that the others are compared with. None if there is no group.
        reference_is_named: Whether the user chose it.
        unknown: The people whose group is not known, if there are any.
        excluded: Groups that are counted but, by `--exclude-below`, too small to compare.
        is_estimated: Whether its groups are known only as probabilities.
        is_crowded: Whether it has so many groups that only the metrics which were asked for are measured.
        is_further_cut: Whether it divides a banded column at another point, for the profile's metrics alone.
        protects_older: Whether it is bands of which only the older are checked, against the younger.
    """

    name: str
    columns: tuple[str, ...]
    groups: Sequence[Group]
    reference: Group | None
    reference_is_named: bool
    unknown: Group | None
    excluded: Sequence[Group]
    is_estimated: bool
    is_crowded: bool
    is_further_cut: bool = False
    protects_older: bool = False

    @property
    def is_intersection(self) -> bool:
        """Whether it has several columns."""
        return len(self.columns) > 1

    @property
    def people(self) -> float:
        """The people in its `groups`."""
        return float(sum(group.counts.people for group in self.groups))

    @property
    def counted(self) -> list[Group]:
        """Its groups, then those that are not compared."""
        return [*self.groups, *self.excluded, *([self.unknown] if self.unknown else [])]
