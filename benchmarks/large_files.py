"""Whole processes on large files, against a bare DuckDB query and fairpipe.

It writes about 1.5 GB to a temporary folder. Install the peer first: pip install fairpipe==0.12.0
"""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import show

BIN = Path(sys.executable).parent
PEOPLE = """
    SELECT i AS id, ['White', 'White', 'White', 'Black', 'Hispanic', 'Asian', 'Other'][1 + (hash(i) % 7)::INT] AS race,
        ['Female', 'Male'][1 + (hash(i, 1) % 2)::INT] AS sex, (hash(i, 2) % 2)::INT AS label,
        (hash(i, 3) % 10 < 2 + 6 * label)::INT AS decision {more}
    FROM range({rows}) AS t(i)
"""
REPEATS = """
    SELECT 'P' || person AS id, ['White', 'White', 'Black', 'Hispanic', 'Asian'][1 + (hash(person) % 5)::INT] AS race,
        ['Female', 'Male'][1 + (hash(person, 1) % 2)::INT] AS sex, (hash(i, 2) % 2)::INT AS label,
        (hash(i, 3) % 10 < 2 + 6 * label)::INT AS decision
    FROM (SELECT i, hash(i, 5) % 7000000 AS person FROM range(10000000) AS t(i))
"""
SCORE = ", 0.3 * label + 0.7 * hash(i, 4) / 2**64 AS score"
ROLES = [
    "--sensitive",
    "race",
    "--sensitive",
    "sex",
    "--label",
    "label",
    "--positive-is",
    "favorable",
    "--format",
    "json",
]


def process(*command: object, repeats: int = 3) -> tuple[float, float]:
    """The median seconds, and the peak memory in MB."""
    times, peak = [], 0.0
    for _ in range(repeats):
        start = time.perf_counter()
        child = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        assert status == 0, command
        times.append(time.perf_counter() - start)
        peak = max(peak, usage.ru_maxrss / 1000)
    return statistics.median(times), peak


def duckdb(query: str, repeats: int = 1) -> tuple[float, float]:
    return process(sys.executable, "-c", f"import duckdb; duckdb.execute({query!r}).fetchall()", repeats=repeats)


def audit(file: str, *options: object, repeats: int = 3) -> tuple[float, float]:
    return process(BIN / "fairaudit", "run", "--data", file, *ROLES, *options, repeats=repeats)


def judge(job: str, measured: tuple[float, float], seconds: float | None, megabytes: int) -> None:
    fast = "" if seconds is None else f" (at most {seconds:.2f} s {'met' if measured[0] <= seconds else 'MISSED'})"
    small = f"{megabytes:,} MB {'met' if measured[1] <= megabytes else 'MISSED'}"
    print(f"{job}: {measured[0]:.2f} s{fast}, {measured[1]:,.0f} MB (at most {small})", flush=True)


with TemporaryDirectory() as folder:
    os.chdir(folder)
    for name, rows, more in [("1m.csv", 10**6, ""), ("10m.csv", 10**7, ""), ("100m.parquet", 10**8, SCORE)]:
        duckdb(f"COPY ({PEOPLE.format(rows=rows, more=more)}) TO '{name}'")
    bare, _ = duckdb("SELECT race, sex, label, decision, count(*) FROM '10m.csv' GROUP BY ALL", repeats=5)
    print(f"A bare GROUP BY of 10 million rows: {bare:.2f} s")
    judge("10 million decisions in CSV", audit("10m.csv", "--decision", "decision", repeats=5), 1.5 * bare + 1, 600)
    for where, in_sql in [("race != Other", "race != 'Other'"), ("id >= 1000000", "id >= 1000000")]:
        recoded = "SELECT race, if(sex = 'Female', 'F', sex), label, decision, count(*) FROM '10m.csv'"
        bare, _ = duckdb(f"{recoded} WHERE {in_sql} GROUP BY ALL", repeats=5)
        print(f"The same with a recode, where {where}: {bare:.2f} s")
        steps = ["--decision", "decision", "--recode", "sex:Female=F", "--where", where]
        judge("10 million decisions, recoded and filtered", audit("10m.csv", *steps, repeats=5), 1.5 * bare + 1, 600)
    duckdb(f"COPY ({REPEATS}) TO 'repeats.csv'")
    bare, _ = duckdb("SELECT count(*), max(n) FROM (SELECT count(*) AS n FROM 'repeats.csv' GROUP BY id)", repeats=5)
    print(f"A bare GROUP BY of 10 million rows' ids: {bare:.2f} s")
    clustered = audit("repeats.csv", "--decision", "decision", "--id", "id", repeats=5)
    judge("10 million decisions about 5.3 million people", clustered, 2 * bare + 1, 2000)
    judge(
        "100 million scores in Parquet",
        audit("100m.parquet", "--score", "score", "--threshold", 0.5, repeats=1),
        None,
        1000,
    )
    judge("The same at their exact median", audit("100m.parquet", "--score", "score", repeats=1), None, 1000)
    Path("rule.py").write_text("def decide(rows):\n    return rows.decision\n")
    for name in ("1m.csv", "10m.csv"):
        judge(
            f"{name} scored by a model",
            audit(name, "--model", "rule:decide", "--features", "decision", repeats=1),
            None,
            1000,
        )
    columns = ["--y-true", "label", "--y-pred", "decision", "--sensitive", "race", "sex"]
    theirs, memory = process(BIN / "fairpipe", "validate", "--csv", "1m.csv", *columns, "--with-ci", repeats=1)
    show("A million rows", audit("1m.csv", "--decision", "decision")[0], f"fairpipe ({memory:,.0f} MB)", theirs, 20)
