"""The right finding first."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fairaudit
from support import audit_selections, measured, run, selections


def test_gaps_against_other_groups_come_before_one_against_a_named_reference_and_all_are_named():
    counts = {"White": (7158, 13_528), "Asian": (2733, 4127), "Black": (683, 1844), "American Indian": (38, 193)}
    selections(**counts).to_csv("data.csv")
    roles = ["--sensitive", "group", "--decision", "decision", "--count", "n", "--positive-is", "favorable"]
    output = run("run", "--data", "data.csv", *roles, "--profile", "us-lending", "--reference", "group=White").output
    findings = fairaudit.AuditResult.load("fairaudit-report/report.json").report.findings
    assert [(finding.group, round(finding.value, 2)) for finding in findings[:2]] == [
        ("Black", 0.70),
        ("American Indian", 0.37),
    ]
    assert (findings[2].group, findings[2].against) == ("White", "Asian")
    page_one = Path("fairaudit-report/report.html").read_text(encoding="utf-8").partition("</section>")[0]
    for text in (output, re.sub("<[^>]*>", "", page_one)):
        assert "Failing groups: Black, American Indian and White (group)." in text


def test_findings_are_ranked_at_the_cautious_end_of_the_interval():
    first, second = audit_selections(selections(top=(600, 1200), big=(195, 500), small=(0, 90))).report.findings
    assert (first.group, second.group) == ("small", "big")
    assert (first.people_affected, second.people_affected) == (45, 55)
    assert first.least_affected > second.least_affected


def test_a_finding_is_told_against_a_well_filled_group():
    report = audit_selections(selections(lucky=(33, 37), usual=(300, 500), behind=(359, 1197))).report
    assert report.attributes[0].reference == "lucky"
    assert (report.findings[0].group, report.findings[0].against) == ("behind", "usual")


def test_employment_compares_with_the_highest_rate():
    frame = selections(Asian=(128, 160), White=(2500, 5000), Black=(2350, 5000))
    result = audit_selections(frame, profile="us-employment")
    assert [measured(result, "impact_ratio", name).value for name in ("White", "Black")] == [0.625, 0.5875]
    assert result.verdict == "fail"
    assert audit_selections(frame, profile="us-employment", exclude_below=0.02).verdict == "pass"
    named = audit_selections(frame, profile="us-employment", reference="group=White")
    assert measured(named, "impact_ratio", "Black").value == 0.94


def layoffs(chance, ages=lambda age: age, **options):
    age = np.repeat(np.arange(22, 66), 400)
    frame = pd.DataFrame(
        {"Age": ages(age), "sex": ["F", "M"] * 8800, "cut": np.arange(17_600) // 2 % 200 < 200 * chance(age)}
    )
    roles = {"sensitive": ["Age", "sex"], "decision": "cut", "positive_is": "adverse", "profile": "us-employment"}
    return fairaudit.audit(frame, **roles | options)


@pytest.mark.parametrize(
    ("ages", "sensitive"),
    [
        (lambda age: age, "Age"),
        (lambda age: age, "Age:30,40"),
        (lambda age: np.where(age < 40, "Under 40", "40+"), "Age"),
        (lambda age: np.where(age < 30, "29 or younger", np.where(age < 40, "30-39", "40 or older")), "Age"),
    ],
)
def test_a_layoff_that_falls_on_the_young_is_shown_but_not_failed(ages, sensitive):
    young = layoffs(lambda age: np.where(age < 40, 0.3, 0.1), ages, sensitive=[sensitive, "sex"])
    assert young.verdict == "pass"
    assert measured(young, "adverse_rate", young.report.attributes[0].reference, "Age").value == pytest.approx(0.3)
    assert layoffs(lambda age: np.where(age < 40, 0.1, 0.3), ages, sensitive=[sensitive, "sex"]).verdict == "fail"


def test_a_layoff_of_the_oldest_cannot_hide_among_those_over_forty():
    result = layoffs(lambda age: np.where(age >= 60, 0.25, np.where(age >= 40, 0.055, 0.1)))
    verdicts = {attribute.name: attribute.verdict for attribute in result.report.attributes}
    assert (verdicts["Age"], verdicts["Age at 60"], result.verdict) == ("pass", "fail", "fail")
    younger = (18 * 0.1 + 20 * 0.055) / 38
    assert measured(result, "adverse_ratio", "60 and over", "Age at 60").value == pytest.approx(0.25 / younger)
    assert "people with Age 60 and over" in result.report.findings[0].sentence


def test_every_failing_stratum_is_named_with_the_worst_first():
    jobs = {"Sales": ((1000, 2000), (700, 2000)), "Eng": ((150, 300), (75, 300)), "Ops": ((1000, 3000), (1200, 3000))}
    frame = pd.concat([selections(a=a, b=b).assign(job=job) for job, (a, b) in jobs.items()])
    result = audit_selections(frame, strata="job", reference="group=a")
    assert result.report.findings[0].failing_strata == ["Eng", "Sales"]
    assert "It fails in Eng and Sales." in result.save(format="html")[0].read_text(encoding="utf-8")


def test_a_layoff_is_told_in_one_way_and_no_failing_or_young_group_is_called_within_four_fifths():
    old = layoffs(lambda age: np.where(age >= 60, 0.4, 0.07)).report
    assert {finding.metric for finding in old.findings if finding.verdict == "fail"} == {"adverse_ratio"}
    young = layoffs(lambda age: np.where(age < 30, 0.115, 0.1), sensitive="Age:30,40").report
    assert not any("Within four-fifths" in caution for caution in old.cautions + young.cautions)
