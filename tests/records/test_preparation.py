"""Preparing the data inside the audit gives what preparing it in pandas does, and counts every row."""

from datetime import date
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fairaudit
from fairaudit.tables.dates import readings
from support import Probe, applicants, audit_selections, measured, offering, run, run_to_report, selections

ROLES = {"sensitive": "sex", "decision": "hired", "positive_is": "favorable"}


def export(n=900, seed=0):
    random = np.random.default_rng(seed)
    person = random.integers(0, n // 2, n)
    born = pd.Timestamp("1960-01-01") + pd.to_timedelta(random.integers(0, 15_000, n // 2)[person], "D")
    applied = pd.Timestamp("2025-01-01") + pd.to_timedelta(random.permutation(n) * 19 + 1, "h")
    return pd.DataFrame(
        {
            "who": person,
            "sex": np.where(person % 2, random.choice(["F", "Female", "f "], n), random.choice(["M", "Male"], n)),
            "born": born,
            "applied": applied,
            "job's name": random.choice(["Clerk", "Driver; DROP TABLE t", "Nurse", None], n),
            "pay": np.where(random.random(n) < 0.05, np.nan, random.integers(20_000, 90_000, n)),
            "hired": random.integers(0, 2, n),
        }
    )


RECODE = {"sex": {"F": "Female", "M": "Male"}}


def cleaned(frame):
    return frame.assign(sex=np.where(frame.who % 2, "Female", "Male"))


def as_file(frame, dates="%Y-%m-%d %H:%M:%S"):
    frame.to_csv("data.csv", index=False, date_format=dates)
    return "data.csv"


def as_parquet(frame):
    frame.to_parquet("data.parquet")
    return "data.parquet"


ENGINES = {
    "pandas": lambda frame: frame,
    "objects": lambda frame: frame.astype({"sex": object, "job's name": object, "applied": object}),
    "polars": pl.from_pandas,
    "lazy": lambda frame: pl.from_pandas(frame).lazy(),
    "arrow": pa.Table.from_pandas,
    "duckdb": duckdb.from_df,
    "csv": as_file,
    "parquet": as_parquet,
}


def same(found, expected):
    pd.testing.assert_frame_equal(found.measurements, expected.measurements)
    rows = found.report.rows
    assert rows.read == rows.audited + sum(lost.count for lost in rows.left_out) == 900


@pytest.mark.parametrize("engine", ENGINES)
def test_every_step_together_in_every_engine(engine):
    frame = export()
    options = {"recode": RECODE, "exclude": "job's name=nurse", "where": ["applied >= 2025-07", "pay < $80,000.50"]}
    options |= {"id": "who", "one_per_person": "last", "time": "applied", "as_of": "30 June 2026"}
    found = fairaudit.audit(
        ENGINES[engine](frame), strata="pay:40000", **ROLES | {"sensitive": ["sex", "born:40"]} | options
    )
    steps = [frame := frame[frame["job's name"] != "Nurse"], frame := frame[frame.applied >= "2025-07-01"]]
    steps += [
        frame := frame[frame.pay < 80_000.5],
        frame := frame.sort_values("applied").drop_duplicates("who", keep="last"),
    ]
    frame = cleaned(frame).assign(born=np.where(frame.born <= "1986-06-30", 50, 30), pay=frame.pay >= 40_000)
    same(found, fairaudit.audit(frame, strata="pay", **ROLES | {"sensitive": ["sex", "born:40"]}))
    blank_pay = steps[1].pay.isna().sum()
    lost = -np.diff([900, *map(len, steps)]) - [0, 0, blank_pay, 0]
    assert [step.rows for step in found.report.subject.steps if step.leaves_out] == [*lost[:3], blank_pay, lost[3]]
    assert found.report.subject.steps[0].rows == export().sex.isin(["F", "f "]).sum()


@pytest.mark.parametrize(
    ("condition", "query"),
    [
        ("pay>=50000", "pay >= 50000"),
        ("Pay ≤ 50 000", "pay <= 50000"),
        ("pay != ''", "pay == pay"),
        ("hired in 0, 1.0", "hired >= 0"),
        ("job's name = 'Driver; DROP TABLE t'", "job == 'Driver; DROP TABLE t'"),
        ("job's name != clerk", "job != 'Clerk'"),
        ("job's name in Clerk, NURSE", "job in ['Clerk', 'Nurse']"),
        ("job's name not in (Clerk, '')", "job != 'Clerk' and job == job"),
        ("applied = 2025", "applied < '2026-01-01'"),
        ("applied <= 31.12.2025", "applied < '2026-01-01'"),
        ("applied > March 3rd, 2026", "applied >= '2026-03-04'"),
        ("born < 1980-01-01", "born < '1980-01-01'"),
    ],
)
@pytest.mark.parametrize("engine", ["pandas", "csv"])
def test_a_condition_keeps_the_rows_that_pandas_does(condition, query, engine):
    frame = cleaned(export())
    expected = frame.assign(job=frame["job's name"]).query(query, engine="python")
    same(fairaudit.audit(ENGINES[engine](frame), where=condition, **ROLES), fairaudit.audit(expected, **ROLES))


@pytest.mark.parametrize(
    "style",
    [
        "%d/%m/%Y %H:%M",
        "%m/%d/%y %I:%M %p",
        "%d.%m.%Y, %H:%M",
        "%d-%b-%y %H:%M",
        "%a, %B %d, %Y %H:%M",
        "%Y-%m-%dT%H:%M:%S.%fZ",
    ],
)
@pytest.mark.parametrize("which", ["first", "last"])
def test_dates_and_times_as_people_write_them(style, which):
    frame = cleaned(export())
    frame["applied"] = pd.Timestamp("2026-01-12") + pd.to_timedelta(
        np.random.default_rng(0).permutation(900) * 3, "min"
    )
    roles = ROLES | {"sensitive": "born:45", "as_of": date(2026, 1, 1)}
    found = fairaudit.audit(as_file(frame, style), id="who", one_per_person=which, time="applied", **roles)
    same(found, fairaudit.audit(frame.sort_values("applied").drop_duplicates("who", keep=which), **roles))


@pytest.mark.parametrize(
    "text", ["4 März 2021", "4 mars 2021", "4 de marzo de 2021", "20210304", "2021/3/4", "04Mar2021"]
)
def test_other_spellings_of_a_date(text):
    assert set(readings(text, date(2030, 1, 1))) == {date(2021, 3, 4)}


def test_without_a_time_the_files_order_decides_and_rows_with_no_id_all_stay():
    frame = cleaned(export())
    frame["who"] = frame.who.astype(str).where(frame.index > 30, None)
    expected = frame[frame.who.isna() | ~frame.who.duplicated(keep="last")]
    for data in (frame, as_file(frame)):
        same(fairaudit.audit(data, id="who", one_per_person="last", **ROLES), fairaudit.audit(expected, **ROLES))


def test_an_age_turns_on_the_birthday():
    born = ["1986-06-30", "1986-07-01", "1984-02-29", "unknown", None] * 20
    frame = pd.DataFrame({"Birth date": born, "hired": [0, 1] * 50})
    result = fairaudit.audit(frame, as_of="2026-06-30", profile="us-employment", **ROLES | {"sensitive": "Birth date"})
    groups = {group.name: group.n for group in result.report.attributes[0].groups}
    assert groups == {"under 40": 20, "40 and over": 40, "(unknown)": 40}


def with_dates(*dates):
    return as_file(pd.DataFrame({"sex": ["a", "b"] * 30, "hired": [0, 1, 1] * 20, "day": [*dates * 60][:60]}))


@pytest.mark.parametrize(
    ("dates", "options", "words"),
    [
        (
            ["03/04/2026", "05/04/2026"],
            {"where": "day > 2026-04-01"},
            "could be . April 2026 or 4 M.* and no other row",
        ),
        (["13/04/2026", "04/14/2026"], {"where": "day > 2026-04-01"}, "day first in some rows.*row 2.*row 3"),
        (
            ["2026-04-01", "2026-04-02", "soon"],
            {"where": "day > 2026-04-01"},
            "should hold dates, but row 4 has 'soon'",
        ),
        (["2026-04-01"], {"where": "day > 03/04/2026"}, "could be 4 March 2026 or 3 April 2026"),
        (["2026-04-01"], {"where": "day > 2027"}, "no row is left"),
        (["2026-04-01"], {"where": "sex > a"}, "compares numbers or a column of dates"),
        (["2026-04-01"], {"where": "sex = a and hired = 1"}, "one condition"),
        (["2026-04-01"], {"where": "sx = a"}, "Did you mean 'sex'"),
        (["2026-04-01"], {"where": "sex"}, "COL OP VALUE"),
        (["2026-04-01"], {"where": "sex = c"}, "Its values are: a, b"),
        (["2026-04-01"], {"one_per_person": "last"}, "needs the column that identifies"),
        (["2026-04-01"], {"as_of": "2026-01-01"}, "no --sensitive column holds dates"),
        (["2026-04-01"], {"sensitive": "day:40"}, "add --as-of"),
        (
            ["1990-04-01", "1900-01-01"],
            {"sensitive": "day:40", "as_of": "2026-01-01"},
            "age of 126.*--unknown day=1900",
        ),
        (["2026-04-01"], {"sensitive": "hired:50,000"}, "must rise"),
        (["1500", "2500"], {"strata": "day:1,500"}, "no thousands separator"),
        (["2026-04-01"], {"recode": {"sex": {"a": "x", "A": "y"}}}, "twice"),
        (["2026-04-01"], {"recode": "sex=a"}, "COL:OLD=NEW"),
    ],
)
def test_what_is_unclear_is_refused_with_its_cause(dates, options, words):
    with pytest.raises(fairaudit.InputError, match=words):
        fairaudit.audit(with_dates(*dates), **ROLES | options)


def test_a_recode_settles_dates_that_could_be_read_both_ways():
    recode = {"day": {"03/04/2026": "2026-04-03", "03/05/2026": "2026-05-03", "03/06/2026": "2026-06-03"}}
    result = fairaudit.audit(with_dates(*recode["day"]), recode=recode, where="day >= 2026-05", **ROLES)
    assert result.report.rows.audited == 40


@pytest.mark.parametrize("engine", ["pandas", "polars", "csv"])
def test_a_recode_can_empty_or_replace_a_number(engine):
    frame = cleaned(export())
    coded = frame.assign(pay=frame.pay.fillna(-1).where(frame.index > 20, 999.0))
    roles = {"sensitive": "sex", "score": "pay", "positive_is": "favorable"}
    found = fairaudit.audit(ENGINES[engine](coded), recode={"pay": {-1: None, 999: 5000.5}}, **roles)
    same(found, fairaudit.audit(frame.assign(pay=frame.pay.where(frame.index > 20, 5000.5)), **roles))


def test_an_option_that_matches_no_row_is_reported_with_the_values():
    as_file(cleaned(export()))
    roles = ["--data", "data.csv", "--sensitive", "sex", "--decision", "hired", "--positive-is", "favorable"]
    options = ["--exclude", "job's name=Cancelled", "--recode", "sex:W=Female", "--unknown", "withheld"]
    output = " ".join(run("run", *roles, *options, "--format", "html").output.split())
    page_one = Path("fairaudit-report/report.html").read_text(encoding="utf-8").partition("</section>")[0]
    for text in (output, page_one):
        assert "--exclude matched nothing. Its values are: Clerk, Driver; DROP TABLE t, Nurse." in text
        assert all(f"{option} matched nothing" in text for option in ("[recode]", "--unknown"))


@pytest.mark.parametrize(
    ("names", "lines"),
    [
        (["Female", "F", "Male", "M"], ['F = "Female"', 'M = "Male"']),
        (["Female", "Woman", "Male", "Femal"], ['Femal = "Female"', 'Woman = "Female"']),
        (["White", "White.", "\uff37hite", "Black"], ['"White." = "White"', '"\uff37hite" = "White"']),
        (["African American", "Black", "Asian"], ['Black = "African American"']),
        (["Yes", "Y", "No", "N"], ['N = "No"', 'Y = "Yes"']),
    ],
)
def test_values_that_look_like_one_group_stop_the_audit_with_the_lines_that_mend_it(names, lines):
    selections(**{name: (50, 200 - index) for index, name in enumerate(names)}).to_csv("data.csv", index=False)
    options = 'data = "data.csv"\nsensitive = "group"\ndecision = "decision"\ncount = "n"\npositive_is = "favorable"\n'
    Path("audit.toml").write_text(options)
    outcome = run("run", "audit.toml")
    _, advice, _ = outcome.stderr.split("\n\n")
    assert (outcome.exit_code, advice.splitlines()) == (2, ["[recode.group]", *lines])
    Path("audit.toml").write_text(options + advice, encoding="utf-8")
    assert len(run_to_report("audit.toml").report.attributes[0].groups) == 2


@pytest.mark.parametrize(
    "names",
    [
        ["F", "M", "X"],
        ["A+", "A-", "AB"],
        ["<40", "40+", "40"],
        ["Gambia", "Zambia"],
        ["Hispanic", "Not Hispanic"],
        ["1.5", "15"],
    ],
)
def test_different_groups_are_left_alone(names):
    assert len(audit_selections(selections(**dict.fromkeys(names, (5, 20)))).report.attributes[0].groups) == len(names)


def test_known_says_that_two_such_values_are_different_groups():
    assert audit_selections(selections(B=(5, 20), Blue=(5, 20)), known="B").report.people.audited == 40


def test_a_model_gets_the_files_own_values_and_a_saved_one_knows_the_recode():
    frame = applicants(1500)
    frame["group"] = frame.group.where(frame.index % 3 > 0, frame.group + "2")
    probe, recode = Probe(), {"group": {"a2": "a", "b2": "b"}}
    roles = {"sensitive": "group", "label": "label", "threshold": 0.5, "positive_is": "favorable", "recode": recode}
    model = lambda rows: rows.skill + (rows.group == "a2")  # noqa: E731
    result = fairaudit.audit(
        frame, model=model, features=["skill", "group"], where="age > 20", plugins=offering(probe), **roles
    )
    kept = frame[frame.age > 20]
    assert measured(result, "mean_prediction", "a").value == pytest.approx(model(kept)[kept.group.str[0] == "a"].mean())
    saved = fairaudit.audit(frame, score="score", mitigate="thresholds", **roles).models["thresholds"]
    assert (saved.prepare(frame)["group"] == frame.group.str[0]).all()


def test_a_row_whose_group_is_a_non_answer_is_not_called_empty():
    frame = pd.DataFrame(
        {"race": ["A", "A", "B", "B", "Not Available", "A", None], "rate": [5, 6, 7, 4, None, None, None]}
    )
    left_out = fairaudit.audit(frame, sensitive="race", score="rate", positive_is="adverse").report.rows.left_out
    assert {lost.reason: lost.count for lost in left_out} == {
        "No value in rate": 2,
        "Empty in every column that the audit uses": 1,
    }


def german_loans():
    rows = [f"{'fm'[row % 2]};{row % 3 // 2};{row % 9 + 1}.250,00;{row % 60},5 %" for row in range(90)]
    Path("loans.csv").write_text("\n".join(["sex;approved;amount;debt", *rows]))
    return {"data": "loans.csv", "sensitive": "sex", "decision": "approved", "positive_is": "favorable"}


@pytest.mark.parametrize(
    ("options", "meant"),
    [
        ({"where": "amount >= 5.000"}, "5000"),
        ({"where": "debt < 40"}, "0.4"),
        ({"strata": "amount:2.000,4.000"}, "2000"),
        ({"strata": "debt:20,40"}, "0.2"),
        ({"sensitive": "amount:4.500"}, "4500"),
        ({"decision": None, "score": "debt", "threshold": 40}, "0.4"),
        ({"decision": None, "score": "amount", "threshold": "1.250"}, "1250"),
        ({"decision": None, "score": "amount", "threshold": "5.000"}, "5000"),
    ],
)
def test_a_number_typed_in_the_columns_style_is_not_misread(options, meant):
    with pytest.raises(fairaudit.InputError, match=f"You may mean {meant}\\."):
        fairaudit.audit(**german_loans() | options)


@pytest.mark.parametrize(("where", "rows"), [("amount >= 5000", 50), ("debt < 40%", 70), ("debt < 0.4", 70)])
def test_a_plain_number_filters_a_column_in_any_style(where, rows):
    assert fairaudit.audit(where=where, **german_loans()).report.rows.audited == rows


def test_a_race_with_its_form_wording_looks_like_the_race_alone():
    frame = pd.DataFrame({"race": ["White", "White (Not Hispanic or Latino)", "Black"] * 20, "hired": [0, 1] * 30})
    with pytest.raises(fairaudit.InputError, match="look like one group"):
        fairaudit.audit(frame, sensitive="race", decision="hired", positive_is="favorable")


def test_a_filter_on_a_file_with_no_rows_says_so():
    with pytest.raises(fairaudit.InputError, match=r"no row of data\.csv has a value in 'applied'"):
        fairaudit.audit(as_file(export()[:0]), where="applied >= 2026-01-01", **ROLES)
