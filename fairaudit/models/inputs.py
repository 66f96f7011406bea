"""Typing the features for whichever model gets them."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import narwhals as nw

from fairaudit.errors import InputError
from fairaudit.tables.features import text_features
from fairaudit.tables.table import PEEK_ROWS, DataTable

if TYPE_CHECKING:
    import pandas as pd

    from fairaudit.models.model import Model


def typed_features(
    table: DataTable, features: Sequence[str], groups: Collection[str], model: Model | None, strip: bool
) -> dict[str, nw.Expr]:
    """Text such as $1,200 becomes numbers, unless the user's own `model` takes the text, which it may have learned."""
    columns, texts = {name: nw.col(name) for name in features}, text_features(table, features, groups, strip)
    if model is None:
        decimals = {name: nw.col(name).cast(nw.Float64) for name in features if table.schema[name] == nw.Decimal}
        return columns | decimals | {text.name: text.as_it_is_meant() for text in texts}
    as_read = columns | {text.name: text.as_pandas_reads_it() for text in texts}
    left = {text: cell for text in texts if (cell := text.number_left_as_text)}
    if not left:
        return as_read
    model, rows = replace(model, features=list(features)), _first_rows(table, as_read)
    for text, cell in left.items():
        # The first rows may all be plain, and many models cast such text themselves.
        rows.loc[rows.index[:1], text.name] = cell
    if _predicts(model, rows):
        return as_read
    as_meant = as_read | {text.name: text.as_it_is_meant() for text in left}
    return as_meant if _predicts(model, _first_rows(table, as_meant)) else as_read


def _first_rows(table: DataTable, columns: Mapping[str, nw.Expr]) -> pd.DataFrame:
    first = table.collect(table.frame.head(PEEK_ROWS))
    return first.select(**columns).to_pandas().dropna(how="all").copy()


def _predicts(model: Model, rows: pd.DataFrame) -> bool:
    try:
        model.output(rows)
    except InputError:
        return False
    return True
