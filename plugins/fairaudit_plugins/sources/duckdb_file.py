"""A DuckDB file, which is opened for reading only."""

import duckdb

from fairaudit import InputError, SourceRequest, SourceTable
from fairaudit_plugins.sources.columns import with_names
from fairaudit_plugins.sources.databases import first_line, query_failed, select

CATALOG = """
    SELECT schema_name, table_name, column_name FROM duckdb_columns()
    WHERE database_name = current_database() AND NOT internal ORDER BY ALL
"""


def read_duckdb(request: SourceRequest) -> SourceTable:
    """The rows are copied once, so that every pass sees the same ones and the file's lock is soon given up."""
    name, workspace = request.path.name, request.workspace
    copy = workspace.new_path(".parquet")
    settings = {"autoinstall_known_extensions": "false", "temp_directory": str(workspace.new_path())}
    try:
        database = duckdb.connect(request.path.absolute(), read_only=True, config={**settings})
    except (duckdb.ConnectionException, duckdb.IOException) as error:
        raise InputError(
            f"cannot open {name}: {first_line(error)}. If a program has it open, close it there. In Python, you can "
            "give that connection's table instead: connection.table(NAME)"
        ) from None
    with database:
        database.execute("SET enable_progress_bar = false")
        selection = select(request, name, lambda: database.execute(CATALOG).fetchall())
        try:
            # A read-only database would still run COPY ... TO, and INSTALL.
            kinds = [statement.type for statement in database.extract_statements(selection.sql)]
            if kinds != [duckdb.StatementType.SELECT]:
                raise query_failed(name, selection, "it is another kind of statement, or several")
            relation = database.sql(selection.sql)
            with_names(relation, relation.columns).write_parquet(str(copy))
        except duckdb.InterruptException:
            raise KeyboardInterrupt from None
        except duckdb.Error as error:
            raise query_failed(name, selection, error) from None
    # The newest rows may be in the log alone.
    files = [file for file in (request.path, request.path.with_name(f"{name}.wal")) if file.exists()]
    return SourceTable(frame=workspace.read_parquet([copy]), files=files, cautions=selection.cautions)
