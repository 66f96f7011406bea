"""Against small servers on this machine, each of which misbehaves in one way."""

import json
import pickle
import signal
import subprocess
import sys
import time
from contextlib import suppress
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Barrier, Event, Thread

import numpy as np
import pandas as pd
import pytest

from fairaudit import InputError
from fairaudit_plugins.served import access, client
from support import applicants, run

ROWS = pd.DataFrame({"x": np.arange(12) / 7})
TOKEN = "s3cr3t/Zq81-kk47"


def echo(call):
    return 200, {"predictions": [row[0] for row in call.rows]}


@pytest.fixture
def serve(monkeypatch):
    """Each reply is used once and the last for good. One gives a status, a body and any headers, or None to hang up."""
    monkeypatch.setattr(client, "FIRST_WAIT", 0.001)
    servers = []

    def serve(*replies):
        calls = []

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                calls.append(self)
                reply = replies[min(len(calls), len(replies)) - 1]
                self.sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["dataframe_split"]
                self.rows = self.sent["data"]
                if answer := reply(self) if callable(reply) else reply:
                    status, body, headers = (*answer, {})[:3]
                    body = body if isinstance(body, bytes) else json.dumps(body).encode()
                    with suppress(OSError):
                        self.send_response(status)
                        for name, value in ({"Content-Length": len(body)} | headers).items():
                            self.send_header(name, value)
                        self.end_headers()
                        self.wfile.write(body)

            do_GET = do_POST

            def log_message(self, *_):
                pass

        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        return f"http://127.0.0.1:{server.server_port}", calls

    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def silent():
    over = Event()
    yield lambda call: over.wait() and None
    over.set()


def test_only_the_features_are_sent_with_nulls_and_every_digit(serve, load):
    url, calls = serve(echo)
    rows = pd.DataFrame({"id": [2**60 + 1, 2], "x": [0.1 + 0.2, np.nan], "job": [None, "é"], "zip": [10001, np.nan]})
    load(url, ["x", "id", "job", "zip"], text="zip").predict(rows.assign(private="no"))
    data = [[0.30000000000000004, 2**60 + 1, None, "10001"], [None, 2, "é", None]]
    assert [(call.path, call.sent) for call in calls] == [
        ("/invocations", {"columns": ["x", "id", "job", "zip"], "data": data})
    ]


def test_nothing_is_sent_without_features_or_with_an_infinity(serve, load):
    url, calls = serve(echo)
    with pytest.raises(InputError, match="--features"):
        load(url)
    with pytest.raises(InputError, match="'x' has an infinite"):
        load(url, ["x"]).predict(pd.DataFrame({"x": [1, np.inf]}))
    assert not calls


def test_order_is_kept_and_concurrency_is_reached_but_not_passed(serve, load):
    together, last_answered, active, peaks, shown = Barrier(3, timeout=20), Event(), [], [], []

    def reply(call):
        active.append(call)
        peaks.append(len(active))
        if call.rows[0][0] < 3 / 7:
            together.wait()
            time.sleep(0.1)
        if call.rows == [[0]]:
            last_answered.wait(20)
        if call.rows == [[11 / 7]]:
            last_answered.set()
        active.remove(call)
        return echo(call)

    model = load(serve(reply)[0], ["x"], batch_size=1, concurrency=3, progress=lambda *step: shown.append(step[1:]))
    assert model.predict(ROWS).tolist() == ROWS["x"].tolist()
    assert (max(peaks), model.requests, shown) == (3, 12, [(done, 12) for done in range(13)])


@pytest.mark.parametrize(
    "trouble",
    [None, (500, b""), (503, b"", {"Retry-After": "soon"}), (429, {}), (200, b"{", {"Content-Length": 99})],
)
def test_passing_trouble_is_retried_and_lasting_trouble_is_not_for_ever(serve, load, trouble):
    model = load(serve(trouble, trouble, echo)[0], ["x"], retries=2)
    assert (model.predict(ROWS).tolist(), model.requests) == (ROWS["x"].tolist(), 3)
    url, calls = serve(trouble)
    with pytest.raises(InputError, match="tried 3 times"):
        load(url, ["x"], retries=2).predict(ROWS)
    assert len(calls) == 3


def test_waits_double_and_honour_retry_after_up_to_a_cap(serve, load, monkeypatch):
    waits = []
    monkeypatch.setattr(client, "FIRST_WAIT", 1)
    monkeypatch.setattr(client, "Event", type("Recording", (Event,), {"wait": lambda _, wait: waits.append(wait)}))
    asked = ["30", formatdate(time.time() + 100, usegmt=True), "99999"]
    url, _ = serve((502, b""), (502, b""), *[(429, b"", {"Retry-After": wait}) for wait in asked], echo)
    load(url, ["x"]).predict(ROWS)
    first, second, seconds, date, capped = waits
    assert 1 <= first < 2 <= second < 3 and seconds == 30 and 40 < date <= 100 and capped == 120


def test_a_silent_server_times_out(serve, load, silent):
    with pytest.raises(InputError, match=r"tried 2 times, gave no answer in 0\.05 s"):
        load(serve(silent)[0], ["x"], timeout=0.05, retries=1).predict(ROWS)


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((200, {"predictions": [1] * 5}), "5 predictions for 6 rows"),
        ((200, {"predictions": [1] * 7}), "7 predictions for 6 rows"),
        ((200, {"predictions": {"a": [1] * 6, "b": [1]}}), "1 predictions for 6 rows"),
        ((200, {"predictions": "111111"}), "not a list"),
        ((200, {"outputs": []}), "no 'predictions'"),
        ((200, b"<html>Sign in</html>"), "not answer in JSON"),
        ((400, {"message": "no such column"}), r"400 \(no such column\)"),
        ((401, b""), "FAIRAUDIT_MODEL_TOKEN"),
    ],
)
def test_a_wrong_reply_stops_the_requests(serve, load, reply, message):
    url, calls = serve(reply)
    with pytest.raises(InputError, match=message):
        load(url, ["x"], batch_size=6, concurrency=1).predict(ROWS)
    assert len(calls) == 1


