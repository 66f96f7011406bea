"""A number for each row that depends only on what the row holds."""

import numpy as np
import pandas as pd

from fairaudit import spelling
from fairaudit.stats.estimate import Array


def row_hashes(frame: pd.DataFrame) -> Array:
    """A number for each row that depends on its values alone, and not on how a reader typed or spelt them."""
    hashes = np.zeros(len(frame), dtype=np.uint64)
    for position in range(frame.shape[1]):
        column = frame.iloc[:, position]
        if pd.api.types.is_numeric_dtype(column.dtype):
            cells = _number_hashes(column.to_numpy(dtype=float, na_value=np.nan))
        else:
            codes, distinct = pd.factorize(column)
            keys = np.array([*map(spelling.key, distinct.tolist()), ""], dtype=object)
            digits = pd.Series(keys).replace({"true": "1", "false": "0"})
            numbers = pd.to_numeric(digits, errors="coerce").to_numpy(float)
            is_text = np.isnan(numbers) & ~np.isin(keys, [*spelling.NO_VALUE, "none"])
            cells = np.where(is_text, pd.util.hash_array(keys, categorize=False), _number_hashes(numbers))[codes]
        hashes = pd.util.hash_array(hashes * np.uint64(31) + cells)
    return hashes


def row_draws(frame: pd.DataFrame, seed: int | None) -> Array:
    """A uniform draw between 0 and 1 for each row, from its values and the seed and never from its position."""
    hashes = pd.util.hash_array(row_hashes(frame) + np.uint64(seed or 0))
    return np.asarray(((hashes >> np.uint64(12)) + 0.5) / 2**52)


def _number_hashes(values: Array) -> Array:
    # Parsers disagree about a decimal's last bit.
    rounded, is_decimal = values + 0.0, values != np.floor(values)
    fraction, exponent = np.frexp(values[is_decimal])
    rounded[is_decimal] = np.ldexp(np.round(fraction, 10), exponent)
    return np.where(np.isnan(values), np.uint64(0), pd.util.hash_array(rounded))
