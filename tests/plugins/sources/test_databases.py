import datetime
import sqlite3
import sys
import traceback
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import duckdb
import pytest
from psycopg import sql

import fairaudit
import writers
from reading import COUNTS, FLAGS, HIRES, audit, cautions, counts, counts_in, features_of, refusal
from support import applicants, run


@pytest.fixture
def postgres():
    with writers.new_postgres_database() as found:
        yield found


@pytest.fixture(params=["sqlite", "duckdb", "postgres"])
def database(request):
    """Takes tables by name, and gives what to audit."""
    if request.param != "postgres":
        return lambda **tables: getattr(writers, f"to_{request.param}")("hr.db", **tables)
    address, connection = request.getfixturevalue("postgres")

    def fill(**tables):
        for name, frame in tables.items():
            writers.to_postgres(connection, name, frame)
        return address

    return fill


def files():
    return {path: path.read_bytes() for path in Path().iterdir()}


def test_the_table_with_the_columns_is_chosen_and_page_1_says_so(database):
    data = database(jobs=HIRES[["sex"]], people=HIRES)
    assert counts(data) == COUNTS
    assert "'people' was read" in cautions(data)


def test_of_several_tables_one_must_be_named(database):
    awkward = 'new "x"; DROP TABLE old --.%s'
    data = database(**{"old": HIRES[:50], awkward: HIRES})
    assert f"could be the data ({awkward}, old)" in refusal(data)
    assert counts(data, table=awkward) == COUNTS
    assert counts(data, table="OLD") == {"F": (10, 40), "M": (10, 10)}
    assert "no table 'olde'. Did you mean 'old'?" in refusal(data, table="olde")
    assert "--table and --query" in refusal(data, table="old", query="SELECT 1")
    assert "--sheet applies to a workbook" in refusal(data, sheet="old")


def test_a_query(database):
    data = database(people=HIRES)
    assert counts(data, query="SELECT sex, 1 - hired AS hired FROM people WHERE sex LIKE '%';\n") == {
        "F": (30, 40),
        "M": (30, 60),
    }
    assert counts(data, query="SELECT *, 1 AS hired FROM people -- all") == COUNTS
    assert "could not read the --query" in refusal(data, query="SELECT * FROM nobody")
    assert "no rows" in refusal(data, query="SELECT * FROM people WHERE hired = 2")


def test_every_pass_sees_the_same_rows(database):
    data = database(people=HIRES)
    result = audit(data, query="SELECT sex, random() * 1.0 AS score FROM people", score="score", budget=37)
    assert sum(selected for selected, _ in counts_in(result).values()) == 37


def test_no_query_changes_anything(database):
    data = database(people=HIRES)
    before = files()
    for query in [
        "DELETE FROM people",
        "DELETE FROM people RETURNING *",
        "WITH gone AS (DELETE FROM people RETURNING *) SELECT * FROM gone",
        "SELECT * FROM people; COMMIT; DELETE FROM people",
        "SELECT * INTO more FROM people",
        "VACUUM INTO 'copy.db'",
        "ATTACH 'other.db' AS other",
        "COPY people TO 'copy.csv'",
        "",
    ]:
        assert "must be one SELECT" in refusal(data, query=query), query
    assert counts(data) == COUNTS
    assert files() == before


def test_a_database_with_no_table(postgres):
    assert "has no table" in refusal(postgres[0])


def test_sqlite_columns_of_mixed_types(monkeypatch):
    monkeypatch.setattr("fairaudit_plugins.sources.sqlite_file.BATCH_CELLS", 10)
    rows = [(1, 1, 1, 1, 2**60 + 1)] * 4 + [("1", "1", 0, 2, 1), (1.0, 0.0, "0.75", "", 2), ("x", "0", 0.25, 0.5, 3)]
    with closing(sqlite3.connect("hr.db")) as database, database:
        database.execute("CREATE TABLE people (sex, hired, score, skill INTEGER, id)")
        database.executemany("INSERT INTO people VALUES (?, ?, ?, ?, ?)", rows)
    assert counts("hr.db") == counts("hr.db", score="score", threshold=0.5) == {"1": (5, 6), "x": (0, 1)}
    given = features_of("hr.db", ["skill", "id"])
    assert given.skill.fillna(-1).tolist() == [1, 1, 1, 1, 2, -1, 0.5]
    assert given.id[0] == 2**60 + 1


