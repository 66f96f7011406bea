"""People, not rows: with --id, every interval and test allows for the rows that are one person's."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from scipy.special import ndtri

import fairaudit
from support import UNCHECKED, Probe, measured, offering, run

ROLES = {"sensitive": "group", "decision": "decision", "positive_is": "favorable"}


def repeated(rows, random, correlation=0.7):
    """No group is treated differently. `rows` has each person's number of rows."""
    person = np.repeat(np.arange(len(rows)), rows)
    own = random.normal(size=len(rows))[person]
    luck = np.sqrt(correlation) * own + np.sqrt(1 - correlation) * random.normal(size=len(person))
    return pd.DataFrame(
        {
            "who": [f"P{number}" for number in person],
            "group": random.choice(["a", "b"], len(rows))[person],
            "job": random.choice(["clerk", "driver", "nurse"], len(person)),
            "skill": (luck + random.normal(size=len(person))).round(3),
            "label": (luck + random.normal(size=len(person)) > 0).astype(int),
            "score": luck.round(3),
            "decision": (luck > ndtri(0.6)).astype(int),
        }
    )


def some(seed=0, people=600):
    random = np.random.default_rng(seed)
    return repeated(random.integers(1, 6, people), random)


def figures(result):
    return result.measurements.drop(columns="note").reset_index(drop=True)


@pytest.mark.parametrize(("metric", "column"), [("selection_rate", "decision"), ("mean_prediction", "score")])
def test_intervals_agree_with_the_clustered_errors_of_statsmodels(metric, column):
    frame = some(people=20_000)
    result = fairaudit.audit(frame, id="who", score="score", **ROLES)
    for name, own in frame.groupby("group"):
        clusters = {"groups": pd.factorize(own.who)[0]}
        fit = sm.OLS(own[column].to_numpy(), np.ones(len(own))).fit(cov_type="cluster", cov_kwds=clusters)
        found = measured(result, metric, name)
        assert (found.value, found.n) == (pytest.approx(fit.params[0]), len(own))
        assert found.high - found.low == pytest.approx(np.ptp(fit.conf_int()), rel=0.02)


@pytest.mark.parametrize(
    "draw",
    [
        lambda random: random.geometric(1 / 1.4, 600),
        lambda random: np.minimum(random.zipf(2, 600), 60),
        lambda random: np.full(80, 40),
    ],
    ids=["1.4 rows each", "a heavy tail", "80 people of 40 rows"],
)
def test_a_fair_system_rarely_fails_and_the_intervals_cover(draw):
    random = np.random.default_rng(0)
    results = [
        fairaudit.audit(repeated(draw(random), random), id="who", disable=UNCHECKED, **ROLES) for _ in range(200)
    ]
    rates = [measured(result, "selection_rate", name) for result in results for name in "ab"]
    assert np.mean([result.verdict == "fail" for result in results]) <= 0.05
    assert np.mean([found.low <= 0.4 <= found.high for found in rates]) >= 0.93


def test_people_who_apply_to_an_easy_and_a_hard_job_are_not_taken_for_more_evidence():
    """Over both jobs everyone looks alike. Within each, a person's two rows go together."""
    random, failed = np.random.default_rng(0), []
    for _ in range(150):
        person, is_easy = np.repeat(np.arange(60), 20), np.tile([0, 1], 600)
        luck = random.normal(size=60)[person] + 0.3 * random.normal(size=1200)
        decision = luck > np.where(is_easy, -1.3, 1.3)
        frame = pd.DataFrame({"who": person, "group": person % 2, "job": is_easy, "decision": decision})
        result = fairaudit.audit(frame, id="who", strata="job", reference="group=0", disable=UNCHECKED, **ROLES)
        failed.append(measured(result, "stratified_impact_ratio", "1").p_value < 0.05)
    assert np.mean(failed) <= 0.06


