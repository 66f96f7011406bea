"""Tables of counts: --selected, and the totals that such tables come with."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import fairaudit
from support import applicants, audit_selections, measured, selections

PUBLISHED = pd.DataFrame({"race": ["A", "B", "C"], "applicants": [1000, 1000, 800], "selected": [181, 96, 130]})
SUMMARY = {"sensitive": "race", "count": "applicants", "selected": "selected", "positive_is": "favorable"}


def saved(frame, kind="csv"):
    frame.to_csv("data.csv", index=False) if kind == "csv" else frame.to_parquet("data.parquet")
    return f"data.{kind}"


@pytest.mark.parametrize(
    "data",
    [
        lambda frame: frame,
        pl.from_pandas,
        saved,
        lambda frame: saved(frame.assign(applicants=["1,000", "1,000", "800"])),
    ],
)
def test_selected_of_a_count_is_the_same_as_a_row_for_each_decision(data):
    result = fairaudit.audit(data(PUBLISHED), **SUMMARY)
    expected = audit_selections(
        selections(A=(181, 1000), B=(96, 1000), C=(130, 800)).rename(columns={"group": "race"}), sensitive="race"
    )
    pd.testing.assert_frame_equal(result.measurements, expected.measurements)
    assert [round(measured(result, "impact_ratio", name, "race").value, 3) for name in "ABC"] == [1, 0.530, 0.898]
    assert (result.report.rows.audited, result.report.people.audited) == (3, 2800)


def test_a_withheld_number_leaves_its_people_out():
    report = fairaudit.audit(PUBLISHED.assign(selected=[181, 96, None]), **SUMMARY).report
    assert [(lost.reason, lost.count) for lost in report.people.left_out] == [("No value in selected", 800)]
    assert (report.rows.read, report.rows.audited) == (3, 2)


@pytest.mark.parametrize("selected", [[181, 1001, 130], [0.181, 0.096, 0.163], [181, -1, 130]])
def test_an_impossible_number_is_refused_with_its_row(selected):
    with pytest.raises(fairaudit.InputError, match=r"row [23] has .* in 'selected' and 1000 in 'applicants'"):
        fairaudit.audit(saved(PUBLISHED.assign(selected=selected)), **SUMMARY)


@pytest.mark.parametrize(
    "options",
    [
        {"decision": "selected"},
        {"decision": "selected", "count": "applicants"},
        {"decision": "selected", "count": "applicants", "positive": 181},
        {"score": "selected", "count": "applicants"},
        {"label": "selected"},
    ],
)
def test_such_a_file_without_the_option_gets_that_advice(options):
    with pytest.raises(fairaudit.InputError, match="--count applicants --selected selected"):
        fairaudit.audit(saved(PUBLISHED), sensitive="race", positive_is="favorable", **options)


def test_a_table_of_how_many_had_each_rating_does_not():
    frame = pd.DataFrame({"race": list("AAABBB"), "rating": [1, 2, 3] * 2, "n": [30, 40, 50, 45, 40, 35]})
    assert fairaudit.audit(frame, sensitive="race", score="rating", count="n", positive_is="favorable").complete


CLEAN = pd.MultiIndex.from_product([["A", "B", "C"], ["F", "M"], ["yes", "no"]], names=["dept", "sex", "approved"])
CLEAN = CLEAN.to_frame(index=False).assign(n=np.random.default_rng(0).integers(11, 90, 12))
ROLES = {"sensitive": "sex", "decision": "approved", "count": "n", "positive_is": "favorable"}


def margin(frame=CLEAN, **labels):
    kept = [name for name in ("dept", "sex", "approved") if name not in labels]
    return (frame.groupby(kept, as_index=False).n.sum() if kept else frame[["n"]].sum().to_frame().T).assign(**labels)


TABLES = {
    "first": ([margin(dept="Total"), CLEAN], "dept=Total"),
    "all": ([CLEAN, margin(dept="All departments")], "dept=All departments"),
    "German": ([CLEAN, margin(sex="Insgesamt")], "sex=Insgesamt"),
    "grand": ([CLEAN, margin(dept="Grand Total", sex=None, approved=None)], "dept=Grand Total"),
    "blank": ([CLEAN, margin(dept=None)], "dept="),
    "no word": ([CLEAN, margin(dept="Company")], "dept=Company"),
    "subtotals": (
        [CLEAN[:4], margin(CLEAN[:4], dept="Subtotal"), CLEAN[4:], margin(CLEAN[4:], dept="Subtotal")],
        "dept=Subtotal",
    ),
}


@pytest.mark.parametrize("kind", ["csv", "parquet"])
@pytest.mark.parametrize("name", TABLES)
def test_totals_are_refused_and_the_remedy_gives_the_clean_result(name, kind):
    parts, remedy = TABLES[name]
    data = saved(pd.concat(parts, ignore_index=True), kind)
    for more in ({}, {"where": "dept != B"}):
        with pytest.raises(fairaudit.InputError, match=f"counted twice.* --exclude '?{remedy}"):
            fairaudit.audit(data, **ROLES | more)
    assert (
        fairaudit.audit(data, exclude=remedy, **ROLES).report.measurements
        == fairaudit.audit(CLEAN, **ROLES).report.measurements
    )


def test_a_total_over_withheld_rows_is_one_too():
    with pytest.raises(fairaudit.InputError, match="counted twice"):
        fairaudit.audit(pd.concat([CLEAN, margin(dept="Total").eval("n = n + 4")]), **ROLES)


def test_the_word_alone_makes_no_total():
    counts = selections(**{"None": (400, 800), "Partial": (50, 100), "Total": (50, 100)})
    assert audit_selections(counts).report.people.audited == 1000
    people = counts.loc[counts.index.repeat(counts.n), ["group", "decision"]].assign(score=1.5)
    report = fairaudit.audit(
        saved(people), sensitive="group", decision="decision", score="score", positive_is="favorable"
    ).report
    assert report.people.audited == 1000


@pytest.mark.parametrize("role", ["score", "decision"])
@pytest.mark.parametrize("group", ["Total", None])
def test_a_row_of_totals_among_people_is_refused_wherever_it_is(role, group):
    people = applicants(300)[["group", role]]
    people.loc[:20, "group"] = None
    total = pd.DataFrame({"group": [group], role: [people[role].sum().round(2)]})
    with pytest.raises(fairaudit.InputError, match=r"row 102 of data\.csv is a row of totals"):
        fairaudit.audit(
            saved(pd.concat([people[:100], total, people[100:]])),
            sensitive="group",
            positive_is="favorable",
            **{role: role},
        )


PIVOT = """job,sex,race,applicants,selected
Clerk,F,A,190,60
Clerk,F,B,151,62
Clerk,F Total,,341,122
Clerk,M,A,247,82
Clerk,M,B,43,18
Clerk,M Total,,290,100
Clerk Total,,,631,222
Driver,F,A,202,69
Driver,F,B,214,64
Driver,F Total,,416,133
Driver,M,A,137,53
Driver,M,B,140,57
Driver,M Total,,277,110
Driver Total,,,693,243
Grand Total,,,1324,465
"""
NESTED = "race,applicants,selected\nA,600,240\nB,400,112\nC,324,113\n{},724,225\nTotal,1324,465\n"


@pytest.mark.parametrize("text", [PIVOT, NESTED.format("Subtotal"), NESTED.format("Total minority")])
def test_one_message_leaves_out_every_level_of_totals(text):
    Path("data.csv").write_text(text)
    with pytest.raises(fairaudit.InputError, match="counted twice") as refusal:
        fairaudit.audit("data.csv", **SUMMARY)
    exclude = shlex.split(re.search(r"out with (.*), or if", str(refusal.value))[1])[1::2]
    assert fairaudit.audit("data.csv", exclude=exclude, **SUMMARY).report.people.audited == 1324


def test_a_table_of_margins_is_audited_one_column_at_a_time():
    rows = ["sex,race,applicants,selected", "M,All,700,240", "F,All,624,225", "All,Y,900,300", "All,Z,424,165"]
    Path("data.csv").write_text("\n".join(rows))
    with pytest.raises(fairaudit.InputError, match="one column at a time, for example with --where sex=All"):
        fairaudit.audit("data.csv", **SUMMARY | {"sensitive": ["sex", "race"]})
    Path("data.csv").write_text("\n".join([*rows, "All,All,1324,465"]))
    with pytest.raises(fairaudit.InputError, match="one column at a time"):
        fairaudit.audit("data.csv", **SUMMARY | {"sensitive": ["sex", "race"]})
    with pytest.raises(fairaudit.InputError, match="--exclude race=All"):
        fairaudit.audit("data.csv", where="sex=All", **SUMMARY)
    assert fairaudit.audit("data.csv", where="sex=All", exclude="race=All", **SUMMARY).report.people.audited == 1324
