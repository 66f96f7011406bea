"""Columns' names: counting the wanted ones, choosing a table by them, and writing them in SQL."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import duckdb

from fairaudit import spelling


def count_wanted(names: Iterable[object], wanted: Collection[str]) -> int:
    return len(set(map(spelling.key, names)) & set(map(spelling.key, wanted)) - {""})


def best_fitting(tables: Mapping[str, Iterable[object]], wanted: Collection[str]) -> list[str]:
    """Of tables with these columns, those that have most of the wanted ones."""
    counts = {table: count_wanted(columns, wanted) for table, columns in tables.items()}
    most = max(counts.values(), default=0)
    return [table for table, count in counts.items() if count == most]


def quoted(*parts: str) -> str:
    """A name as an SQL identifier, whatever it contains."""
    return ".".join('"' + part.replace('"', '""') + '"' for part in parts)


def with_names(relation: duckdb.DuckDBPyRelation, names: Sequence[str]) -> duckdb.DuckDBPyRelation:
    """Repeated names are numbered as in a CSV file, 'sex (2)', of which the report takes note. DuckDB has 'sex_1'."""
    if len(set(map(str.casefold, names))) == len(names):
        return relation
    numbered = enumerate(spelling.column_names(names), start=1)
    return relation.select(", ".join(f"#{position} AS {quoted(name)}" for position, name in numbered))
