"""A value with its interval."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import NDArray

ALPHA = 0.05
Array = NDArray[Any]


@dataclass(frozen=True, slots=True)
class Estimate:
    """`value` is NaN where it is undefined, and `note` then says why.

    `n` is the people in its denominator and, for a rate, `count` is those in its numerator.
    """

    value: float
    low: float = math.nan
    high: float = math.nan
    n: float = 0
    count: float | None = None
    note: str | None = None

    @classmethod
    def undefined(cls, note: str, n: float = 0) -> "Estimate":
        return cls(math.nan, n=n, note=note)

    @property
    def defined(self) -> bool:
        return not math.isnan(self.value)

    def spanning(self, rival: "Estimate") -> "Estimate":
        """With an interval that also covers a rival estimate's, where either method might be the right one."""
        if not self.defined or not rival.defined:
            return self
        return replace(self, low=min(self.low, rival.low), high=max(self.high, rival.high))


def largest(estimates: Iterable[Estimate], n: float) -> Estimate:
    """The largest of several values. Make their lower bounds hold together (Bonferroni) before calling."""
    defined = [each for each in estimates if each.defined]
    if not defined:
        return Estimate.undefined("No group has enough people.", n)
    top = max(defined, key=lambda each: each.value)
    low, high = max(each.low for each in defined), max(each.high for each in defined)
    return Estimate(top.value, low, high, n, note=top.note)
