import io
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import jsonschema
import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader

import fairaudit
from fairaudit.formats import beside_limit, number
from fairaudit.report.html import render_html
from fairaudit.report.pdf import render_pdf
from support import ROOT, applicants, audit_selections, run, selections, strict_json

HOSTILE = '<script>alert(1)</script><img src="x"> {{ 7*7 }} $1-$2'


def pages(path):
    return [" ".join(page.extract_text().split()) for page in PdfReader(path).pages]


def test_the_adult_report():
    assert run("run", "--data", "adult", "--model", "boosting").exit_code == 0
    text = pages("fairaudit-report/report.pdf")
    assert len(text) <= 15
    for part in [
        "Fail",
        "Female adults",
        "what could not be assessed",
        "not a legal opinion",
        f"Page 1 of {len(text)}",
    ]:
        assert part in text[0]
    assert "Contents" in text[1]
    assert "Approved by" in text[-1]
    assert not re.search(r"\b(fair|compliant)\b", " ".join(text), re.IGNORECASE)
    assert "/StructTreeRoot" in PdfReader("fairaudit-report/report.pdf").root_object
    schema = strict_json(ROOT / "docs/report.schema.json")
    jsonschema.validate(strict_json("fairaudit-report/report.json"), schema)


def test_the_published_schema_is_current():
    from fairaudit.schema import Report

    assert strict_json(ROOT / "docs/report.schema.json") == Report.model_json_schema(), "Run: make schema"


def test_page_one_stays_one_page_with_forty_long_names():
    random = np.random.default_rng(0)
    names = [f"Respondents of the rather long-winded administrative category number {index}" for index in range(40)]
    frame = applicants(40_000).assign(category=lambda each: random.choice([*names, None], len(each)))
    frame["decision"] *= frame.category.isin(names[3:])
    result = fairaudit.audit(
        frame, sensitive=["category", "group"], decision="decision", label="label", positive_is="adverse"
    )
    checked = {check.metric for check in result.report.checks}
    only_checked = [found for found in result.report.measurements if found.metric in checked]
    (path,) = fairaudit.AuditResult(result.report.model_copy(update={"measurements": only_checked})).save(format="pdf")
    text = pages(path)
    assert "not a legal opinion" in text[0]
    assert all(f"number {index}" in " ".join(text) for index in range(40))


def test_users_text_stays_text():
    frame = selections(**{HOSTILE: (10, 100), "b": (60, 100)}).rename(columns={"group": "<b>column</b>"})
    html = render_html(audit_selections(frame, sensitive="<b>column</b>").report)
    assert "<script" not in html
    assert "<img" not in html
    assert "<b>column" not in html
    assert "{{ 7*7 }} $1-$2" in " ".join(pages(io.BytesIO(render_pdf(html))))
    assert not re.search(r"https?://|url\(|@import", html)


def test_rendering_fetches_nothing(tmp_path):
    requests = []

    class Listener(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    (tmp_path / "secret.txt").write_text("secret")
    with HTTPServer(("127.0.0.1", 0), Listener) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        link = f'<link rel="attachment" href="{(tmp_path / "secret.txt").as_uri()}">'
        pdf = render_pdf(f'<title>t</title>{link}<img alt="a" src="http://127.0.0.1:{server.server_port}/a.png">')
        server.shutdown()
    assert requests == []
    assert not PdfReader(io.BytesIO(pdf)).attachments


def test_without_pango_the_rest_is_written_and_an_earlier_pdf_is_set_aside(monkeypatch):
    Path("weasyprint.py").write_text("print('advice')\nraise OSError('cannot load library libpango')")
    monkeypatch.syspath_prepend(".")
    monkeypatch.delitem(sys.modules, "weasyprint", raising=False)
    Path("fairaudit-report").mkdir()
    Path("fairaudit-report/report.pdf").write_text("earlier")
    outcome = run("run", "--data", "german")
    assert outcome.exit_code == 3
    assert "apt install libpango" in outcome.stderr
    assert "advice" not in outcome.output
    assert {path.name for path in Path("fairaudit-report").iterdir()} == {
        "report.html",
        "report.json",
        "report.earlier.pdf",
    }


@pytest.mark.parametrize(("error", "code"), [(OSError(28, "No space left on device"), 2), (KeyboardInterrupt(), 130)])
def test_a_failed_run_leaves_the_earlier_report_whole(monkeypatch, error, code):
    run("run", "--data", "german", "--format", "html,json")
    before = {path: path.read_bytes() for path in Path("fairaudit-report").iterdir()}
    write = Path.write_bytes

    def fail_on_the_second_file(path, content):
        write(path, content)
        if content.startswith(b"{"):
            raise error

    monkeypatch.setattr(Path, "write_bytes", fail_on_the_second_file)
    assert run("run", "--data", "adult", "--format", "html,json").exit_code == code
    assert {path: path.read_bytes() for path in Path("fairaudit-report").iterdir()} == before


@pytest.mark.parametrize(
    "options",
    [
        {"decision": "decision"},
        {"label": "label"},
        {"label": "skill"},
        {"score": "score", "label": "label", "strata": "job"},
        {"score": "score", "label": "skill", "threshold": 0.5},
        {"score": "constant", "label": "label"},
        {"decision": "constant", "label": "constant too"},
    ],
)
@pytest.mark.parametrize("n", [5, 400])
def test_every_kind_of_audit_renders(options, n):
    frame = applicants(n).assign(**{"constant": 1, "constant too": 1})
    result = fairaudit.audit(frame, sensitive=["group", "age:30,50"], positive_is="adverse", **options)
    assert result.report.failures == []
    text = re.sub(r"<style>.*</style>|<[^>]+>", " ", render_html(result.report), flags=re.DOTALL)
    assert not re.search(r"\b(None|nan|inf)\b", text)
    assert result._repr_html_().startswith("<iframe sandbox")


def test_a_report_holds_no_record_and_no_path(tmp_path):
    frame = pd.DataFrame({"name": ["Zebedee", "Quentin"] * 20, "group": list("aabb") * 10, "score": range(40)})
    frame.to_csv(tmp_path / "data.csv", index=False)
    result = fairaudit.audit(tmp_path / "data.csv", sensitive="group", score="score", positive_is="favorable")
    for path in result.save(format="html,json"):
        assert not re.search(f"Zebedee|{re.escape(str(tmp_path))}", path.read_text(encoding="utf-8"))


def test_rounding_never_hides_which_side_a_value_is_on():
    assert [beside_limit(value, "ratio", 0.8) for value in (0.7996, 0.8, 0.63)] == ["0.7996", "0.80", "0.63"]
    assert [number(value, "share") for value in (0.0002, 0.9998, 0.25, 0)] == ["0.02%", "99.98%", "25.0%", "0.0%"]
