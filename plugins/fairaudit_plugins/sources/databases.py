"""What the databases share: deciding, from --table or --query or neither, what to read."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from fairaudit import InputError, SourceRequest, spelling
from fairaudit.errors import did_you_mean, listing
from fairaudit_plugins.sources.columns import best_fitting, quoted

#: The schema, the table and the column, for every column of every table and view.
Catalog = Iterable[tuple[str, str, str]]


class Selection(NamedTuple):
    sql: str
    #: None for the user's own query.
    table: str | None
    cautions: list[str]


def select(request: SourceRequest, database: str, catalog: Callable[[], Catalog]) -> Selection:
    if request.config.query is not None:
        return Selection(request.config.query.strip().rstrip("; \t\r\n"), None, [])
    columns: dict[tuple[str, str], list[str]] = {}
    for schema, table, column in catalog():
        columns.setdefault((schema, table), []).append(column)
    if not columns:
        raise InputError(f"{database} has no table that can be read. Check that it is the right database.")
    names = [table for _, table in columns]
    # A table goes by its own name, unless another schema has one of that name too.
    places = {table if names.count(table) == 1 else f"{schema}.{table}": (schema, table) for schema, table in columns}
    cautions = []
    if request.config.table is not None:
        name = _named(request.config.table, places, database)
    else:
        name, *others = best_fitting({name: columns[place] for name, place in places.items()}, request.wanted)
        if others:
            raise InputError(
                f"{database} has several tables that could be the data ({listing([name, *others], most=20)}). "
                f"Choose one, for example: --table '{name}'"
            )
        if len(places) > 1:
            cautions = [f"Of the tables in {database}, '{name}' was read, since it has the columns. --table names one."]
    return Selection(f"SELECT * FROM {quoted(*places[name])}", name, cautions)


def _named(given: str, places: dict[str, tuple[str, str]], database: str) -> str:
    spellings = {".".join(place): name for name, place in places.items()} | {name: name for name in places}
    if given in spellings:
        return spellings[given]
    alike = {name for written, name in spellings.items() if spelling.key(written) == spelling.key(given)}
    alike |= {name for name, (_, table) in places.items() if spelling.key(table) == spelling.key(given)}
    if len(alike) > 1:
        raise InputError(f"--table '{given}' could be any of {listing(sorted(alike))} in {database}. Give one of them.")
    if not alike:
        raise InputError(f"{database} has no table '{given}'. {did_you_mean(given, places)}")
    return alike.pop()


def query_failed(database: str, selection: Selection, cause: object) -> InputError:
    what = f"the table '{selection.table}'" if selection.table else "the --query"
    remedy = "Check it in the database." if selection.table else "It must be one SELECT, which changes nothing."
    return InputError(f"{database} could not read {what}: {first_line(cause)}. {remedy}")


def first_line(cause: object) -> str:
    return str(cause).strip().partition("\n")[0].rstrip(".")
