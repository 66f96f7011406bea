"""[[accepted]] lets a known finding through the gate, and changes no verdict."""

from datetime import date, timedelta
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest

import fairaudit
from support import audit_selections, run, selections

ENTRY = {
    "attribute": "group",
    "group": "b",
    "metric": "impact_ratio",
    "reason": "A fix is due.",
    "approver": "The board",
}
ENTRY |= {"until": date.today()}


def gate(selected=6500, fail_on="fail", more=(), entry=(), **options):
    """The adverse ratio fails too, and so do both sexes of group b."""
    half = selections(a=(9000, 10_000), b=(selected, 10_000), **dict(more))
    frame = pd.concat([half.assign(sex="F"), half.assign(sex="M")])
    accepted = [ENTRY | dict(entry)]
    return audit_selections(frame, sensitive=["group", "sex"], accepted=accepted, fail_on=fail_on, **options)


@pytest.mark.parametrize(
    ("entry", "status", "code"),
    [
        ({}, "holds", 0),
        ({"no_worse_than": 0.7, "group": "B "}, "holds", 0),
        ({"no_worse_than": 0.75}, "exceeded", 1),
        ({"until": date.today() - timedelta(days=1)}, "expired", 1),
        ({"metric": "adverse_ratio", "no_worse_than": 3.5}, "holds", 0),
        ({"metric": "adverse_ratio", "no_worse_than": 3.4}, "exceeded", 1),
        ({"attribute": "sex", "group": "F"}, "not-failing", 1),
    ],
)
def test_it_holds_until_its_date_or_its_bound(entry, status, code):
    result = gate(entry=entry)
    assert (result.verdict, result.report.accepted[0].status, result.exit_code) == ("fail", status, code)
    result.save(format="json")
    assert fairaudit.AuditResult.load("fairaudit-report/report.json").exit_code == code


def test_it_covers_no_other_group_and_no_open_question():
    assert gate(more={"c": (6500, 10_000)}).exit_code == 1
    assert [gate(more={"c": (440, 500)}, fail_on=level).exit_code for level in ("fail", "inconclusive")] == [0, 1]


def test_it_does_not_cover_an_intersection_that_is_clearly_past_its_bound():
    parts = {"F": selections(a=(450, 1000), b=(135, 1000)), "M": selections(a=(4500, 10_000), b=(3375, 10_000))}
    frame = pd.concat([part.assign(sex=sex) for sex, part in parts.items()])
    both = [ENTRY | {"no_worse_than": 0.65}, ENTRY | {"attribute": "sex", "group": "F", "no_worse_than": 0.65}]
    result = audit_selections(frame, sensitive=["group", "sex"], accepted=both, fail_on="fail")
    assert ([one.status for one in result.report.accepted], result.exit_code) == (["holds", "holds"], 1)


def test_against_a_baseline_a_worsening_needs_a_bound_and_a_lapse_trips_the_gate():
    gate().save("earlier", "json")
    worse = {"fail_on": "worse", "baseline": "earlier/report.json"}
    assert gate(**worse).exit_code == 0
    assert gate(6000, **worse).exit_code == 1
    assert gate(6000, entry={"no_worse_than": 0.6}, **worse).exit_code == 0
    assert gate(entry={"until": "2020-01-01"}, **worse).exit_code == 1
    gate(9000).save("earlier", "json")
    assert gate(entry={"no_worse_than": 0.7}, **worse).exit_code == 0


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"attribute": "grup"}, "Did you mean 'group'"),
        ({"metric": "impact ratio"}, "Did you mean 'impact_ratio'"),
        ({"no_worse_than": 70}, "no failing value"),
        ({"approver": " "}, "accepted.approver"),
        ({"until": "soon"}, "accepted.until"),
        ({"untill": "2030-01-01"}, "Did you mean 'until'"),
    ],
)
def test_a_mistake_is_refused(entry, words):
    with pytest.raises(fairaudit.InputError, match=words):
        gate(entry=entry)


def test_the_report_prints_the_reason_and_the_approver():
    selections(a=(500, 1000), b=(350, 1000)).assign(job="x").to_csv("data.csv")
    Path("audit.toml").write_text(
        'data = "data.csv"\nsensitive = "group"\ndecision = "decision"\ncount = "n"\npositive_is = "favorable"\n'
        'strata = "job"\nfail_on = "fail"\nformat = "html,junit"\n[[accepted]]\nuntil = 2999-01-31\n'
        + "".join(f'{key} = "{value}"\n' for key, value in ENTRY.items() if key != "until")
    )
    outcome = run("run", "audit.toml")
    page_one = Path("fairaudit-report/report.html").read_text(encoding="utf-8").partition("</section>")[0]
    assert (outcome.exit_code, "FAIL" in outcome.output) == (0, True)
    for text in (" ".join(outcome.output.split()), page_one):
        assert all(words in text for words in ("The board accepted", "until 31 January 2999", "A fix is due."))
    assert ElementTree.parse("fairaudit-report/report.xml").find("testsuite").get("failures") == "0"
