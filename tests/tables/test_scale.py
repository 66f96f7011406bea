import os
import shutil
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import fairaudit
from support import Probe, applicants, measured, offering

OPTIONS = {"sensitive": ["group", "age:40"], "label": "label", "positive_is": "favorable"}


@pytest.mark.parametrize("order", [lambda scores: scores, np.sort], ids=["shuffled", "sorted"])
@pytest.mark.parametrize("n", [20_000, 20_001])
def test_the_median_is_exact_when_it_takes_several_passes(monkeypatch, order, n):
    monkeypatch.setattr("fairaudit.records.selection.FEW_ROWS", 5)
    monkeypatch.setattr("fairaudit.records.selection.BUCKETS", 8)
    scores = order(np.random.default_rng(0).lognormal(0, 4, n))
    pd.DataFrame({"group": np.arange(n) % 2, "score": scores}).to_parquet("data.parquet")
    result = fairaudit.audit("data.parquet", sensitive="group", score="score", positive_is="favorable")
    assert measured(result, "selection_rate", attribute=None).count == (scores > np.median(scores)).sum()


def test_a_model_scores_a_file_a_batch_at_a_time(monkeypatch):
    monkeypatch.setattr("fairaudit.tables.table.BATCH_ROWS", 3000)
    people, sizes = applicants(20_000), []
    people.to_csv("data.csv", index=False)
    fitted = LogisticRegression().fit(people[["skill"]], people.label)

    def model(rows):
        sizes.append(len(rows))
        return fitted.predict(rows[["skill"]])

    result = fairaudit.audit(
        "data.csv", model=model, features="skill", disable=["drivers", "counterfactual"], **OPTIONS
    )
    assert max(sizes) <= 5000
    assert measured(result, "selection_rate", attribute=None).count == fitted.predict(people[["skill"]]).sum()


def test_a_files_sample_is_repeatable_and_its_features_stay_with_their_rows(monkeypatch):
    monkeypatch.setattr("fairaudit.evidence.rows.MAX_ROWS", 2000)
    applicants(20_000).assign(copy=lambda frame: frame.score).to_csv("data.csv", index=False)

    def matches(group):
        return fairaudit.stats.Estimate(
            np.mean(group.rows.inputs["copy"].to_numpy() == group.rows.score), n=len(group.rows)
        )

    plugin = type(
        "Plugin",
        (),
        {
            "fairaudit_metrics": staticmethod(
                fairaudit.hookimpl(lambda: [fairaudit.Statistic(name="m", title="", meaning="", compute=matches)])
            )
        },
    )
    first, second = (
        fairaudit.audit("data.csv", score="score", features="copy", plugins=[plugin], **OPTIONS) for _ in range(2)
    )
    assert first.report.measurements == second.report.measurements
    found = measured(first, "m", attribute=None)
    assert (found.value, found.n) == (1, pytest.approx(2000, rel=0.1))


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    if not shutil.which("java"):
        assert not os.environ.get("CI"), "CI must run the Spark tests"
        pytest.skip("Spark needs Java, which is not installed")
    from pyspark.sql import SparkSession

    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    settings = {"spark.ui.enabled": "false", "spark.sql.shuffle.partitions": "2", "spark.driver.host": "127.0.0.1"}
    session = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    yield session
    session.stop()


def test_spark_gives_the_same_measurements_and_only_a_tally_and_a_sample_leave_it(spark, monkeypatch, tmp_path):
    people = applicants(12_000).astype({"age": float})
    people.loc[:30, ["group", "age"]], people.loc[40:60, "score"] = None, None
    people.to_parquet(tmp_path / "data.parquet")
    frame = spark.read.parquet(str(tmp_path / "data.parquet"))
    options = OPTIONS | {"score": "score", "strata": "job", "exclude": "years worked=0"}
    expected = fairaudit.audit(people, **options)
    pd.testing.assert_frame_equal(fairaudit.audit(frame, **options).measurements, expected.measurements, rtol=1e-6)

    from fairaudit.tables.table import DataTable

    sizes, collect = [], DataTable.collect
    monkeypatch.setattr("fairaudit.evidence.rows.MAX_ROWS", 2000)
    monkeypatch.setattr(
        DataTable, "collect", lambda *arguments: sizes.append(len(found := collect(*arguments))) or found
    )
    sampled = fairaudit.audit(frame, threshold=0.5, **options)
    assert max(sizes) < 2200
    area = measured(sampled, "auc", attribute=None)
    assert area.low < measured(expected, "auc", attribute=None).value < area.high
    with pytest.raises(fairaudit.InputError, match="leave the cluster"):
        fairaudit.audit(frame, model="logistic", **OPTIONS)


