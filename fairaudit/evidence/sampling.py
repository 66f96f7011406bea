"""A sample of a large table, drawn in its engine, in which small groups stay whole."""

from typing import Any

import narwhals as nw
import numpy as np

from fairaudit.tables.draws import with_draws
from fairaudit.tables.table import DataTable


def sample(records: DataTable, most: int, seed: int) -> Any:
    """About `most` rows: the same number from each combination of groups, or all that it has.

    The column 'chance' is each row's chance of being drawn, and 'draw' gives the rows a repeatable order.
    """
    groups = [nw.col(name).cast(nw.String).fill_null("") for name in records.columns if name.startswith("group ")]
    cell = nw.concat_str(*groups, separator="\x1f") if groups else nw.lit("")
    sizes = records.collect(records.frame.with_columns(cell=cell).group_by("cell").agg(rows=nw.len()))
    rows = np.array(sizes["rows"].to_list())
    # The cap at which the combinations, each cut down to it, add up to `most`.
    ordered = np.sort(rows)
    cap = np.max((most - (np.cumsum(ordered) - ordered)) / np.arange(len(rows), 0, -1))
    chances = dict(zip(sizes["cell"].to_list(), np.minimum(cap / rows, 1).tolist(), strict=True))
    drawn = with_draws(records, records.frame, seed)
    chance = cell.replace_strict(chances, default=1.0, return_dtype=nw.Float64)
    return drawn.with_columns(chance=chance).filter(nw.col("draw") < nw.col("chance"))