def test_a_sqlite_table_imported_as_text_gives_a_model_numbers():
    data = writers.to_sqlite("hr.db", people=HIRES.assign(skill=0.5).astype(str))
    assert features_of(data, ["skill"]).skill.sum() == 50


def test_sqlite_with_a_write_ahead_log():
    with closing(sqlite3.connect("hr.db")) as database:
        database.execute("PRAGMA journal_mode = WAL")
        HIRES.to_sql("people", database)
        assert counts("hr.db") == COUNTS
    before = files()
    assert counts("hr.db") == COUNTS
    assert files() == before


def test_duckdb_schemas_views_and_types():
    writers.to_duckdb("hr.db", people=HIRES[:50])
    with duckdb.connect("hr.db") as database:
        database.from_df(HIRES).create("everyone")
        database.execute("CREATE SCHEMA new")
        view = "SELECT sex::ENUM('F', 'M') AS sex, hired::DECIMAL(9, 4) AS hired FROM main.everyone"
        database.execute(f"CREATE VIEW new.people AS {view}")
        assert "close it there" in refusal("hr.db")
    assert counts("hr.db", table="new.people") == COUNTS
    assert "could be any of main.people, new.people" in refusal("hr.db", table="people")


def test_a_duckdb_file_is_read_with_no_download_of_extensions_and_is_then_free():
    query = "SELECT * FROM people WHERE NOT current_setting('autoinstall_known_extensions')"
    result = audit(writers.to_duckdb("hr.db", people=HIRES), query=query)
    writers.to_duckdb("hr.db", more=HIRES)
    assert counts_in(result) == COUNTS


def test_postgres_types(postgres):
    address, connection = postgres
    writers.to_postgres(connection, "raw", HIRES)
    connection.execute(f"ALTER DATABASE {connection.info.dbname} SET DateStyle = 'SQL, DMY'")
    connection.execute(r"""
        CREATE TYPE sex AS ENUM ('F', 'M');
        CREATE SCHEMA hr;
        CREATE MATERIALIZED VIEW hr.people AS SELECT sex::sex, hired = 1 AS hired, hired::numeric(9, 4) AS paid,
            CASE hired WHEN 1 THEN 0.7::numeric ELSE 'NaN' END AS rate, (hired * 0.7)::real AS score,
            date '2026-02-01' AS day, timestamptz '2026-02-01 12:00+02' AS time, md5(sex)::uuid AS uuid,
            100000000000000000000 + hired AS account, ARRAY[1] AS list, E'a,"b"\r\n\\.\n' AS note
        FROM raw""")
    table = {"table": "hr.people"}
    assert counts(address, **table) == counts(address, decision="paid", **table) == COUNTS
    assert counts(address, score="score", threshold=0.7, **table) == COUNTS
    assert counts(address, score="rate", threshold=0.7, **table) == {"F": (10, 10), "M": (30, 30)}
    assert counts(address, sensitive="account", **table) == {str(10**20): (0, 60), str(10**20 + 1): (40, 40)}
    first = features_of(address, ["paid", "hired", "day", "time", "uuid", "note"], **table).iloc[0].to_dict()
    assert first.pop("time") == datetime.datetime(2026, 2, 1, 10, tzinfo=datetime.UTC)
    assert str(first.pop("day"))[:10] == "2026-02-01"
    assert first == {
        "paid": 1.0,
        "hired": True,
        "uuid": "80061894-3025-315f-869e-4e1f09471012",
        "note": 'a,"b"\r\n\\.\n',
    }


