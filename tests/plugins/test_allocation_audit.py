import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fairaudit
from support import ROOT, applicants, measured, run

PEOPLE = applicants()
ROLES = {"sensitive": "group", "label": "label", "score": "score", "positive_is": "favorable"}


def audit(people=PEOPLE, **options):
    return fairaudit.audit(people, **ROLES | {"budget": 400} | options)


def table(result, title):
    (found,) = [shown for shown in result.report.tables if shown.title.startswith(title)]
    return pd.DataFrame(found.rows, columns=[column.title for column in found.columns]).set_index("Group")


def by_queue(people, budget):
    """Each group's places and unmet need, when whoever ranks within the budget with all their ties is served."""
    given = people.score.rank(ascending=False, method="max") <= budget
    return given.groupby(people.group).sum(), (~given & (people.label == 1)).groupby(people.group).sum()


def test_need_and_allocation_are_counted_in_people():
    result, (given, unmet) = audit(), by_queue(PEOPLE, 400)
    need, found = PEOPLE.groupby("group").label.sum(), table(result, "Need and allocation")
    assert found["In need"].tolist() == need.tolist()
    assert found["Given a place"].tolist() == given.tolist()
    assert found["Unmet need"].tolist() == unmet.tolist()
    assert found["Coverage"].tolist() == pytest.approx((1 - unmet / need).tolist())
    assert measured(result, "coverage", "b").value == pytest.approx(1 - unmet.b / need.b)
    assert measured(result, "allocation_efficiency", "a").value == pytest.approx((need.a - unmet.a) / given.a)
    assert measured(result, "equality_of_opportunity").value == pytest.approx(1 - np.ptp(unmet / need))
    parity = measured(result, "allocation_parity")
    assert (
        parity.low < parity.value == pytest.approx(1 - np.ptp(given / PEOPLE.group.value_counts()))
        and parity.value < parity.high
    )


@pytest.mark.parametrize("variant", ["plain", "low", "counted", "adverse"])
def test_other_budgets_give_what_their_own_queues_would(variant):
    people = PEOPLE.assign(score=PEOPLE.score.round(2))
    result = {
        "plain": lambda: audit(people),
        "low": lambda: audit(people.assign(score=-people.score), score_direction="low"),
        "counted": lambda: audit(people.value_counts(["group", "label", "score"]).reset_index(), count="count"),
        "adverse": lambda: audit(people, positive_is="adverse"),
    }[variant]()
    found, need = table(result, "As the budget grows"), people.groupby("group").label.sum()
    for budget in 200, 400, 800:
        given, unmet = by_queue(people, budget)
        assert found[f"Places at {budget}"].tolist() == given.tolist()
        assert found[f"Unmet need at {budget}"].tolist() == unmet.tolist()
    (chart,) = [chart for chart in result.report.charts if chart.metric == "allocation_accounts"]
    for series in chart.series:
        expected = [1 - by_queue(people, point.x)[1][series.name] / need[series.name] for point in series.points]
        assert [point.y for point in series.points] == pytest.approx(expected)


def test_with_sampled_rows_the_audited_budget_stays_exact(monkeypatch):
    monkeypatch.setattr("fairaudit.evidence.rows.MAX_ROWS", 1000)
    result = audit()
    found = table(result, "As the budget grows")
    assert found["Places at 400"].tolist() == by_queue(PEOPLE, 400)[0].tolist()
    assert found["Places at 800"].tolist() == pytest.approx(by_queue(PEOPLE, 800)[0].tolist(), abs=40)
    assert any("sample" in (shown.note or "") for shown in result.report.tables)


def test_the_report_says_why_places_are_unused():
    people = pd.DataFrame({"group": list("ababab"), "score": [9, 5, 5, 5, 1, 1]})
    tied, spent, spare = (
        measured(audit(people, label=None, budget=budget), "resource_utilization", attribute=None)
        for budget in (3, 4, 8)
    )
    assert (tied.value, spent.value, spare.value) == (1 / 3, 1, 6 / 8)
    assert "unused: 2" in tied.note
    assert "tie" in tied.note
    assert spent.note is None
    assert "more places than people" in spare.note


def test_without_labels_it_shows_places_and_no_need():
    result = audit(label=None)
    assert table(result, "As the budget grows").columns.tolist() == ["Places at 200", "Places at 400", "Places at 800"]
    assert "coverage" in [skipped.name for skipped in result.report.not_assessed]


def test_without_a_budget_there_is_no_section():
    assert not [metric for metric in audit(budget=None, threshold=0.5).report.metrics if metric.section == "Allocation"]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"budget": "0.01%"},
        {"budget": "100%"},
        {"budget": None, "threshold": 0.5, "constraint": "equalized-odds"},
        {"label": "skill", "task": "regression", "features": ["job"]},
    ],
)
def test_odd_people_and_budgets_leave_the_audit_complete(options):
    people = PEOPLE.assign(constant=1, empty=np.nan)
    people.loc[:1, "group"], people.loc[2:30, "group"] = "tiny", None
    people.loc[:1, "label"] = 0
    people.loc[40:60, ["label", "skill", "job"]] = None
    options = {"features": ["skill", "job", "constant", "empty"], "mitigate": "allocation"} | options
    result = audit(people, **options)
    assert result.report.failures == []


@pytest.mark.parametrize("constraint", ["demographic-parity", "equal-opportunity", "equalized-odds"])
def test_the_mitigator_narrows_the_audits_gap_with_the_same_places(constraint):
    result = audit(
        applicants(6000), budget="30%", features=["skill", "years worked"], mitigate="allocation", constraint=constraint
    )
    mitigation = result.report.mitigation
    assert mitigation.alternatives[0].chosen.gap.value < mitigation.unmitigated.chosen.gap.value / 2
    assert measured(result, "resource_utilization", attribute=None, model="allocation").count == 540


def test_the_health_care_example():
    shutil.copytree(ROOT / "examples/health-care", ".", dirs_exist_ok=True)
    runpy.run_path("generate.py", run_name="__main__")
    outcome = run("run", "audit.toml", "--format", "html,json")
    assert outcome.exit_code == 0, outcome.output
    result = fairaudit.AuditResult.load("fairaudit-report/report.json")
    groups = ["Underserved", "Well served"]
    need, before, after = (
        [measured(result, metric, group, "community", model).value for group in groups]
        for metric, model in [("base_rate", "audited"), ("coverage", "audited"), ("coverage", "allocation")]
    )
    assert np.ptp(need) < 0.01
    assert before[1] - before[0] > 0.25
    assert np.ptp(after) < 0.06
    assert (result.verdict, result.report.mitigation.recommended) == ("fail", "allocation")
    page = Path("fairaudit-report/report.html").read_text(encoding="utf-8")
    assert "<h2>Allocation</h2>" in page
    assert "Unmet need" in page


def test_loading_the_plugin_imports_nothing_slow():
    code = "import sys, fairaudit_plugins.allocation; sys.exit(bool({'pandas', 'sklearn'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