KINDS = {
    "decisions": {"decision": "decision", "label": "label"},
    "strata": {"decision": "decision", "label": "label", "strata": "job"},
    "scores": {"score": "score", "strata": "job"},
    "weights": {"score": "score", "weight": "weight"},
    "regression": {"score": "score", "label": "skill", "strata": "job"},
    "calibration": {"score": "score", "threshold": 0, "label": "label", "profile": "us-health"},
    "probabilities": {"decision": "decision", "group_probability": "chance"},
}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", KINDS)
def test_copies_add_no_evidence(kind, seed):
    random = np.random.default_rng(seed)
    frame = repeated(random.integers(1, [2, 4][seed % 2], 500), random)
    frame["weight"], frame["chance"] = random.lognormal(0, 0.5, len(frame)), random.random(len(frame))
    frame["sex"] = np.where(frame.who.str.endswith("17"), "x", np.where(frame.who.str[-1] < "5", "f", "m"))
    frame["score"] -= 0.15 * seed * (frame.group == "b")
    frame["decision"] = (frame.score > 0).astype(int)
    options = {"sensitive": ["group", "sex"], "positive_is": "favorable", "id": "who"} | KINDS[kind]
    once, copied = (fairaudit.audit(pd.concat([frame] * times), **options) for times in (1, 3 + seed))
    assert (copied.verdict, copied.report.checks) == (once.verdict, once.report.checks)
    assert copied.report.people.audited == once.report.people.audited == 500
    checked = [figures(result).dropna(subset="verdict") for result in (once, copied)]
    columns = ["metric", "group", "verdict", "value", "low", "high", "p_holm"]
    pd.testing.assert_frame_equal(*(one[columns].reset_index(drop=True) for one in checked), rtol=1e-5)


def test_ids_that_never_repeat_change_nothing():
    frame = some().assign(who=lambda frame: np.arange(len(frame)))
    with_id, without = (fairaudit.audit(frame, id=name, label="label", **ROLES) for name in ("who", None))
    assert with_id.report.measurements == without.report.measurements


def test_every_engine_row_order_and_batch_size_gives_the_same_figures(monkeypatch):
    frame = some().assign(n=1)
    frame.loc[:40, "who"], frame.loc[50:60, "decision"] = None, np.nan
    options = ROLES | {"id": "who", "label": "label", "score": "score", "strata": "job", "features": "skill"}
    expected = fairaudit.audit(frame, **options)
    monkeypatch.setattr("fairaudit.tables.table.BATCH_ROWS", 97)
    shuffled = frame.sample(frac=1, random_state=0)
    shuffled.assign(who=shuffled.who.where(shuffled.index % 2 == 0, shuffled.who.str.lower() + " ")).to_csv("data.csv")
    for data in ("data.csv", pl.from_pandas(shuffled), pl.from_pandas(shuffled).lazy()):
        found = fairaudit.audit(data, **options)
        pd.testing.assert_frame_equal(figures(found), figures(expected), rtol=1e-6)
        assert found.report.people == expected.report.people
    audited = frame.dropna(subset="decision")
    assert expected.report.people.audited == audited.who.nunique() + audited.who.isna().sum()


def test_a_count_is_that_many_rows_of_the_person():
    frame = some()[["who", "group", "decision"]]
    counted = frame.value_counts().reset_index(name="n")
    expected, found = fairaudit.audit(frame, id="who", **ROLES), fairaudit.audit(counted, id="who", count="n", **ROLES)
    pd.testing.assert_frame_equal(figures(found), figures(expected))


def test_rows_and_people_are_counted_apart_and_a_group_is_large_by_its_people():
    frame = some()
    few = pd.DataFrame({"who": np.repeat(["x", "y", "z"], 100), "group": "few", "decision": 1, "job": "clerk"})
    report = fairaudit.audit(frame := pd.concat([frame, few]), id="who", exclude="job=nurse", **ROLES).report
    kept = frame[frame.job != "nurse"]
    assert (report.rows.read, report.rows.audited) == (len(frame), len(kept))
    assert (report.people.read, report.people.audited) == (603, kept.who.nunique())
    assert sum(lost.count for lost in report.people.left_out) == 603 - kept.who.nunique()
    groups = {group.name: (group.n, group.persons, group.large) for group in report.attributes[0].groups}
    assert groups["few"] == (300, 3, False)
    assert groups["a"][1] == kept[kept.group == "a"].who.nunique()


@pytest.mark.parametrize("name", ["id", "Applicant ID", "employee_number", "CustomerNo", "email"])
def test_a_column_that_is_named_and_used_like_an_id_is_taken_for_one(name):
    frame = some().rename(columns={"who": name})
    frame.loc[frame.index[::7], "group"] = None
    frame.to_csv("data.csv", index=False)
    found, stated = fairaudit.audit("data.csv", **ROLES), fairaudit.audit("data.csv", id=name, **ROLES)
    assert found.report.measurements == stated.report.measurements
    assert [f"same {name}" in caution and "--id none" in caution for caution in found.report.cautions].count(True) == 1
    turned_off = fairaudit.audit("data.csv", id="none", **ROLES).report
    assert (turned_off.subject.id, turned_off.people.audited) == (None, len(frame))
    assert "Each row was taken for a different person." in turned_off.subject.notes


