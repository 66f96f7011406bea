"""What a subgroup may be described by. Nothing here looks at decisions or labels."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from fairaudit import Evidence
from fairaudit.stats import Array

if TYPE_CHECKING:
    from fairaudit import Feature

#: In each half, a subgroup has this many people, and so do those it is compared with.
LEAST_PEOPLE = 30
#: Text with more values than this may be names or IDs, even where one of them has many rows.
MOST_VALUES = 100
#: Numbers with this few values may be codes, so each value is a condition too.
FEW_NUMBERS = 20
CUTS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


@dataclass(frozen=True, eq=False)
class Condition:
    """The rows whose code is at least `start` and below `stop`."""

    text: str
    codes: Array
    start: int
    stop: int
    is_group: bool = False

    def met(self, which: Array) -> Array:
        codes = self.codes[which]
        met: Array = (codes >= self.start) & (codes < self.stop)
        return met


def conditions(evidence: Evidence) -> Iterator[Condition]:
    rows = evidence.halves.rows
    for attribute, names, codes in zip(evidence.singles, evidence.group_names, rows.groups.T, strict=True):
        for code in _common(codes, rows.count):
            if code >= 0:
                yield Condition(f"{attribute.name} = {names[code]}", codes, code, code + 1, is_group=True)
    for name, feature in evidence.halves.features.items():
        if name != evidence.roles.id:
            yield from _of_feature(name, feature, rows.count)


def _common(codes: Array, count: Array) -> list[int]:
    return [int(code) - 1 for code in np.flatnonzero(np.bincount(codes + 1, count) >= 2 * LEAST_PEOPLE)]


def _of_feature(name: str, feature: Feature, count: Array) -> Iterator[Condition]:
    codes, values = feature.codes, feature.values
    for code in _common(codes, count):
        if code < 0:
            yield Condition(f"{name} is missing", codes, -1, 0)
        elif len(values) <= (FEW_NUMBERS if feature.is_numeric else MOST_VALUES):
            value = _written(values[code]) if feature.is_numeric else values[code]
            yield Condition(f"{name} = {value}", codes, code, code + 1)
    if feature.is_numeric and len(values) > 2:
        for code, (under, over, cut) in _cuts(values, np.bincount(codes + 1, count)[1:]).items():
            yield Condition(f"{name} {under} {_written(cut)}", codes, 0, code)
            yield Condition(f"{name} {over} {_written(cut)}", codes, code, len(values))


def _cuts(values: Array, people: Array) -> dict[int, tuple[str, str, float]]:
    """Near each decile, a value that many share or a round number, so that a cut is not one person's figure.

    Each comes with the signs for its two sides, under the first code above it.
    """
    running = np.cumsum(people) / people.sum()
    cuts = {}
    for share in CUTS:
        low, middle, high = np.searchsorted(running, [share - 0.02, share, share + 0.02]).tolist()
        if people[middle] >= LEAST_PEOPLE:
            cuts[middle + 1] = "≤", ">", values[middle]
            if low == high:
                cuts.setdefault(middle, ("<", "≥", values[middle]))
        elif (high := min(max(high, low + 1), len(values) - 1)) > low:
            rounded = (float(f"{values[low] / 2 + values[high] / 2:.{digits}g}") for digits in range(1, 18))
            cut = next((point for point in rounded if values[low] < _held(point) <= values[high]), values[high])
            cuts.setdefault(int(np.searchsorted(values, _held(cut))), ("<", "≥", cut))
    return {code: cut for code, cut in cuts.items() if 0 < code < len(values)}


def _written(value: float) -> str:
    return str(int(value)) if value.is_integer() else np.format_float_positional(np.float32(value))


def _held(value: float) -> float:
    """A feature holds fractions in single precision, in which 0.7 is a little under 0.7."""
    return value if value.is_integer() else float(np.float32(value))
