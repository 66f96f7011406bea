"""What Narwhals has no expression for, or only a slow one, in each engine's own terms."""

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

    Where the table is streamed it is a hash. The names are the records' keys.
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


def with_row_numbers(table: DataTable, name: str) -> DataTable:
    """With a column that rises in the rows' order."""
    frame = table.frame
    if frame.implementation.is_duckdb():
        from duckdb import SQLExpression, StarExpression

        number = SQLExpression("row_number() OVER ()").alias(name)
        return table.with_frame(nw.from_native(frame.to_native().select(StarExpression(), number)))
    if table.is_distributed:
        from pyspark.sql.functions import monotonically_increasing_id

        return table.with_frame(nw.from_native(frame.to_native().withColumn(name, monotonically_increasing_id())))
    rows = table.collect(frame).with_row_index(name)
    return table.with_frame(rows.with_columns(nw.col(name).cast(nw.Int64)))


def looked_up(table: DataTable, column: str, numbers: Mapping[str, float]) -> DataTable:
    """With each text of a column replaced by its number, or by null. There may be tens of thousands of them."""
    frame = table.frame
    if not numbers:
        return table.with_frame(frame.with_columns(nw.lit(None, nw.Float64).alias(column)))
    if not frame.implementation.is_duckdb():
        found = nw.col(column).replace_strict(numbers, default=None, return_dtype=nw.Float64)
        return table.with_frame(frame.with_columns(found))
    # DuckDB searches a map from end to end for each row, and a join may reorder the rows. An enum is a hash table.
    texts = ", ".join("'" + text.replace("'", "''") + "'" for text in numbers)
    figures = ", ".join(repr(float(number)) for number in numbers.values())
    return _replaced(
        table, column, f"('[{figures}]'::DOUBLE[])[enum_code(TRY_CAST({_quoted(column)} AS ENUM ({texts})))::INT + 1]"
    )


def trimmed(table: DataTable, column: str) -> DataTable:
    """Without the spaces around a column's text."""
    if not table.frame.implementation.is_duckdb():
        return table.with_frame(table.frame.with_columns(nw.col(column).str.strip_chars(" \u00a0")))
    # Narwhals always names the characters to strip, which takes DuckDB longer than reading the file does.
    return _replaced(table, column, f"trim({_quoted(column)})")


def _replaced(table: DataTable, column: str, sql: str) -> DataTable:
    return table.with_frame(nw.from_native(table.frame.to_native().select(f"* REPLACE ({sql} AS {_quoted(column)})")))


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
