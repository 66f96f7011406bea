import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from support import measured, report_by_sex_and_race, unrelated_people


def people(n=2000, seed=0):
    """Nothing here depends on anything else."""
    random = np.random.default_rng(seed)
    return unrelated_people(n, random).assign(zip=random.integers(100, 160, n), decision=random.integers(0, 2, n))


def audit(frame, **options):
    features = [name for name in frame if name not in ("sex", "race", "decision", "n")]
    return report_by_sex_and_race(frame, **{"features": features} | options)


def proxies(report):
    return {
        (table.attribute, row[0], row[1]) for table in report.tables if table.metric == "proxies" for row in table.rows
    }


def reports_one(report):
    overall = [measured(report, "proxies", None, attribute) for attribute in ("sex", "race")]
    return bool(proxies(report)) or not all(found.note.startswith("No proxy") for found in overall)


def test_a_planted_proxy_is_found_with_the_auc_that_theory_gives():
    frame = people(12_000)
    frame["skill"] += frame.race == "b"
    report = audit(frame)
    assert proxies(report) == {("race", "skill", "b")}
    for scope in ({"feature": "skill"}, {}):
        found = measured(report, "proxies", None, "race", **scope)
        assert found.low < norm.cdf(1 / np.sqrt(2)) < found.high < found.low + 0.06
    assert measured(report, "proxies", None, "sex").note == "No proxy was confirmed."


def test_a_number_that_is_a_code_and_a_missing_value_can_be_proxies():
    frame = people(4000)
    frame["zip"] = frame.zip * 2 + (frame.race == "c")
    frame["years"] = frame.years.where((frame.sex == "M") | (frame.skill > 0))
    found = {(attribute, feature) for attribute, feature, _ in proxies(audit(frame))}
    assert found == {("race", "zip"), ("sex", "years")}


def test_features_that_tell_only_together_are_found_together():
    frame = people()
    frame["shift"] = np.where((frame.sex == "F") == (frame.skill > 0), "day", "night")
    report = audit(frame)
    overall = measured(report, "proxies", None, "sex")
    assert not proxies(report)
    assert overall.low > 0.85
    assert "together" in overall.note


def test_a_proxy_among_hundreds_of_features_reaches_the_forest():
    frame = people(1500)
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(1500, 120))).add_prefix("x")
    noise[["x97", "x98", "x99"]] += (frame.sex == "F").to_numpy()[:, None]
    report = audit(frame.join(noise), sensitive="sex")
    assert {feature for _, feature, _ in proxies(report)} == {"x97", "x98", "x99"}
    assert measured(report, "proxies", None, "sex").value == pytest.approx(norm.cdf(np.sqrt(3 / 2)), abs=0.05)


def test_noise_is_seldom_reported():
    assert sum(reports_one(audit(people(400, seed), seed=seed)) for seed in range(40)) <= 2


def test_copies_of_a_record_and_ids_are_not_learned_by_heart():
    frame = people(400).assign(name=[f"person {i}" for i in range(400)])
    assert not reports_one(audit(pd.concat([frame] * 12)))


def test_a_table_of_counts_gives_the_auc_of_its_cells():
    cells = [("F", "nurse", 8000), ("F", "driver", 2000), ("M", "nurse", 3000), ("M", "driver", 7000)]
    frame = pd.DataFrame([(*cell, d) for cell in cells for d in (0, 1)], columns=["sex", "job", "n", "decision"])
    found = measured(audit(frame, sensitive="sex", count="n"), "proxies", None, "sex", feature="job")
    assert found.value == pytest.approx((0.8 + 0.7) / 2, abs=0.01)


def test_weights_are_respected():
    frame = people(6000)
    found = measured(
        audit(frame.assign(w=np.where((frame.job == "nurse") & (frame.sex == "F"), 8, 1)), weight="w"),
        "proxies",
        None,
        "sex",
        feature="job",
    )
    assert found.value == pytest.approx((0.8 + 2 / 3) / 2, abs=0.02)


def test_a_sensitive_input_is_not_a_proxy():
    report = audit(people(), features=["sex", "skill"])
    assert not reports_one(report)
    assert "itself a feature" in measured(report, "proxies", None, "sex").note
    assert "proxies" in [skipped.name for skipped in audit(people(), features=["sex"]).not_assessed]


def test_odd_columns_and_small_or_unknown_groups_are_taken_in_stride():
    frame = people(600).assign(empty=np.nan, same="x", big=np.inf, day=pd.Timestamp("2024-01-01"))
    frame.loc[:99, "sex"] = None
    frame.loc[:2, "race"] = "d"
    report = audit(frame)
    assert measured(report, "proxies", None, "sex", feature="empty").value == 0.5
    assert "smallest 1 of the 4" in measured(report, "proxies", None, "race").note
    too_few = measured(audit(people(30)), "proxies", None, "sex")
    assert too_few.value is None
    assert "needs 15 people" in too_few.note
