import csv
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import fairaudit
from support import audit_selections, profile_checking, run, selections


def compare(before, after, **options):
    audit_selections(selections(**before)).save("earlier", "json")
    return audit_selections(selections(**after), baseline="earlier/report.json", **options)


@pytest.mark.parametrize(("selected", "change", "code"), [(4200, "worse", 1), (4790, None, 0), (5000, "better", 0)])
def test_only_a_significant_worsening_trips_the_gate(selected, change, code):
    result = compare(
        {"a": (5000, 10_000), "b": (4700, 10_000)}, {"a": (5000, 10_000), "b": (selected, 10_000)}, fail_on="worse"
    )
    assert (result.report.baseline.shifts[0].change, result.exit_code) == (change, code)
    assert result.report.baseline.conclusion[:20] in result.save(format="html")[0].read_text(encoding="utf-8")


def test_a_new_reference_is_compared_with_the_same_pair_as_it_was_then():
    (shift,) = compare(
        {"a": (5000, 10_000), "b": (4900, 10_000)}, {"a": (3000, 10_000), "b": (4900, 10_000)}
    ).report.baseline.shifts
    assert (shift.group, shift.before, shift.change) == ("a", pytest.approx(50 / 49), "worse")


def test_fresh_samples_of_an_unchanged_system_are_rarely_called_significantly_worse():
    random = np.random.default_rng(0)

    def sample():
        return {
            name: (random.binomial(n, rate), n) for name, n, rate in [("a", 900, 0.5), ("b", 300, 0.45), ("c", 40, 0.5)]
        }

    baselines = [compare(sample(), sample()).report.baseline for _ in range(100)]
    assert np.mean([any(shift.change == "worse" for shift in baseline.shifts) for baseline in baselines]) <= 0.05


def test_a_baseline_of_another_audit_is_refused():
    with pytest.raises(fairaudit.InputError, match="same audit"):
        compare({"a": (5, 10), "b": (4, 10)}, {"x": (5, 10), "y": (4, 10)})


def test_junit_and_csv():
    frame = selections(**{"=1+1\x07": (100, 1000), "b": (500, 1000), "-c": (4, 9)})
    audit_selections(frame).save(format="junit,csv")
    suite = ElementTree.parse("fairaudit-report/report.xml").find("testsuite")
    assert [suite.get(name) for name in ("tests", "failures", "skipped")] == ["3", "2", "1"]
    with Path("fairaudit-report/report.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {row["group"] for row in rows} == {"", "b", "'=1+1\x07", "'-c"}
    assert min(float(row["value"]) for row in rows if row["value"]) == -0.4


EVEN = {"a": (500, 1000), "b": (500, 1000)}


def test_a_named_reference_that_falls_behind_is_a_worsening():
    audit_selections(selections(**EVEN), reference="group=a").save("earlier", "json")
    result = audit_selections(
        selections(**EVEN | {"a": (250, 1000)}), reference="group=a", baseline="earlier/report.json"
    )
    assert "of a against b went from 1.00 to 0.50" in result.report.baseline.conclusion


def test_a_new_group_that_fails_and_strata_that_now_disagree_are_worsenings():
    assert compare(EVEN, EVEN | {"c": (50, 1000)}, fail_on="worse").exit_code == 1

    def jobs(high):
        return pd.concat(
            [
                selections(a=(k, 1000), b=(1000 - k, 1000)).assign(job=k * job)
                for job, k in [(1, high), (2, 1000 - high)]
            ]
        )

    audit_selections(jobs(500), strata="job").save("earlier", "json")
    assert audit_selections(jobs(800), strata="job", baseline="earlier/report.json", fail_on="worse").exit_code == 1


def test_a_baseline_with_the_other_positive_value_is_refused():
    with pytest.raises(fairaudit.InputError, match="positive values of decision"):
        compare(EVEN, EVEN, positive=0)


def test_a_stratum_that_already_failed_can_still_worsen():
    def jobs(low):
        parts = [
            selections(a=(k, 1000), b=(1000 - k, 1000)).assign(job=job) for job, k in [("x", low), ("y", 1000 - low)]
        ]
        return pd.concat(parts)

    audit_selections(jobs(420), strata="job").save("earlier", "json")
    worsened = [
        audit_selections(jobs(low), strata="job", baseline="earlier/report.json").report.baseline.worsened
        for low in (420, 50)
    ]
    assert worsened == [False, True]


def test_a_failure_in_an_attribute_that_the_baseline_did_not_audit_is_new():
    frame = selections(a=(500, 1000), b=(100, 1000))
    audit_selections(frame).save("earlier", "json")
    more = audit_selections(
        frame.assign(other=frame.group), sensitive=["group", "other"], baseline="earlier/report.json"
    )
    assert more.report.baseline.conclusion.endswith("now fail for b (other).")


def test_a_finding_that_was_inconclusive_and_now_fails_is_new_though_the_change_is_not_significant():
    result = compare({"a": (130, 300), "b": (114, 300)}, {"a": (284, 600), "b": (204, 600)}, fail_on="worse")
    (shift,) = result.report.baseline.shifts
    assert (shift.verdict_before, shift.verdict_after, shift.change, result.exit_code) == (
        "inconclusive",
        "fail",
        None,
        1,
    )


def test_a_second_check_on_a_question_that_already_failed_is_no_new_finding():
    frame = selections(a=(900, 1000), b=(600, 1000))
    audit_selections(frame, profile=profile_checking("impact_ratio", at_least=0.8)).save("earlier", "json")
    result = audit_selections(frame, baseline="earlier/report.json", fail_on="worse")
    assert ([check.verdict for check in result.report.checks], result.exit_code) == (["fail", "fail"], 0)


def test_a_run_never_overwrites_its_own_baseline():
    selections(**EVEN).to_csv("data.csv", index=False)
    roles = ["--data", "data.csv", "--sensitive", "group", "--decision", "decision", "--positive-is", "favorable"]
    assert run("run", *roles, "--out", "out", "--format", "json").exit_code == 0
    Path("alias").symlink_to("out")
    earlier = Path("out/report.json").read_bytes()
    outcome = run("run", *roles, "--baseline", "out/report.json", "--out", "alias")
    assert (outcome.exit_code, outcome.output.startswith("Error: the report would overwrite the baseline")) == (2, True)
    with pytest.raises(fairaudit.InputError, match="overwrite the baseline"):
        audit_selections(selections(**EVEN), baseline="out/report.json").save("out")
    assert Path("out/report.json").read_bytes() == earlier