def test_a_function_in_a_postgres_query_cannot_write(postgres):
    address, connection = postgres
    writers.to_postgres(connection, "people", HIRES)
    connection.execute("CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM people; SELECT 1'")
    assert "read-only transaction" in refusal(address, query="SELECT *, wipe() FROM people")
    assert counts(address.replace("postgresql://", "postgresql+psycopg2://")) == COUNTS


def test_the_postgres_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    monkeypatch.delitem(sys.modules, "fairaudit_plugins.sources.postgres", raising=False)
    assert "pip install '.[postgres]'" in refusal("postgresql:///hr")


def everything_shown(caplog, address, *more):
    """The exit code, and all that the command, its files, the log and Python's result or traceback hold."""
    caplog.set_level("DEBUG")
    outcome = run("run", "--data", address, *FLAGS, "--format", "html,json,csv,junit", *more)
    shown = [outcome.output, *(path.read_text("latin-1") for path in Path().rglob("*") if path.is_file())]
    try:
        shown.append(repr(audit(address)))
    except fairaudit.InputError as error:
        shown += traceback.format_exception(error)
    return outcome.exit_code, "".join([*shown, caplog.text])


@pytest.mark.parametrize("is_right", [True, False])
@pytest.mark.parametrize("place", ["user", "query", "environment"])
def test_a_password_is_shown_nowhere(postgres, caplog, monkeypatch, place, is_right):
    _, connection = postgres
    user, password = connection.info.dbname, "hunter@/ :?&%zebra"
    writers.to_postgres(connection, "people", applicants(200).rename(columns={"group": "sex", "decision": "hired"}))
    connection.execute(f"CREATE ROLE {user} LOGIN PASSWORD {sql.quote(password)} IN ROLE pg_read_all_data")
    given = password if is_right else f"{password}x"
    rest = f"/{user}?host={quote(connection.info.host)}&port={connection.info.port}"
    if place == "environment":
        monkeypatch.setenv("PGPASSWORD", given)
    address = {
        "user": f"postgresql://{user}:{quote(given, safe='')}@{rest}",
        "query": f"postgresql://{user}@{rest}&password={quote(given, safe='')}",
        "environment": f"postgresql://{user}@{rest}",
    }[place]
    for more, code in [(["--label", "label", "--mitigate", "reweighing"], 0), (["--query", "SELECT x"], 2)]:
        exit_code, shown = everything_shown(caplog, address, *more)
        assert exit_code == (code if is_right else 2), shown
        assert ("hunter" in shown, "zebra" in shown) == (False, False)
    assert is_right or "password authentication failed" in shown


@pytest.mark.parametrize(
    "address",
    [
        *(
            f"postgresql://me:hunter{sign}zebra@/hr?host=FOLDER"
            for sign in ("", "@", "/", "?", "#", " ", "%", "%ff", ":", "/?user=", "@x/", "x" * 300)
        ),
        *(f"postgresql:///hr?host=FOLDER&password=hunter{sign}zebra" for sign in ("", "@", "&", "=", "%")),
        "postgresql://?password=hunter@zebra&host=FOLDER",
        "postgresql:/me:hunterzebra@/hr",
        "me:hunter://zebra@/hr",
        "jdbc:postgresql:///hr?password=hunterzebra",
        "host=FOLDER password=hunterzebra",
    ],
)
def test_a_password_in_a_faulty_address_is_shown_nowhere(caplog, monkeypatch, tmp_path, address):
    import psycopg

    connect = psycopg.connect

    def only_to_the_empty_folder(**settings):
        assert settings["host"] == str(tmp_path)
        return connect(**settings)

    monkeypatch.setattr(psycopg, "connect", only_to_the_empty_folder)
    exit_code, shown = everything_shown(caplog, address.replace("FOLDER", str(tmp_path)))
    assert (exit_code, "hunter" in shown, "zebra" in shown, "AssertionError" in shown) == (2, False, False, False)
