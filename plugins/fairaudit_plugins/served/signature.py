"""Giving columns the types of a model's signature. MLflow itself refuses even whole numbers for a double."""

from typing import Any

import numpy as np
import pandas as pd

from fairaudit import InputError, spelling
from fairaudit_plugins.served.cells import EXACT_BELOW, as_text


def column_types(inputs: Any, features: list[str]) -> list[np.dtype[Any] | None]:
    """A type for each feature. It is None where there is no signature, or where a cell is a list or a record."""
    if inputs is None:
        return [None] * len(features)
    kinds = inputs.input_types()
    if inputs.is_tensor_spec() and not inputs.has_input_names():
        shape = inputs.inputs[0].shape
        # MLflow takes a tensor's values as a column each, or as lists in one column.
        kinds *= shape[1] if len(shape) == 2 and len(features) > 1 and shape[1] > 0 else 1
    if len(kinds) != len(features):
        raise InputError(
            f"the model takes {len(kinds)} features but does not name them. Give each with --features, in the order "
            "in which it was trained."
        )
    return [
        kind.to_numpy() if hasattr(kind, "to_numpy") else kind if inputs.is_tensor_spec() else None for kind in kinds
    ]


def typed(column: pd.Series, kind: np.dtype[Any] | None) -> pd.Series:
    """No value changes, except by rounding to a narrower float."""
    filled = column.dropna()
    if kind is None or (len(filled) and not pd.api.types.is_scalar(filled.iloc[0])):
        return column
    if kind.kind == "U":
        return as_text(column)
    if kind.kind not in _CASTS:
        return column
    wanted, cast = _CASTS[kind.kind]
    try:
        # Blanks make whole numbers floats, and truth values objects, as they were in training.
        return cast(filled, kind).reindex(column.index)
    except (ValueError, TypeError, OverflowError) as error:
        cause = str(error).splitlines()[0]
    raise InputError(f"the model takes '{column.name}' as {wanted} ({cause}). Correct the column.")


def _floats(cells: pd.Series, kind: np.dtype[Any]) -> pd.Series:
    if cells.dtype.kind in "mM":
        raise TypeError("it holds dates or times")
    return cells.astype(float).astype(kind)


def _integers(cells: pd.Series, kind: np.dtype[Any]) -> pd.Series:
    if cells.dtype.kind not in "iu":
        cells = _floats(cells, np.dtype(float))
        _refuse(cells[(cells % 1 != 0) | (cells.abs() >= EXACT_BELOW)])
    _refuse(cells[~cells.between(np.iinfo(kind).min, np.iinfo(kind).max)])
    return cells.astype(kind)


def _truths(cells: pd.Series, kind: np.dtype[Any]) -> pd.Series:
    truths = cells.astype(object).map(spelling.truth)
    _refuse(cells[truths.isna()])
    return truths.astype(kind)


def _dates(cells: pd.Series, kind: np.dtype[Any]) -> pd.Series:
    """Only ISO dates are read, since 01/02/2026 could be either of two days."""
    dates = pd.to_datetime(cells.astype(str), format="ISO8601", errors="coerce")
    _refuse(cells[dates.isna()])
    return dates.astype(kind)


def _refuse(strays: pd.Series) -> None:
    if len(strays):
        raise ValueError(f"it holds {strays.iloc[0]}")


_CASTS = {
    "f": ("numbers", _floats),
    "i": ("whole numbers that fit its signature's type", _integers),
    "u": ("whole numbers that fit its signature's type", _integers),
    "b": ("true or false", _truths),
    "M": ("dates such as 2026-01-31, with no time zone", _dates),
}
