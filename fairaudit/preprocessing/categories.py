"""A column's cells in the types of the categories that a model learned."""

from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np
import pandas as pd

from fairaudit import spelling
from fairaudit.errors import InputError
from fairaudit.preprocessing.inputs import is_numeric


def as_learned(column: pd.Series, categories: Sequence[Any]) -> pd.Series:
    """The column with 10 as "10", "true" as True and so on, where that is how the model's `categories` have them.

    A reader guesses a column's type from the rows that it happens to see. Text is never changed into other text.
    """
    known = [value for value in categories if not pd.isna(value)]
    blanks = list({value is None: value for value in categories if pd.isna(value)}.values())
    if "" in known and not blanks and column.hasnans:
        column = column.astype(object).where(column.notna(), "")
    texts = sum(isinstance(value, str) for value in known)
    # pandas holds True and False as objects if the column has a blank, and encoders expect the same again.
    holds_objects = bool(blanks) and any(isinstance(value, bool) for value in known)
    if not known or (is_numeric(column) and not texts and not holds_objects):
        return column
    if isinstance(column.dtype, pd.StringDtype) and texts == len(known) and not blanks:
        return column
    codes, distinct = pd.factorize(column)
    cells = distinct.tolist()
    learned = _matches(cells, known, blanks, str(column.name))
    has_other_blank = len(blanks) == 1 and (blanks[0] is None or column.dtype == object) and (codes < 0).any()
    if learned == cells and not has_other_blank and (column.dtype == object or not holds_objects):
        return column
    values = np.array([*learned, blanks[0] if blanks else np.nan], dtype=object)[codes]
    result = pd.Series(values, column.index, object, column.name)
    return result if texts or holds_objects else result.infer_objects()


def _matches(cells: list[Any], known: list[Any], blanks: list[Any], name: str) -> list[Any]:
    exact, by_meaning = set(known), defaultdict(list)
    if exact.issuperset(cells):
        return cells
    for value in known:
        by_meaning[_meaning(value)].append(value)
    is_all_text = all(isinstance(value, str) for value in known)

    def match(cell: Any) -> Any:
        is_text = isinstance(cell, str)
        if cell in exact:
            return cell
        if blanks and cell in spelling.BLANK_TO_PANDAS:
            return blanks[0]
        alike = [value for value in by_meaning.get(_meaning(cell), ()) if isinstance(value, str) != is_text]
        if len(alike) > 1:
            choices = " or ".join(map(repr, alike))
            raise InputError(f"in column '{name}', {cell} could be the model's {choices}. Read the column as text.")
        return alike[0] if alike else spelling.tidy(cell) if is_all_text and not is_text else cell

    return list(map(match, cells))


def _meaning(value: Any) -> Decimal | str:
    text = str(value).strip().casefold()
    try:
        number = Decimal(text)
    except InvalidOperation:
        return text
    return number if number.is_finite() else text
