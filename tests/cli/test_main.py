import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import fairaudit
from support import ROOT, applicants, run, run_to_report, selections, strict_json

FLAGS = ["--sensitive", "group", "--decision", "decision", "--count", "n", "--positive-is", "favorable"]


@pytest.mark.parametrize(
    ("selected", "codes"),
    [((490, 1000), [0, 0, 0]), ((42, 100), [0, 0, 1]), ((200, 1000), [0, 1, 1])],
    ids=["pass", "inconclusive", "fail"],
)
def test_the_gate(selected, codes):
    selections(a=selected, b=(500, 1000)).to_csv("data.csv", index=False)
    gates = [[], ["--fail-on", "fail"], ["--fail-on", "inconclusive"]]
    assert [run("run", "--data", "data.csv", *FLAGS, "--format", "json", *gate).exit_code for gate in gates] == codes


def test_a_file_flags_and_keywords_give_the_same_audit_and_flags_override_the_file():
    Path("project").mkdir()
    applicants().to_csv("project/data.csv", index=False)
    Path("project/audit.toml").write_text(
        'data = "data.csv"\nsensitive = ["group", "age:40"]\nscore = "score"\nthreshold = 0.9\n'
        'positive_is = "adverse"\nreference = {group = "a"}\nout = "out"\nformat = ["json"]'
    )
    assert run("run", "project/audit.toml", "--threshold", 0.5).exit_code == 0
    by_flags = run_to_report(
        *["--data", "project/data.csv", "--sensitive", "group", "--sensitive", "age:40", "--score", "score"],
        *["--threshold", 0.5, "--positive-is", "adverse", "--reference", "group=a"],
    )
    by_file = fairaudit.AuditResult.load("project/out/report.json")
    assert by_file.report.measurements == by_flags.report.measurements
    assert fairaudit.audit("project/audit.toml", threshold=0.5).report.measurements == by_file.report.measurements


def test_the_api_writes_nothing():
    fairaudit.audit("german")
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run"], "--data"),
        (["run", "--data", "adlt"], "Did you mean 'adult'"),
        (["run", "--data", "dta.csv"], "Did you mean 'data.csv'"),
        (["run", "data.csv"], "--data data.csv"),
        (["run", "missing.toml"], "cannot read"),
        (["run", "bad.toml"], "Did you mean 'positive_is'"),
        (["run", "--data", "german", "--label", "a", "--label", "b"], "takes one value"),
        (["run", "--data", "german", "--threshold", "half"], "valid number"),
        (["run", "--data", "german", "--format", "docx"], "'html'"),
        (["run", "--data", "german", "--format", "json", "--out", "data.csv"], "--out"),
        (["report", "data.csv"], "as a report"),
    ],
)
def test_bad_input_exits_2_with_a_remedy(arguments, message):
    Path("data.csv").write_text("a,b\n1,2\n")
    Path("bad.toml").write_text('positive-is = "adverse"')
    outcome = run(*arguments)
    assert outcome.exit_code == 2
    assert message in outcome.stderr


def test_report_draws_the_same_page_from_the_json_alone():
    run("run", "--data", "german", "--model", "logistic", "--mitigate", "thresholds", "--format", "json,html")
    assert run("report", "fairaudit-report/report.json", "--out", "again", "--format", "html").exit_code == 0
    assert Path("again/report.html").read_bytes() == Path("fairaudit-report/report.html").read_bytes()


def test_init_writes_a_file_that_runs_once_the_direction_is_chosen():
    applicants().rename(columns={"group": "Gender"}).assign(
        name=lambda frame: "Person " + frame.index.astype(str)
    ).to_csv("my data.csv", index=False)
    assert run("init", "my data.csv").exit_code == 0
    text = Path("audit.toml").read_text(encoding="utf-8")
    assert tomllib.loads(text) == {
        "data": "my data.csv",
        "sensitive": ["Gender", "age:40"],
        "decision": "decision",
        "label": "label",
    }
    assert "Person" not in text
    assert run("init", "my data.csv").exit_code == 2
    assert "--positive-is" in run("run", "audit.toml").stderr
    Path("audit.toml").write_text(text.replace('# positive_is = "favorable"', 'positive_is = "favorable"'))
    run_to_report("audit.toml")
    assert strict_json("fairaudit-report/report.json")["verdict"] == "fail"


def test_help_imports_nothing_slow():
    command = [sys.executable, "-X", "importtime", "-m", "fairaudit", "run", "--help"]
    outcome = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--positive-is favorable|adverse" in outcome.stdout
    assert not {"numpy", "duckdb", "rich"} & set(outcome.stderr.split())


def test_init_proposes_what_a_messy_export_needs_and_its_file_runs_as_it_is():
    assert run("init", ROOT / "examples/hiring/export.csv").exit_code == 0
    text = Path("audit.toml").read_text(encoding="utf-8")
    options = tomllib.loads(text)
    assert (options["profile"], options["id"], options["as_of"].year) == ("us-employment", "Applicant ID", 2026)
    assert (options["recode"]["Gender"], options["exclude"]) == ({"F": "Female", "M": "Male"}, ["Status=Withdrew"])
    assert "Race=Declined" in options["unknown"]
    assert "A00001" not in text
    assert run_to_report("audit.toml").report.findings[0].group == "Black or African American"


def test_init_knows_a_summary_table_of_loans():
    Path("loans.csv").write_text("Race,Loan type,Applications,Denied\nWhite,a,900,90\nNA,a,50,9\nBlack,a,300,75\n")
    assert run("init", "loans.csv").exit_code == 0
    report = run_to_report("audit.toml").report
    assert (report.profile.name, report.subject.positive_is, report.findings[0].value) == ("us-lending", "adverse", 2.5)


@pytest.mark.parametrize("command", ["run", "init"])
def test_an_address_given_by_mistake_is_not_echoed(command):
    outcome = run(command, "mysql://me:hunter2@localhost/people")
    assert (outcome.exit_code, "hunter2" in outcome.output) == (2, False)
