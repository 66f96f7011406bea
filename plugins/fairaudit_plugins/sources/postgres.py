"""A PostgreSQL table or query, streamed once into the workspace in a transaction that cannot write."""

import glob
import os
import re
from pathlib import Path
from typing import Any

import duckdb
import psycopg
from psycopg.conninfo import conninfo_to_dict

from fairaudit import InputError, SourceRequest, SourceTable, spelling
from fairaudit_plugins.sources.columns import quoted
from fairaudit_plugins.sources.databases import first_line, query_failed, select

DATABASE = "the database"
CONNECT_SECONDS = 20
#: DuckDB's type for each of PostgreSQL's. Any other, such as an enum or a uuid, is read as its text.
TYPES = {
    "bool": "BOOLEAN",
    **dict.fromkeys(["int2", "int4", "int8"], "BIGINT"),
    **dict.fromkeys(["float4", "float8"], "DOUBLE"),
    "date": "DATE",
    "timestamp": "TIMESTAMP",
    "timestamptz": "TIMESTAMPTZ",
    "numeric": "NUMERIC",
}
#: Whatever the server's defaults: ISO dates, floats with all their digits, and a scan that starts at the first row.
SETTINGS = "SET LOCAL DateStyle = ISO; SET LOCAL extra_float_digits = 3; SET LOCAL synchronize_seqscans = off"
#: information_schema leaves out materialized views, and lists each partition as a table.
CATALOG = """
    SELECT nspname, relname, attname
    FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND attnum > 0 AND NOT attisdropped AND (%s OR NOT relispartition)
        AND nspname !~ '^pg_' AND nspname <> 'information_schema'
    ORDER BY nspname, relname, attnum
"""


def read_postgres(request: SourceRequest) -> SourceTable:
    copy, is_named = request.workspace.new_path(".csv"), request.config.table is not None
    connection = _connect(request.data)
    try:
        connection.read_only = True
        connection.execute(SETTINGS)
        selection = select(request, DATABASE, lambda: connection.execute(CATALOG, [is_named]).fetchall())
        try:
            kinds = _describe(connection, selection.sql)
            longest = _download(connection, selection.sql, copy)
        except psycopg.Error as error:
            raise query_failed(DATABASE, selection, error) from None
    finally:
        # Nothing is committed.
        connection.close()
    return SourceTable(
        frame=_typed(request, copy, kinds, longest),
        name=f"the table {selection.table}" if selection.table else "the query's result",
        cautions=selection.cautions,
    )


def _connect(address: str) -> psycopg.Connection[Any]:
    settings = _settings(address)
    settings.setdefault("connect_timeout", os.environ.get("PGCONNECT_TIMEOUT", CONNECT_SECONDS))
    settings["client_encoding"] = "utf8"
    try:
        return psycopg.connect(**settings)
    except psycopg.Error as error:
        cause = first_line(error)
    for secret in filter(None, [settings.get("password"), settings.get("sslpassword"), os.environ.get("PGPASSWORD")]):
        cause = cause.replace(secret, "***")
    raise InputError(f"cannot connect to PostgreSQL: {cause}. Check the address, the user and the password.")


def _settings(address: str) -> dict[str, Any]:
    """libpq quotes an address that it cannot parse, and takes the rest of a password after @ or / for a host."""
    # SQLAlchemy's addresses name a driver, as in postgresql+psycopg2://
    rest = address.partition("://")[2]
    user = found[0] if (found := re.match(r"[^@/]*@", rest)) else ""
    if "@" not in rest.removeprefix(user).partition("?")[0] and not re.search(r"[?&]\w*password=", user):
        try:
            settings = conninfo_to_dict(f"postgresql://{rest}")
        except (psycopg.Error, ValueError):
            pass
        else:
            if re.fullmatch(r"[\d,]*", str(settings.get("port", ""))):
                return dict(settings)
    raise InputError(
        "the PostgreSQL address is malformed. It is not shown, since it may hold a password. Write it as "
        "postgresql://USER@HOST:PORT/DATABASE, and put the password in PGPASSWORD or ~/.pgpass. In an address, a "
        "password's signs must be percent-encoded, such as %40 for @."
    )


def _describe(connection: psycopg.Connection[Any], sql: str) -> dict[str, str]:
    """Each column's type. The server takes only one plain query for a cursor, so this also refuses anything else."""
    with connection.cursor("fairaudit") as cursor:
        columns = cursor.execute(sql.encode()).description or []
    types = [connection.adapters.types.get(column.type_code) for column in columns]
    # An array's type is found under the name of its elements'.
    kinds = [
        TYPES.get(found.name, "VARCHAR") if found and found.oid == column.type_code else "VARCHAR"
        for column, found in zip(columns, types, strict=True)
    ]
    return dict(zip(spelling.column_names(column.name for column in columns), kinds, strict=True))


def _download(connection: psycopg.Connection[Any], sql: str, copy: Path) -> int:
    """Returns the size of the longest row. The server sends one at a time."""
    longest, statement = 0, f"COPY (\n{sql}\n) TO STDOUT (FORMAT csv, FORCE_QUOTE *)"
    with copy.open("wb") as file, connection.cursor().copy(statement.encode()) as rows:
        for row in rows:
            longest = max(longest, file.write(row))
    return longest


def _typed(request: SourceRequest, copy: Path, kinds: dict[str, str], longest: int) -> duckdb.DuckDBPyRelation:
    relation = request.workspace.engine.read_csv(
        glob.escape(str(copy)),
        auto_detect=False,
        header=False,
        sep=",",
        lineterminator=duckdb.CSVLineTerminator.LINE_FEED,
        quotechar='"',
        escapechar='"',
        buffer_size=max(4 << 20, 2 * longest),
        hive_partitioning=False,
        columns={name: "VARCHAR" if kind == "NUMERIC" else kind for name, kind in kinds.items()},
    )
    # A float holds 15 digits, so two long account numbers could become one. Such a column stays text.
    numeric = [quoted(name) for name, kind in kinds.items() if kind == "NUMERIC"]
    tests = ", ".join(rf"bool_or(regexp_matches({column}, '^-?\d{{16}}'))" for column in numeric)
    are_long = relation.aggregate(tests).fetchall()[0] if numeric else ()
    casts = [f"{column}::DOUBLE AS {column}" for column, is_long in zip(numeric, are_long, strict=True) if not is_long]
    return relation.select(f"* REPLACE ({', '.join(casts)})") if casts else relation
