"""Numbering the combinations of some columns' values, in the engine that holds them."""

from collections.abc import Mapping, Sequence
from typing import Any

import narwhals as nw
import numpy as np

from fairaudit.tables.batch import Batch, combinations
from fairaudit.tables.table import DataTable


def is_streamed(table: DataTable) -> bool:
    return bool(table.frame.implementation.is_duckdb() or table.is_distributed)


def numbered(table: DataTable, **columns: Sequence[str]) -> DataTable:
    """With a new column for each keyword: a whole number, not 0, that is equal where the named columns' values are.

    Where the table is streamed it is a hash, for which Narwhals has no expression. The names are the records' keys.
    """
    frame = table.frame
    if frame.implementation.is_duckdb():
        from duckdb import ColumnExpression, FunctionExpression, StarExpression

        hashes = {name: FunctionExpression("hash", *map(ColumnExpression, keys)) for name, keys in columns.items()}
        native = frame.to_native().select(StarExpression(), *(value.alias(name) for name, value in hashes.items()))
        return table.with_frame(nw.from_native(native))
    if table.is_distributed:
        return table.with_frame(nw.from_native(frame.to_native().withColumns(_in_spark(columns))))
    rows = table.collect(frame)
    batch = Batch(rows)
    for name, keys in columns.items():
        codes = combinations(np.column_stack([batch.distinct(key)[1] for key in keys])).astype(np.int64) + 1
        rows = rows.with_columns(nw.new_series(name, codes, backend=rows.implementation))
    return table.with_frame(rows)


def _in_spark(columns: Mapping[str, Sequence[str]]) -> dict[str, Any]:
    from pyspark.sql.functions import isnull, xxhash64

    # Spark's hash passes over a null, and so would not tell which column it was in.
    return {name: xxhash64(*keys, *map(isnull, keys)) for name, keys in columns.items()}
