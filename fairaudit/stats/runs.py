"""Many runs of entries in one array, such as the strata of each of many pairs, with no loop over the runs."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fairaudit.stats.estimate import Array

#: Work on about this many entries at a time keeps memory bounded.
BATCH_ENTRIES = 1 << 20


class Runs(NamedTuple):
    """Says which pair of groups each stratum's entry belongs to, where many pairs are compared at once.

    Attributes:
        owner: For each entry, the position of its pair.
        shape: That of a result: (pairs,), or () for a single pair.
    """

    owner: Array
    shape: tuple[int, ...]

    @classmethod
    def single(cls, entries: int) -> "Runs":
        return cls(np.zeros(entries, dtype=int), ())

    def take(self, which: Array) -> "Runs":
        return Runs(self.owner[which], self.shape)

    def sum(self, values: Array | None = None) -> Any:
        """Each pair's sum of the values or, with None, its number of entries."""
        return np.bincount(self.owner, values, self.shape[0] if self.shape else 1).reshape(self.shape).astype(float)

    def spread(self, values: Array) -> Any:
        """For each entry, its pair's value."""
        return np.atleast_1d(values)[self.owner]


def ranges(first: Array, sizes: Array) -> tuple[Array, Array, Array]:
    """Ranges of whole numbers, end to end: the range that each entry is in, its number, and where each range starts."""
    starts = np.cumsum(sizes) - sizes
    owner = np.repeat(np.arange(len(sizes)), sizes)
    return owner, np.arange(len(owner)) + (first - starts)[owner], starts


def in_batches(sizes: Array) -> Iterator[slice]:
    """Consecutive runs, as many at a time as fit in a batch."""
    start, ends = 0, np.cumsum(sizes)
    while start < len(sizes):
        stop = max(int(np.searchsorted(ends, ends[start] + BATCH_ENTRIES)), start + 1)
        yield slice(start, stop)
        start = stop