def test_a_large_frame_of_python_objects_is_read_like_a_small_one(monkeypatch):
    people = applicants(3000).astype({"group": object, "decision": object})
    people.loc[2990:, "group"] = [1, 1.0, "1", None, np.nan, pd.NA, " A", True, "a", 2.5]
    people["decision"] = ["yes" if each else "no" for each in people.decision[:-2]] + [None, np.nan]
    options = OPTIONS | {"decision": "decision", "score": "score", "known": "1"}
    expected = fairaudit.audit(people.assign(group=people.group.map(str, "ignore")), **options)
    monkeypatch.setattr("fairaudit.tables.table.BATCH_ROWS", 1000)
    found = fairaudit.audit(people.astype({"decision": object}), **options)
    rates = [each.measurements.query("metric == 'selection_rate'") for each in (expected, found)]
    pd.testing.assert_frame_equal(*rates)


def test_spark_clusters_by_person_as_a_frame_does(spark, monkeypatch, tmp_path):
    people = applicants(3000).astype({"label": float, "decision": float})
    people["person_id"] = people.group + (people.index // 9).astype(str)
    people.loc[:50, "label"], people.loc[40:90, "decision"], people.loc[100:120, "person_id"] = None, None, None
    people.to_parquet(tmp_path / "data.parquet")
    monkeypatch.setattr("fairaudit.evidence.clusters.PART_ROWS", 1600)
    options = {"sensitive": "group", "label": "label", "decision": "decision", "positive_is": "favorable"}
    expected, found = (
        fairaudit.audit(data, **options) for data in (people, spark.read.parquet(str(tmp_path / "data.parquet")))
    )
    assert (found.report.subject.id, found.report.people) == ("person_id", expected.report.people)
    pd.testing.assert_frame_equal(found.measurements, expected.measurements, rtol=1e-6)


@pytest.mark.parametrize("ansi", ["true", "false"])
def test_spark_reads_numbers_as_a_file_does(spark, ansi, request):
    request.addfinalizer(lambda: spark.conf.unset("spark.sql.ansi.enabled"))
    spark.conf.set("spark.sql.ansi.enabled", ansi)

    def mean(*scores):
        people = pd.DataFrame({"group": np.arange(len(scores)) % 2, "score": scores, "pay": "$1,200.50"})
        people.to_parquet("data.parquet")
        frame = spark.read.parquet(os.path.realpath("data.parquet"))
        options = {"sensitive": "group", "score": "score", "threshold": 1, "positive_is": "favorable"}
        probe = Probe()
        fairaudit.audit(frame, features="pay", plugins=offering(probe), **options)
        assert set(probe.seen[0].rows.inputs["pay"]) == {1200.5}
        return probe.seen[0].rows.score.mean()

    assert mean("0,5", "1,5", "NA", None) == 1
    assert mean("1.234,50\u00a0€", "(34,50 €)") == 600
    with pytest.raises(fairaudit.InputError, match="should hold numbers, but a row has 'high'"):
        mean(*["0.5"] * 2500, "high")


def test_spark_prepares_the_data_as_a_frame_does(spark, tmp_path):
    people = applicants(600).assign(
        who=lambda frame: frame.index // 2, group=lambda frame: frame.group + frame.job.str[0]
    )
    people["day"] = (pd.Timestamp("2026-01-01") + pd.to_timedelta(people.age * 3, "D")).dt.strftime("%d/%m/%Y")
    people["born"] = np.where(people.who % 3, "1970-05-01", "1999-05-01")
    people.to_parquet(tmp_path / "data.parquet")
    options = {
        "sensitive": ["group", "born:40"],
        "decision": "decision",
        "positive_is": "favorable",
        "as_of": "2026-06-01",
    }
    options |= {"recode": {"group": {"ac": "an"}}, "where": ["day >= 2026-03-15", "skill > -1", "job != driver"]}
    options |= {"id": "who", "one_per_person": "first", "time": "day"}
    found = fairaudit.audit(spark.read.parquet(str(tmp_path / "data.parquet")), **options)
    expected = fairaudit.audit(people, **options)
    assert found.report.subject.steps == expected.report.subject.steps
    pd.testing.assert_frame_equal(found.measurements, expected.measurements, rtol=1e-6)
