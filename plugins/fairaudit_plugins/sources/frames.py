"""Data frames that a Python program hands over."""

from typing import Any

import narwhals as nw

from fairaudit import SourceRequest, SourceTable, spelling
from fairaudit_plugins.sources.columns import count_wanted, quoted


def is_frame(data: Any) -> bool:
    is_pandas = nw.dependencies.is_pandas_dataframe(data)
    return is_pandas or isinstance(nw.from_native(data, pass_through=True), nw.DataFrame | nw.LazyFrame)


def read_frame(request: SourceRequest) -> SourceTable:
    frame = request.data
    if nw.dependencies.is_pandas_dataframe(frame):
        frame = _with_named_index(frame, request)
    elif nw.dependencies.is_duckdb_relation(frame):
        frame = _without_statistics(frame)
    return SourceTable(frame=frame, name="the data frame")


def _with_named_index(frame: Any, request: SourceRequest) -> Any:
    """A level of the index becomes a column if an option names it. Any other would become a model's feature."""
    config, columns = request.config, [str(column) for column in frame.columns]
    named = [*request.wanted, *config.features]
    levels = [
        position
        for position, name in enumerate(frame.index.names)
        if count_wanted([name], named) and spelling.find(str(name), columns) is None
    ]
    return frame.reset_index(levels) if levels else frame


def _without_statistics(relation: Any) -> Any:
    """DuckDB concludes from a Parquet file's statistics that it has no NaN, and then counts NaN as a high score.

    How the relation reads its files is out of reach. A float that has been text is the same number, of which the
    planner knows nothing.
    """
    kinds = {name: str(kind) for name, kind in zip(relation.columns, relation.dtypes, strict=True)}
    floats = {quoted(name): kind for name, kind in kinds.items() if kind in ("FLOAT", "DOUBLE")}
    if not floats:
        return relation
    casts = ", ".join(f"{column}::VARCHAR::{kind} AS {column}" for column, kind in floats.items())
    return relation.select(f"* REPLACE ({casts})")
