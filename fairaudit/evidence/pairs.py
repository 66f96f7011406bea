"""Pairs of groups, as arrays, so that all of an audit's comparisons are made at once."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairaudit.evidence.groups import Attribute, Group, Groups
from fairaudit.stats import Array, Runs
from fairaudit.stats.runs import ranges


@dataclass(frozen=True, eq=False)
class Pairs:
    """Groups to compare with others. Iterate over it for each pair of `Group`s.

    Attributes:
        groups: The groups that the positions refer to.
        first: For each pair, the position of the group that is judged.
        second: That of the group that it is compared with.
        unknown: That of the people who might be in either, or -1 where there are none.
    """

    groups: Groups
    first: Array
    second: Array
    unknown: Array

    @classmethod
    def of(cls, group: Group, other: Group) -> Pairs:
        return cls(Groups.of([group, other]), *np.array([[0], [1], [-1]]))

    def __len__(self) -> int:
        return len(self.first)

    def __iter__(self) -> Iterator[tuple[Group, Group]]:
        group_at = self.groups.__getitem__
        return zip(map(group_at, self.first.tolist()), map(group_at, self.second.tolist()), strict=True)

    def take(self, which: Array | slice) -> Pairs:
        return Pairs(self.groups, self.first[which], self.second[which], self.unknown[which])

    @property
    def strata_counts(self) -> Array:
        """The number of strata in which each pair's first group has people."""
        return np.asarray(np.diff(self.groups.by_stratum.starts)[self.first])

    @cached_property
    def within_strata(self) -> tuple[Pairs, Runs]:
        """Each pair in every stratum that has people of both its groups, and which pair each of those comes from."""
        parts = self.groups.by_stratum
        pair, own, _ = ranges(parts.starts[self.first], self.strata_counts)
        theirs, unknown = (parts.find(whose[pair], parts.stratum[own]) for whose in (self.second, self.unknown))
        shared = theirs >= 0
        return Pairs(parts.groups, own, theirs, unknown).take(shared), Runs(pair[shared], (len(self),))


def pairs_of(groups: Groups, starts: Mapping[Attribute, int], *, checked: bool) -> Pairs:
    """Each group against its reference or, if `checked`, the pairs that a check compares.

    Those are each group against the reference and then every other large group. With a named reference, only pairs
    that include it count. Where only the older are protected, no band is compared with an older one.
    `starts` gives the position of each attribute's first group.
    """
    found = [np.zeros((3, 0), dtype=int)]
    for attribute, start in starts.items():
        if attribute.reference is None or len(attribute.groups) < 2:
            continue
        reference = attribute.groups.index(attribute.reference)
        large = [index for index, group in enumerate(attribute.groups) if group.large and index != reference]
        others = np.array([reference, *large] if checked else [reference])
        first, second = np.arange(len(attribute.groups)).repeat(len(others)), np.tile(others, len(attribute.groups))
        unknown = start + len(attribute.counted) - 1 if attribute.unknown else -1
        counts = (first == reference) | (second == reference) | (not attribute.reference_is_named)
        ranks = np.array([group._seniority for group in attribute.groups])
        counts &= (ranks[first] == ranks[second]) | ((ranks[first] > ranks[second]) & (ranks[first] >= 0))
        pairs = np.array([start + first, start + second, np.full(len(first), unknown)])
        found.append(pairs[:, counts & (first != second)] if checked else pairs)
    return Pairs(groups, *np.hstack(found))
