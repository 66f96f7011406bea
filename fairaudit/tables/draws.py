"""A seeded random number for each row, made in the engine that holds the rows. Narwhals has no such expression."""

from typing import Any

import narwhals as nw
import numpy as np

from fairaudit.tables.table import DataTable


def with_draws(table: DataTable, frame: Any, seed: int) -> Any:
    """`frame` with a column 'draw', uniform between 0 and 1, and the same on every run."""
    if frame.implementation.is_duckdb():
        return nw.from_native(
            frame.to_native().select(f"*, hash(row_number() OVER () + {int(seed) << 30}) / 2**64 AS draw")
        )
    if table.is_distributed:
        from pyspark.sql.functions import rand

        return nw.from_native(frame.to_native().withColumn("draw", rand(seed)))
    rows = table.collect(frame)
    return rows.with_columns(
        nw.new_series("draw", np.random.default_rng(seed).random(len(rows)), backend=rows.implementation)
    )
