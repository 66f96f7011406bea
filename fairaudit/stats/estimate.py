"""A value with its interval, for one group or for many at once."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

ALPHA = 0.05
Array = NDArray[Any]
#: For formulas that work out every case and then choose among them, so that some divide by 0.
quietly = np.errstate(all="ignore")


def plain(value: Any) -> Any:
    """An array as it is, and one number as a float."""
    return value if getattr(value, "ndim", 0) else float(value)


def rounded(value: Any) -> Any:
    """An engine adds floats in no fixed order. Dropping the last bits keeps that out of the measurements."""
    fraction, exponent = np.frexp(value)
    return np.ldexp(np.round(fraction * 2**36) / 2**36, exponent)


class Figures:
    """A dataclass whose fields each hold one figure, or an array with an entry for each of many groups or pairs."""

    __slots__ = ()
    __match_args__: ClassVar[tuple[str, ...]]

    def take(self, which: Array | slice | int) -> Self:
        """Some of the entries. For one position, the fields are plain numbers."""
        fields = []
        for name in self.__match_args__:
            value = getattr(self, name)
            if isinstance(value, np.ndarray):
                value = value.item(which) if isinstance(which, int) else value[which]
            elif isinstance(value, Figures):
                value = value.take(which)
            fields.append(value)
        return type(self)(*fields)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """The parts' entries, end to end. A figure that only some of them have is NaN for the rest."""
        joined: Self = _join(parts, np.cumsum([0, *(part._entries() for part in parts)]).tolist())
        return joined

    def _entries(self) -> int:
        first = getattr(self, self.__match_args__[0])
        return first._entries() if isinstance(first, Figures) else getattr(first, "size", 1)


def _join(values: Sequence[Any], starts: list[int]) -> Any:
    example = next((value for value in values if value is not None), None)
    if example is None or (len(values) == 1 and isinstance(example, np.ndarray) and example.ndim):
        return example
    if isinstance(example, Figures):
        columns = ([value and getattr(value, name) for value in values] for name in example.__match_args__)
        return type(example)(*(_join(column, starts) for column in columns))
    joined = np.empty(starts[-1], object if np.asarray(example).dtype.kind in "OU" else float)
    for value, start, stop in zip(values, starts, starts[1:], strict=False):
        joined[start:stop] = value
    return joined


@dataclass(frozen=True, slots=True)
class Estimate(Figures):
    """A value with its 95% interval. Each attribute may be an array, with an entry for each group.

    Attributes:
        value: NaN where it is undefined.
        low, high: The interval's two ends, or NaN.
        n: The people in the value's denominator.
        count: For a rate, the people in its numerator.
        note: Why it is undefined, or anything else that a reader must know.
    """

    value: Any
    low: Any = math.nan
    high: Any = math.nan
    n: Any = 0
    count: Any = None
    note: Any = None

    @classmethod
    def undefined(cls, note: str, n: float = 0) -> "Estimate":
        """No value, and the reason why."""
        return cls(math.nan, n=n, note=note)

    @property
    def defined(self) -> Any:
        return self.value == self.value

    def where(self, condition: Any, other: "Estimate") -> "Estimate":
        """This estimate, with `other` in its place wherever the condition holds."""
        if not getattr(self.value, "ndim", 0):
            return other if condition else self
        if not condition.any():
            return self
        fields = [np.where(condition, getattr(other, name), getattr(self, name)) for name in self.__match_args__]
        value, low, high, n, count, note = fields
        return Estimate(value, low, high, n, count.astype(float), note.astype(object))

    def spanning(self, other: "Estimate") -> "Estimate":
        """With an interval that also covers another estimate's, where either method might be the right one."""
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        wider = Estimate(self.value, plain(low), plain(high), self.n, self.count, self.note)
        return self.where(self.defined & other.defined, wider)


def largest(estimates: Iterable[Estimate], n: float) -> Estimate:
    """The largest of several values, or the first of a tie. Their lower bounds must hold together (Bonferroni)."""
    defined = [estimate for estimate in estimates if estimate.defined]
    if not defined:
        return Estimate.undefined("No group has enough people.", n)
    top = max(defined, key=lambda estimate: round(estimate.value, 12))
    low, high = max(estimate.low for estimate in defined), max(estimate.high for estimate in defined)
    return Estimate(top.value, low, high, n, note=top.note)
