"""Collected rows as NumPy arrays, whichever engine they came from."""

from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np

from fairaudit.stats.estimate import Array

#: Below this, plain Python reads a column sooner than pandas can be imported, which PyArrow's to_numpy does.
FEW_ROWS = 5_000


class Batch:
    """Each column is read from the frame when it is first needed."""

    def __init__(self, frame: nw.DataFrame[Any]) -> None:
        self._frame, self._keys, self._rows = frame, set(frame.columns), len(frame)
        self._distinct: dict[str, tuple[list[Any], Array]] = {}
        self._numbers: dict[str, Array] = {}

    def __len__(self) -> int:
        return self._rows

    def __contains__(self, key: str) -> bool:
        return key in self._keys

    def numbers(self, key: str, default: float = np.nan) -> Array:
        """NaN for an empty cell, and `default` throughout where there is no such column."""
        if key in self._numbers or key not in self:
            return self._numbers.get(key, np.full(len(self), default, dtype=float))
        if key in self._distinct:
            return np.asarray(np.array(self._distinct[key][0], dtype=float)[self._distinct[key][1]])
        column = self._frame.get_column(key)
        is_few = len(self) < FEW_ROWS and column.implementation.is_pyarrow()
        return np.asarray(column.to_list() if is_few else column.to_numpy(), dtype=float)

    def flags(self, key: str, default: bool = False) -> Array:
        return np.asarray(self.numbers(key, default) == 1)

    def distinct(self, key: str) -> tuple[list[Any], Array]:
        """A column's distinct values, and each row's position among them."""
        if key not in self._distinct:
            frame, seen = self._frame, dict[Any, int]()
            if frame.implementation.is_pandas() or len(self) >= FEW_ROWS:
                column = frame.to_native()[key] if frame.implementation.is_pandas() else frame[key].to_pandas()
                positions, values = column.factorize()
                self._distinct[key] = [*values.tolist(), *([None] if (positions < 0).any() else [])], positions
            else:
                positions = np.array([seen.setdefault(value, len(seen)) for value in frame[key].to_list()], dtype=int)
                self._distinct[key] = list(seen), positions
        return self._distinct[key]

    def grouped(self, keys: Sequence[str], sums: Sequence[str]) -> "Batch":
        """A row for each combination of the keys' values, with the sums, and with its number of 'records'."""
        _, first, cell = np.unique(combinations(np.array([self.distinct(key)[1] for key in keys]).T), True, True)
        cells = Batch(self._frame)
        cells._keys, cells._rows = {*keys, *sums, "records"}, len(first)
        cells._distinct = {key: (self.distinct(key)[0], self.distinct(key)[1][first]) for key in keys}
        cells._numbers = {name: np.bincount(cell, np.where(np.isnan(x := self.numbers(name)), 0, x)) for name in sums}
        cells._numbers["records"] = np.bincount(cell).astype(float)
        return cells


def combinations(codes: Array) -> Array:
    """A number for each row of codes of -1 or more, which is equal for equal rows and sorts as they do."""
    combined, most = np.zeros(len(codes), dtype=np.int64), 1
    for column, width in zip(codes.T, (codes.max(axis=0, initial=0) + 2).tolist(), strict=True):
        if most > 2**31:
            combined, most = np.unique(combined, return_inverse=True)[1], len(codes)
        combined, most = combined * width + column + 1, most * width
    # NumPy sorts small integers in linear time.
    return combined.astype(np.int16) if most < 2**15 else combined
