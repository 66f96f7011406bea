"""JSON Lines."""

import glob

import duckdb

from fairaudit import SourceRequest


def read_json_lines(request: SourceRequest) -> duckdb.DuckDBPyRelation:
    relation = request.workspace.engine.read_json(glob.escape(str(request.path)), sample_size=-1)
    return relation.select(*map(_plain, relation.columns, relation.dtypes))


def _plain(name: str, dtype: object) -> duckdb.Expression:
    """A column with values of several types comes as JSON, in which text keeps its quotes."""
    column = duckdb.SQLExpression('"' + name.replace('"', '""') + '"')
    if str(dtype) != "JSON":
        return column
    return duckdb.FunctionExpression("json_extract_string", column, duckdb.ConstantExpression("$")).alias(name)
