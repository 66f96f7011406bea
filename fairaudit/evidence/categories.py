"""From a column's raw values to named groups."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fairaudit import spelling
from fairaudit.stats.estimate import Array

UNKNOWN = "(unknown)"


@dataclass(frozen=True)
class Categories:
    """`names` in order, and the position of each spelling key among them. Any other value is unknown: -1."""

    names: list[str]
    positions: dict[str, int]
    merged: dict[str, list[str]] = field(default_factory=dict)
    unknown: frozenset[str] = frozenset()

    @classmethod
    def of(cls, values: Sequence[Any], people: Array, unknown: Sequence[str] = ()) -> "Categories":
        """Each group goes by its commonest spelling."""
        totals: defaultdict[Any, float] = defaultdict(float)
        for value, count in zip(values, people.tolist(), strict=True):
            totals[value] += count
        spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for value, total in totals.items():
            shown = value if isinstance(value, str) else spelling.tidy(value)
            spellings[spelling.key(value)][shown] += round(total)
        not_known = frozenset(map(spelling.key, ["", UNKNOWN, *unknown])).intersection(spellings)
        keys = sorted(spellings.keys() - not_known, key=lambda key: (spelling.natural_order(key), key))
        names = [spelling.tidy(max(sorted(spellings[key]), key=spellings[key].__getitem__)) for key in keys]
        merged = {
            name: sorted(spellings[key]) for name, key in zip(names, keys, strict=True) if len(spellings[key]) > 1
        }
        return cls(names, {key: position for position, key in enumerate(keys)}, merged, not_known)

    @classmethod
    def of_bands(cls, names: list[str]) -> "Categories":
        return cls(names, {str(position): position for position in range(len(names))})

    def code(self, value: object) -> int:
        return self.positions.get(spelling.key(value), -1)


def encode(values: Sequence[Any], code: Any) -> Array:
    """`code` of each value, worked out once for each distinct value."""
    known = {value: code(value) for value in set(values)}
    return np.fromiter(map(known.__getitem__, values), dtype=np.int32, count=len(values))