def test_other_columns_are_not():
    frame = some()
    assert fairaudit.audit(frame.rename(columns={"who": "job_id"}), **ROLES).report.subject.id is None
    assert fairaudit.audit(frame.assign(id=frame.who, n=50), count="n", **ROLES).report.subject.id is None
    mixed = fairaudit.audit(frame.assign(id=np.arange(len(frame)) % 500), **ROLES).report
    assert mixed.subject.id is None
    assert any("Values of id repeat, but not always with the same group" in caution for caution in mixed.cautions)


def test_a_person_may_age_into_the_next_band():
    frame = some().rename(columns={"who": "id"})
    frame["age"] = frame.id.str[1:].astype(int) % 40 + 20 + frame.index % 2
    assert fairaudit.audit(frame, **ROLES | {"sensitive": ["group", "age:30,40"]}).report.subject.id == "id"


def test_repeats_are_found_in_a_large_file_of_snapshots(monkeypatch):
    monkeypatch.setattr("fairaudit.evidence.tally.ALL_IDS_UP_TO", 100)
    monkeypatch.setattr("fairaudit.evidence.query.ID_SAMPLING", 64)
    month = some(people=2000).drop_duplicates("who").rename(columns={"who": "customer_id"})
    for months, expected in [(1, None), (2, "customer_id")]:
        pd.concat([month] * months).to_csv("data.csv", index=False)
        report = fairaudit.audit("data.csv", **ROLES).report
        assert (report.subject.id, report.people.audited) == (expected, 2000)


@pytest.mark.parametrize("stated", ["id", None])
def test_a_person_stays_on_one_side_of_the_split_and_of_the_halves(stated):
    probe, frame = Probe(), some().rename(columns={"who": "id"})
    options = {"sensitive": "group", "label": "label", "features": "skill", "positive_is": "favorable", "id": stated}
    report = fairaudit.audit(frame, model="logistic", plugins=offering(probe), **options).report
    split, halves = probe.seen[0].training_split, probe.seen[0].halves
    training, held_out = set(split.training.frame["id"]), set(split.held_out.frame["id"])
    assert (len(training), len(held_out), training & held_out) == (420, 180, set())
    assert (report.people.read, report.people.audited) == (600, 180)
    assert split.training.frame.assign(fold=split.folds).groupby("id").fold.nunique().max() == 1
    assert pd.Series(halves.held_out).groupby(halves.rows.person).nunique().max() == 1


def test_the_comparison_of_mitigators_does_not_take_copies_for_evidence():
    frame = some().drop_duplicates("who")
    options = {"sensitive": "group", "label": "label", "score": "score", "threshold": 0, "positive_is": "favorable"}
    studies = [
        fairaudit.audit(pd.concat([frame] * times), id="who", mitigate="thresholds", **options).report.mitigation
        for times in (2, 8)
    ]
    gaps, qualities = ([getattr(one.unmitigated.chosen, name) for one in studies] for name in ("gap", "quality"))
    assert dict(gaps[0]) == pytest.approx(dict(gaps[1]))
    assert dict(qualities[0]) == pytest.approx(dict(qualities[1]))


def test_the_terminal_and_page_one_tell_rows_from_people():
    frame = some()
    frame.assign(decision=frame.decision * ((frame.group == "a") | (frame.job == "clerk"))).to_csv("data.csv")
    roles = ["--sensitive", "group", "--decision", "decision", "--positive-is", "favorable", "--id", "who"]
    output = " ".join(run("run", "--data", "data.csv", *roles, "--format", "html").output.split())
    assert f"{len(frame):,} rows from 600 people" in output
    assert "of rows for people with group “b”" in output
    page = Path("fairaudit-report/report.html").read_text(encoding="utf-8")
    assert f"{len(frame):,} rows from 600 people" in page


def test_page_one_doubts_an_id_that_is_no_persons():
    frame = some()
    placeholder = frame.assign(who=frame.who.where(frame.index % 3 > 0, "0"))
    for data, name, words in [(frame, "job", "3 of the 3 values of job"), (placeholder, "who", "as a placeholder")]:
        assert any(words in caution for caution in fairaudit.audit(data, id=name, **ROLES).report.cautions)
    assert not any("identify" in caution for caution in fairaudit.audit(frame, id="who", **ROLES).report.cautions)