@pytest.mark.parametrize(
    ("predictions", "choices", "output"),
    [
        ([[0.8, 0.2], None], "0, 1", 1),
        ([{"label": "no", "score": 0.2}, {"label": "yes", "score": None}], "label, score", "score"),
        ({"label": [0, 1], "p": [[0.8, 0.2], [None, None]]}, "label, p.0, p.1", "p.1"),
    ],
)
def test_one_of_several_outputs_must_be_named(serve, load, predictions, choices, output):
    url, _ = serve((200, {"predictions": predictions}))
    np.testing.assert_array_equal(load(url, ["x"], output=output).predict(ROWS[:2]), [0.2, np.nan])
    with pytest.raises(InputError, match=f"each row: {choices}. Name"):
        load(url, ["x"]).predict(ROWS[:2])
    with pytest.raises(InputError, match="no output 'other'"):
        load(url, ["x"], output="other").predict(ROWS[:2])


def test_an_output_that_some_rows_lack_is_refused(serve, load):
    with pytest.raises(InputError, match="no 'yes' for 1 of 2 rows"):
        load(serve((200, {"predictions": [{"yes": 0.9}, {"no": 0.8}]}))[0], ["x"], output="yes").predict(ROWS[:2])


@pytest.mark.parametrize("status", [302, 307])
def test_redirects_and_proxies_get_nothing(serve, load, monkeypatch, status):
    elsewhere, strays = serve(echo)
    monkeypatch.setenv("http_proxy", elsewhere)
    monkeypatch.setenv("no_proxy", "")
    url, calls = serve((status, b"", {"Location": elsewhere}))
    with pytest.raises(InputError, match="Redirects are not followed"):
        load(url, ["x"]).predict(ROWS)
    assert (len(calls), strays) == (1, [])


def test_the_token_is_sent_and_is_in_nothing_that_is_kept(serve, load, monkeypatch):
    monkeypatch.setenv("FAIRAUDIT_MODEL_TOKEN", TOKEN + "\n")
    url, calls = serve(echo)
    applicants(300).to_csv("people.csv", index=False)
    roles = ["--sensitive", "group", "--features", "score", "--threshold", 0.5, "--positive-is", "favorable"]
    outcome = run("run", "--data", "people.csv", "--model", url, *roles, "--format", "json,html")
    assert outcome.exit_code == 0, outcome.output
    assert {call.headers["Authorization"] for call in calls} == {f"Bearer {TOKEN}"}
    model = load(url, ["x"])
    model.predict(ROWS)
    kept = [outcome.output, repr(model), *(file.read_text("utf-8") for file in Path("fairaudit-report").glob("*.*"))]
    assert len(kept) > 3 and "s3cr3t" not in "".join(kept)
    with pytest.raises(TypeError, match="cannot be saved"):
        pickle.dumps(model)


@pytest.mark.parametrize(
    "reply",
    [
        (401, {"message": f"{TOKEN[:8]}... is wrong"}),
        (500, TOKEN.replace("/", "%2F").encode()),
        (200, TOKEN.encode()),
        (200, {TOKEN: 1}),
        (200, {"predictions": [TOKEN] * 12}),
        lambda call: call.wfile.write(f"{TOKEN}\r\n".encode()) and None,
    ],
)
def test_an_echoed_token_is_not_shown(serve, load, monkeypatch, caplog, reply):
    monkeypatch.setenv("FAIRAUDIT_MODEL_TOKEN", TOKEN)
    caplog.set_level("DEBUG")
    with pytest.raises(InputError, match="repeats") as caught:
        load(serve(reply)[0], ["x"], retries=1).predict(ROWS)
    assert "s3cr3t" not in str(caught.value) + caplog.text and caught.value.__context__ is None


@pytest.mark.parametrize("form", ["me:s3cr3t@{}", "me:s3cr3t/x@{}", "{}/score?key=s3cr3t", "{}#s3cr3t", "{}s3cr3t"])
def test_an_address_that_may_hold_a_secret_is_refused_unseen(serve, load, form):
    url, _ = serve(echo)
    with pytest.raises(InputError, match="address") as caught:
        load("http://" + form.format(url.removeprefix("http://")), ["x"])
    assert "s3cr3t" not in str(caught.value)


def test_a_token_needs_https_or_loopback(monkeypatch):
    """The header is only made. Nothing is called."""
    monkeypatch.setenv("FAIRAUDIT_MODEL_TOKEN", TOKEN)
    for url in ["https://model.invalid", "http://localhost", "http://[::1]"]:
        assert access.authorization(access.checked_address(url))
    with pytest.raises(InputError, match="unencrypted"):
        access.authorization(access.checked_address("http://localhost.invalid"))


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a POSIX signal")
def test_ctrl_c_does_not_wait_for_the_server(serve, silent):
    asked = Event()
    url, _ = serve(lambda call: asked.set() or silent(call))
    applicants(50).to_csv("people.csv", index=False)
    start = "import signal, fairaudit.cli.main as cli; signal.signal(2, signal.default_int_handler); cli.main()"
    options = f"--model {url} --features score --sensitive group --positive-is favorable --set served.timeout=999"
    command = [sys.executable, "-c", start, "run", "--data", "people.csv", *options.split()]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert asked.wait(120)
            process.send_signal(signal.SIGINT)
            assert "Traceback" not in process.communicate(timeout=60)[1]
        finally:
            process.kill()
