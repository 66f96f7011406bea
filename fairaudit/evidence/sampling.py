"""A sample of a large table, drawn in its engine, in which small groups stay whole."""

from typing import Any

import narwhals as nw
import numpy as np

from fairaudit.records.records import Records
from fairaudit.tables.table import DataTable


def sample(records: Records, most: int, seed: int) -> Any:
    """About `most` rows: the same number from each combination of groups, or all that it has.

    The column 'inclusion' is each row's chance of being drawn, and 'draw' gives the rows a repeatable order.
    """
    table, groups = records.table, [nw.col(key).cast(nw.String).fill_null("") for key in records.keys("group")]
    cell = nw.concat_str(*groups, separator="\x1f") if groups else nw.lit("")
    sizes = table.collect(table.frame.with_columns(cell=cell).group_by("cell").agg(rows=nw.len()))
    rows = np.array(sizes["rows"].to_list())
    # The cap at which the combinations, each cut down to it, add up to `most`.
    ordered = np.sort(rows)
    cap = np.max((most - (np.cumsum(ordered) - ordered)) / np.arange(len(rows), 0, -1))
    by_cell = dict(zip(sizes["cell"].to_list(), np.minimum(cap / rows, 1).tolist(), strict=True))
    inclusion = cell.replace_strict(by_cell, default=1.0, return_dtype=nw.Float64)
    return _with_draws(table, seed).with_columns(inclusion=inclusion).filter(nw.col("draw") < nw.col("inclusion"))


def _with_draws(table: DataTable, seed: int) -> Any:
    """The frame with a column 'draw', uniform between 0 and 1, and seeded. Narwhals has no such expression."""
    frame = table.frame
    if frame.implementation.is_duckdb():
        draw = f"hash(row_number() OVER () + {int(seed) << 30}) / 2**64"
        return nw.from_native(frame.to_native().select(f"*, {draw} AS draw"))
    if table.is_distributed:
        from pyspark.sql.functions import rand

        return nw.from_native(frame.to_native().withColumn("draw", rand(seed)))
    rows, random = table.collect(frame), np.random.default_rng(seed)
    return rows.with_columns(nw.new_series("draw", random.random(len(rows)), backend=rows.implementation))
