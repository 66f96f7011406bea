import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from support import measured, report_by_sex_and_race, unrelated_people

FEATURES = ["skill", "years", "job", "region"]


def people(n=6000, seed=0):
    """Nothing here depends on anything else. `luck` is for planting harm."""
    random = np.random.default_rng(seed)
    return unrelated_people(n, random).assign(
        region=random.choice(["north", "south", "east", "west"], n),
        decision=(random.random(n) < 0.7).astype(int),
        luck=random.random(n),
    )


def harming(frame, who, rate=0.75):
    return frame.assign(decision=(frame.luck > np.where(who, rate, 0.3)).astype(int))


def audit(frame, **options):
    return report_by_sex_and_race(frame, **{"features": FEATURES} | options)


def subgroups(report):
    return {found.scope["subgroup"]: found for found in report.measurements if "subgroup" in found.scope}


def test_a_planted_subgroup_is_found_alone_and_measured():
    frame = people()
    report = audit(harming(frame, (frame.sex == "F") & (frame.job == "driver") & (frame.region == "north")))
    ((name, found),) = subgroups(report).items()
    assert name == "sex = F and job = driver and region = north"
    assert binomtest(found.count, found.n, 0.75).pvalue > 0.001
    assert (found.low, found.high) == pytest.approx(binomtest(found.count, found.n).proportion_ci())
    assert found.reference == "other groups with these features"
    (table,) = [table for table in report.tables if table.metric == "subgroups"]
    assert table.rows[0][0] == name


@pytest.mark.parametrize("column", ["skill", "years"])
def test_a_numeric_condition_means_what_it_says(column):
    frame = people().round({"skill": 1})
    cut = frame[column].quantile(0.7, interpolation="lower")
    who = (frame.race == "b") & (frame[column] > cut)
    name, found = next(iter(subgroups(audit(harming(frame, who, 1))).items()))
    assert name == f"race = b and {column} > {cut}"
    assert found.value == 1


def test_a_cut_in_a_continuous_feature_is_a_round_number():
    frame = people().assign(skill=lambda frame: frame.skill * 10_000 + 50_000)
    name = next(iter(subgroups(audit(harming(frame, (frame.sex == "M") & (frame.skill < 45_000))))))
    assert name == "sex = M and skill < 45000"


def test_noise_is_seldom_reported():
    assert sum(bool(subgroups(audit(people(1000, seed), seed=seed))) for seed in range(40)) <= 2


def test_copies_of_a_record_do_not_confirm_themselves():
    assert not subgroups(audit(pd.concat([people(500)] * 20)))


def test_a_group_is_not_named_for_what_a_feature_explains():
    frame = people()
    frame["job"] = frame.job.where((frame.sex == "M") | (frame.skill > 0), "nurse")
    found = subgroups(audit(harming(frame, frame.job == "nurse")))
    assert "job = nurse" in found
    assert not [name for name in found if "sex" in name and "job" in name]


@pytest.mark.parametrize("positive_is, rate", [("favorable", "False negative"), ("adverse", "False positive")])
def test_with_labels_only_harmful_errors_count(positive_is, rate):
    frame = people()
    frame["label"] = (np.random.default_rng(1).random(len(frame)) < np.where(frame.job == "clerk", 0.1, 0.8)) * 1
    frame["decision"] *= frame.label
    planted = frame.assign(decision=frame.decision * ~((frame.race == "b") & (frame.region == "east")))
    if positive_is == "adverse":
        for flipped in (frame, planted):
            flipped[["label", "decision"]] = 1 - flipped[["label", "decision"]]
    assert "job = clerk" in subgroups(audit(frame, positive_is=positive_is))
    report = audit(frame, label="label", positive_is=positive_is)
    assert not subgroups(report)
    assert "true outcome was favorable" in measured(report, "subgroups", None, None).note
    found = subgroups(audit(planted, label="label", positive_is=positive_is))["race = b and region = east"]
    assert found.value == 1
    assert found.note.startswith(rate)


def test_a_significant_but_slight_gap_is_not_reported():
    cells = [(sex, job, d, 10**6 + 50_000 * (job == "x") * d) for sex in "FM" for job in "xy" for d in (0, 1)]
    frame = pd.DataFrame(cells, columns=["sex", "job", "decision", "n"])
    assert not subgroups(audit(frame, sensitive="sex", features=["job"], count="n"))


def test_a_name_an_id_or_a_handful_of_people_is_never_shown():
    frame = people(3000)
    victim = frame.index < 150
    frame["name"] = np.where(victim, "Jo Doe", frame.index.astype(str) + " Smith")
    frame["account"] = np.where(victim, "A7", "B" + (frame.index % 20).astype(str))
    frame.loc[150:189, "job"] = "mayor"
    frame = harming(frame, frame.index < 190, 1)
    features = [*FEATURES, "name", "account"]
    assert not re.search("Jo Doe|A7|mayor", audit(frame, features=features, id="account").model_dump_json())
    assert "account = A7" in subgroups(audit(frame, features=features))


def test_weights_are_respected():
    frame = people()
    found = subgroups(
        audit(frame.assign(w=np.where((frame.job == "nurse") & (frame.decision == 0), 7, 1)), weight="w")
    )["job = nurse"]
    assert found.value == pytest.approx(2.1 / 2.8, abs=0.04)
    assert found.count is None


def test_order_and_counts_make_no_difference_to_either_diagnosis():
    frame = people(3000)
    frame = harming(frame, (frame.sex == "F") & (frame.job == "driver")).assign(n=frame.years % 2 + 1)
    repeated = frame.loc[frame.index.repeat(frame.n)].sample(frac=1, random_state=0)
    one, two = (
        [found for found in report.measurements if found.metric in ("subgroups", "proxies")]
        for report in (audit(frame, count="n"), audit(repeated))
    )
    assert one == two
    assert "sex = F and job = driver" in [found.scope.get("subgroup") for found in one]


def test_without_features_it_runs_only_where_intersections_miss_a_triple():
    frame = people()
    frame = harming(frame, (frame.sex == "F") & (frame.job == "driver") & (frame.region == "north"))
    report = audit(frame, features=[], sensitive=["sex", "race", "job", "region"])
    assert "sex = F and job = driver and region = north" in subgroups(report)
    assert "subgroups" in [skipped.name for skipped in audit(frame, features=[]).not_assessed]


def test_odd_data_is_taken_in_stride():
    frame = people(600).assign(skill=np.nan, job="x", years=np.inf)
    frame.loc[:300, "sex"] = None
    assert not subgroups(audit(frame))
    assert not subgroups(audit(frame.assign(decision=1)))
    assert not subgroups(
        audit(frame.assign(group=frame.index % 100, region=frame.index.astype(str) + "x"), sensitive="group")
    )
    assert "subgroups" in [skipped.name for skipped in audit(people(50)).not_assessed]
