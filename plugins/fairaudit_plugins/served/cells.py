"""Values as JSON holds them, and columns as text."""

from base64 import b64encode
from datetime import date, time
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from fairaudit import InputError

#: From here on, a float cannot tell one whole number from the next.
EXACT_BELOW = 2**53


def plain(value: Any) -> Any:
    """The same in Python's own types, with None for a blank. A float keeps every digit."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [plain(part) for part in value]
    if pd.isna(value):
        return None
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bytes):
        return b64encode(value).decode()
    if isinstance(value, Decimal):
        return float(value)
    return value if isinstance(value, str | int | float) else str(value)


def as_text(column: pd.Series) -> pd.Series:
    """Whole numbers become their digits. How any other value was spelt in training cannot be known."""

    def text(cell: Any) -> str:
        if isinstance(cell, str):
            return cell
        if type(cell) is int or (isinstance(cell, float) and cell.is_integer() and abs(cell) < EXACT_BELOW):
            return str(int(cell))
        raise InputError(f"the model takes '{column.name}' as text, but it holds {cell}. Store that column as text.")

    return column.astype(object).where(column.notna(), np.nan).map(text, na_action="ignore").astype(object)
