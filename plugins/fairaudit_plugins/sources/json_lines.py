"""JSON Lines, and a JSON list with an object for each row."""

import glob

import duckdb

from fairaudit import InputError, SourceRequest, SourceTable
from fairaudit_plugins.sources.columns import quoted
from fairaudit_plugins.sources.json_document import as_json_lines
from fairaudit_plugins.sources.signatures import refuse_other_formats
from fairaudit_plugins.sources.text import compression, text_file


def read_json(request: SourceRequest) -> SourceTable:
    path, workspace = request.path, request.workspace
    refuse_other_formats(path, "json", "text", is_text=request.config.encoding is not None)
    text = text_file(request)
    if (source := as_json_lines(text, request)) is None:
        source = path if text.is_utf_8 and not text.has_mark else text.plain_copy(workspace.new_path(".json"))
    try:
        relation = workspace.engine.read_json(
            glob.escape(str(source.absolute())),
            compression=compression(source),
            records="true",
            sample_size=-1,
            # DuckDB would take a folder named hired=1 for a column, many or sparse keys for one column of maps,
            # and 01-02-2003 for the first of February.
            hive_partitioning=False,
            map_inference_threshold=-1,
            field_appearance_threshold=0.0,
            date_format="%Y-%m-%d",
            timestamp_format="%Y-%m-%dT%H:%M:%S",
        )
    except duckdb.BinderException:
        raise InputError(
            f"{path.name} does not name its columns. It needs an object for each row, as pandas writes with "
            "to_json(orient='records')."
        ) from None
    return SourceTable(frame=relation.select(*map(_plain, relation.columns, relation.dtypes)), cautions=text.cautions)


def _plain(name: str, dtype: object) -> duckdb.Expression:
    """A column with values of several types comes as JSON, in which text keeps its quotes."""
    column = duckdb.SQLExpression(quoted(name))
    if str(dtype) != "JSON":
        return column
    return duckdb.FunctionExpression("json_extract_string", column, duckdb.ConstantExpression("$")).alias(name)
