import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from reading import CSV

MODEL = """
import time, duckdb

def asleep(rows):
    print("started", flush=True)
    time.sleep(60)

def in_a_query(rows):
    print("started", flush=True)
    duckdb.sql("SELECT sum(hash(range)) FROM range(100_000_000_000)").fetchall()
"""


@pytest.mark.parametrize(("number", "model"), [(signal.SIGTERM, "in_a_query"), (signal.SIGHUP, "asleep")])
def test_a_stopped_run_leaves_no_copy_of_the_data(tmp_path, number, model):
    Path("temporary").mkdir()
    Path("a.csv").write_text(CSV, "utf-16")
    Path("slow.py").write_text(MODEL)
    flags = ["--data", "a.csv", "--sensitive", "sex", "--positive-is", "favorable", "--model", f"slow:{model}"]
    with subprocess.Popen(
        [sys.executable, "-m", "fairaudit", "run", *flags],
        env=os.environ | {"TMPDIR": str(tmp_path / "temporary")},
        stdout=subprocess.PIPE,
        # The tests themselves may run under nohup.
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        assert process.stdout.readline() == b"started\n"
        assert list(Path("temporary").rglob("*.csv"))
        process.send_signal(number)
        assert process.wait(30) == 128 + number
    assert not list(Path("temporary").iterdir())
