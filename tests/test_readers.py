"""An installed package adds a file format and a kind of model, with no change to the core."""

import hashlib
import importlib
import json
from pathlib import Path

import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import fairaudit
from support import ROOT, applicants, measured, run, run_to_report

ROLES = ["--sensitive", "group", "--label", "label", "--positive-is", "favorable"]
RECORDED = [*ROLES, "--decision", "decision"]
PEOPLE = applicants(500)
ESTIMATOR = LogisticRegression().fit(PEOPLE[["skill", "age"]], PEOPLE["label"])


@pytest.fixture(autouse=True)
def package(install):
    install("fairaudit_ledger", (ROOT / "tests/packages/fairaudit_ledger.py").read_text())
    PEOPLE.to_csv("people.csv", index=False)
    Path("people.ledger").write_text("\n".join(f"{name}:{json.dumps(PEOPLE[name].tolist())}" for name in PEOPLE))
    points = dict(zip(ESTIMATOR.feature_names_in_, ESTIMATOR.coef_[0], strict=True))
    Path("model.card").write_text(json.dumps({"points": points, "start": ESTIMATOR.intercept_[0]}))
    return importlib.import_module("fairaudit_ledger")


def sha256(name):
    return hashlib.sha256(Path(name).read_bytes()).hexdigest()


def refusal(*arguments):
    outcome = run("run", *arguments)
    assert outcome.exit_code == 2, outcome.output
    return " ".join(outcome.stderr.split())


@pytest.mark.parametrize("name", ["people.ledger", "PEOPLE.LEDGER"])
def test_its_format_gives_the_measurements_of_the_csv_and_is_hashed(name):
    Path("people.ledger").rename(name)
    report = run_to_report("--data", name, *RECORDED).report
    assert report.measurements == run_to_report("--data", "people.csv", *RECORDED).report.measurements
    assert (report.subject.data.name, report.subject.data.sha256) == (name, sha256(name))


def test_its_model_gives_the_measurements_of_the_estimator_and_is_hashed():
    result = run_to_report("--data", "people.ledger", "--model", "model.card", *ROLES)
    expected = fairaudit.audit(PEOPLE, model=ESTIMATOR, sensitive="group", label="label", positive_is="favorable")
    pd.testing.assert_frame_equal(result.measurements, expected.measurements)
    model = result.report.subject.model
    assert (model.kind, model.features, model.sha256) == ("Scorecard", ["skill", "age"], sha256("model.card"))


def test_a_mitigated_model_that_holds_its_model_loads_again_only_with_the_package():
    before = run_to_report("--data", "people.ledger", "--model", "model.card", "--mitigate", "thresholds", *ROLES)
    Path("fairaudit-report/models/thresholds.skops").rename("saved.skops")
    after = run_to_report("--data", "people.ledger", "--model", "saved.skops", *ROLES)
    gaps = [measured(result, "demographic_parity_difference").value for result in (before, after)]
    assert gaps[0] > 0.25 > 0.1 > gaps[1]
    assert (
        measured(after, "selection_rate", attribute=None).count
        == fairaudit.load_model("saved.skops").predict(PEOPLE).sum()
    )
    message = refusal("--data", "people.csv", "--model", "saved.skops", "--disable", "fairaudit_ledger", *ROLES)
    assert "--trust fairaudit_ledger.Scorecard" in message


def test_a_sheet_is_refused_for_a_format_that_has_none():
    message = refusal("--data", "people.ledger", "--sheet", "2026", *RECORDED)
    assert "--sheet applies to a workbook, and people.ledger is not one" in message


def test_the_list_of_plugins_has_what_it_offers():
    listed = " ".join(run("plugins").stdout.split()).partition("fairaudit_ledger (fairaudit_ledger 1.2) ")[2]
    offers = "source ledger: A line for each column. source vault: A table in the vault."
    assert listed.startswith(f"{offers} loader scorecard: Points for each feature.")


@pytest.mark.parametrize("token", ["s3cret", "s3cret" * 60], ids=["short", "long"])
def test_an_address_is_read_and_kept_out_of_the_report(package, token):
    package.VAULT["people"] = PEOPLE
    report = run_to_report("--data", f"vault://me:{token}@hr/people", *RECORDED).report
    assert (report.subject.data.name, report.subject.data.hashed) == ("the vault data", "tally")
    assert "s3cret" not in Path("fairaudit-report/report.json").read_text(encoding="utf-8")
    assert report.measurements == run_to_report("--data", "people.csv", *RECORDED).report.measurements


def test_an_address_may_be_in_the_file_of_options(package):
    package.VAULT["people"] = PEOPLE
    Path("audit.toml").write_text('data = "vault://hr/people"')
    assert run_to_report("audit.toml", *RECORDED).report.people.audited == len(PEOPLE)


def test_an_address_that_no_source_takes_is_refused_without_its_password():
    message = refusal("--data", "vault://me:s3cret@hr/people", "--disable", "vault", *RECORDED)
    assert ("no source reads vault:// addresses" in message, "s3cret" in message) == (True, False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--data", "vault://me:s3cret@hr/absent", *RECORDED], "cannot read the vault data: KeyError: 'absent'"),
        (["--data", "torn.ledger", *RECORDED], "cannot read torn.ledger: JSONDecodeError"),
        (["--data", "people.csv", "--model", "torn.card", *ROLES], "cannot load the model torn.card (JSONDecodeError"),
    ],
)
def test_a_source_or_a_loader_that_raises_is_bad_input_with_the_cause(arguments, message):
    for name in ("torn.ledger", "torn.card"):
        Path(name).write_text("group:[")
    assert message in refusal(*arguments)
    assert not Path("fairaudit-report").exists()
