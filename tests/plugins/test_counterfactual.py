import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import train_test_split

import fairaudit
from fairaudit_plugins.counterfactual import FairAddRegressor, FairKRegressor, worlds
from support import ROOT, applicants, audit_selections, measured, public_file, selections

SHIFT = "counterfactual_shift"


def audit(frame, model, causal=None, **options):
    roles = {"sensitive": "group", "reference": "group=a", "positive_is": "favorable"}
    result = fairaudit.audit(frame, model=model, options={"counterfactual": causal or {}}, **roles | options)
    assert result.report.complete, result.report.failures
    return result


def chain(b, noise):
    """The group affects school, and pay only through school. It does not affect height."""
    school = 10 - 2 * b + noise[0]
    return pd.DataFrame(
        {"group": np.where(b, "b", "a"), "school": school, "pay": 3 * school + noise[1], "height": noise[2]}
    )


RANDOM = np.random.default_rng(0)
B, NOISE = RANDOM.random(8000) < 0.4, RANDOM.normal(size=(3, 8000))
CHAIN = chain(B, NOISE)


def curved(X):
    return np.tanh((X.pay - 27) / 5) + 0.3 * X.height - 0.1 * (X.group == "b")


def covers(measurement, truth, within):
    return measurement.low <= truth <= measurement.high and abs(measurement.value - truth) < within


@pytest.mark.parametrize(
    "causal", [{}, {"edges": [["group", "school"], ["school", "pay"]], "roots": ["height"]}], ids=["default", "graph"]
)
def test_the_true_shift_and_flips_are_recovered(causal):
    before, after = curved(CHAIN)[B], curved(chain(B & False, NOISE))[B]
    result = audit(CHAIN, curved, causal, features=list(CHAIN), threshold=0)
    assert covers(measured(result, SHIFT, "b"), abs(after - before).mean(), 0.03)
    assert covers(measured(result, "counterfactual_gain_rate", "b"), np.mean((before < 0) & (after >= 0)), 0.03)
    assert measured(result, "counterfactual_loss_rate", "b").value == 0
    assert measured(result, "simple_flip_shift", "b").value == pytest.approx(0.1)
    assert covers(measured(result, "simple_flip_rate", "b"), np.mean((before < 0) & (before >= -0.1)), 0.01)


def test_the_graph_decides_what_changes():
    def pay(X):
        return X.pay

    assert measured(audit(CHAIN, pay), SHIFT).value == pytest.approx(6, rel=0.03)
    assert measured(audit(CHAIN, pay, {"edges": [["school", "pay"]]}), SHIFT).value == 0


@pytest.mark.parametrize("options", [{"positive_is": "adverse"}, {"score_direction": "low"}])
def test_a_higher_score_that_harms_is_a_loss(options):
    result = audit(CHAIN, lambda X: X.pay, threshold=27, **options)
    assert measured(result, "counterfactual_gain_rate").value == 0
    assert covers(measured(result, "counterfactual_loss_rate"), 2 * stats.norm.cdf(3 / 10**0.5) - 1, 0.03)


@pytest.mark.parametrize(
    ("names", "causal"), [("xyz", {}), ("yzx", {}), ([1, 3, 2], {"families": {"job": "categorical"}})]
)
def test_categories_change_as_little_as_they_can_whatever_their_names(names, causal):
    first, second, third = names
    jobs = [first] * 500 + [second] * 300 + [third] * 200 + [first] * 200 + [second] * 300 + [third] * 500
    frame = pd.DataFrame({"group": ["a"] * 1000 + ["b"] * 1000, "job": jobs, "n": 4})
    result = audit(frame, lambda X: X.job.map({first: 2.5, second: 100, third: 0.5}), causal, count="n")
    assert covers(measured(result, SHIFT), 0.3 * 2, 0.05)


def test_a_number_with_a_lump_at_zero_keeps_its_rank():
    def gains(b, rank):
        return np.maximum(rank - np.where(b, 0.9, 0.7), 0) * 1000

    rank, asked = np.random.default_rng(1).random(len(B)), []
    frame = pd.DataFrame({"group": CHAIN.group, "gains": gains(B, rank).round().astype(int)})
    result = audit(frame, lambda X: asked.append(X.gains) or (X.gains > 0) + 0.5)
    assert covers(measured(result, SHIFT), 0.2, 0.03)
    assert all(gains.dtype == frame.gains.dtype and gains.isin(frame.gains).all() for gains in asked)


def test_the_interval_reaches_zero_where_the_group_has_no_effect():
    lows = []
    for seed in range(20):
        random = np.random.default_rng(seed)
        frame = pd.DataFrame({"group": random.choice(["a", "b"], 300), "job": random.choice(list("stuvwxyz"), 300)})
        found = measured(audit(frame, lambda X: X.job.map(ord) / 3), SHIFT)
        assert found.value > 0
        lows.append(found.low)
    assert lows.count(0) >= 18


def test_neither_row_order_nor_counts_matter():
    def model(X):
        return X.skill + (X.job == "nurse") + X["years worked"] / 5

    frame = applicants(500)[["group", "skill", "job", "years worked"]]
    counted = audit(frame.assign(n=20), model, count="n")
    repeated = audit(pd.concat([frame] * 20).sample(frac=1, random_state=0), model)
    for metric in (SHIFT, "counterfactual_flip_rate"):
        one, other = (measured(result, metric).model_dump(exclude={"scope"}) for result in (counted, repeated))
        assert one == pytest.approx(other)
    assert any("seeded sample" in (table.note or "") for table in counted.report.tables)


def test_a_band_takes_the_values_of_people_in_the_reference_band():
    frame = applicants(2000)[["age", "skill"]]
    result = audit(
        frame, lambda X: X.age / 10, sensitive="age:40", reference="age=40 and over", features=["age", "skill"]
    )
    older = frame.age >= 40
    truth = (frame.age[older].mean() - frame.age[~older].mean()) / 10
    assert covers(measured(result, "simple_flip_shift", "under 40", "age"), truth, 0.1)


def test_a_model_that_fails_on_new_rows_is_not_assessed():
    known = dict(zip(CHAIN.pay, CHAIN.school, strict=True))
    for model in (lambda X: [known[pay] for pay in X.pay], lambda X: X.pay.map(known)):
        reasons = {skipped.name: skipped.reason for skipped in audit(CHAIN, model).report.not_assessed}
        assert "counterfactual rows" in reasons[SHIFT]


def test_a_mistake_in_the_graph_is_bad_input():
    with pytest.raises(fairaudit.InputError, match="names 'schol'"):
        audit(CHAIN, lambda X: X.pay, {"edges": [["group", "schol"]]})


def test_on_the_law_school_data_the_causal_models_shift_under_a_fifth_as_much():
    law = pd.read_csv(public_file("law_data.csv"))[["race", "sex", "LSAT", "UGPA", "ZFYA"]]
    train, test = train_test_split(law, test_size=0.2, random_state=23)
    X, groups = train.drop(columns="ZFYA"), ["race", "sex"]
    unaware, *causal = (
        measured(audit(test, model, sensitive=groups, reference="race=White", label="ZFYA"), SHIFT, None, "race").value
        for model in (
            LinearRegression().fit(X[["LSAT", "UGPA"]], train.ZFYA),
            FairAddRegressor(groups).fit(X, train.ZFYA),
            FairKRegressor(groups, families={"LSAT": "poisson"}).fit(X, train.ZFYA),
        )
    )
    assert max(causal) < unaware / 5


def test_alternatives_share_one_causal_model_and_measure_as_they_would_with_their_own(monkeypatch):
    def shifts():
        roles = {"label": "label", "features": ["skill", "years worked", "job"], "mitigate": ["full", "fair-add"]}
        found = audit(applicants(), "logistic", **roles).measurements
        return found[found.metric.str.startswith(("counterfactual", "simple"))]

    made, make = [], worlds.Worlds
    monkeypatch.setattr(worlds, "Worlds", lambda premises: made.append(premises) or make(premises))
    shared = shifts()
    assert len(made) == 1
    monkeypatch.setattr(worlds.Premises, "equals", lambda *both: False)
    pd.testing.assert_frame_equal(shared, shifts())
    assert len(made) == 5


def test_other_people_get_their_own_causal_model():
    people = applicants()
    model = LinearRegression().fit(people[["skill"]], people.score)
    result = audit(people, model, label="score", task="regression", mitigate="full")
    sizes = result.measurements.query("metric == @SHIFT and group == 'b'").set_index("model")
    assert sizes.value["audited"] != sizes.value["unmitigated"]


def test_rounding_that_depends_on_a_rows_place_is_no_shift():
    def model(X):
        return 1 + X.age / 100 + 0 * X.skill + np.arange(len(X)) % 3 * 2.0**-52

    result = audit(applicants(), model, {"roots": ["age"]}, features=["age", "skill"], threshold=1.405)
    assert measured(result, SHIFT, "b").value == 0


def test_the_manuals_law_school_comparison_fits_the_papers_model():
    public_file("law_data.csv")
    page = (ROOT / "docs/algorithms/counterfactual.md").read_text(encoding="utf-8").replace("\\\n", " ")
    (command,) = [line for line in page.splitlines() if "--data law-school" in line]
    settings = re.findall(r"--set (\S+)", command)
    result = fairaudit.audit("law-school", model="linear", mitigate="fair-k", set=settings)
    equations = result.models["fair-k"].estimator.coefficients()
    assert equations.family.to_dict() == {"LSAT": "poisson", "UGPA": "gaussian", "(outcome)": "gaussian"}
    assert equations.sd["(outcome)"] == pytest.approx(1)


MITIGATORS = ["full", "non-descendants", "fair-k", "fair-add"]
FEATURES = ["age", "skill", "years worked", "job", "constant", "empty", "code", "member"]


def untidy():
    frame = applicants(900).assign(constant=1, empty=np.nan, code=[f"c{n}" for n in range(900)])
    frame["member"] = (frame.age > 40).astype("boolean").where(frame.index % 13 > 0)
    frame["years worked"] = frame["years worked"].astype("Int64").where(frame.index % 17 > 0)
    frame.loc[::11, ["skill", "job"]] = None
    frame.loc[:3, "group"], frame.loc[4, "group"], frame.loc[5:40, "group"] = "tiny", "one", None
    return frame[["group", "label", *FEATURES]]


def test_mitigators_cope_with_untidy_data_and_are_saved(tmp_path):
    frame = untidy()
    options = {"label": "label", "reference": [], "causal": {"edges": [["age", "label"]]}}
    result = audit(frame, "logistic", mitigate=MITIGATORS, **options)
    assert [alternative.name for alternative in result.report.mitigation.alternatives] == MITIGATORS
    assert measured(result, SHIFT, "tiny").value is None
    assert measured(result, SHIFT, model="non-descendants").value == 0
    assert measured(result, SHIFT, model="fair-add").value < measured(result, SHIFT, model="unmitigated").value / 3
    assert {found.reference for found in result.report.measurements if found.metric == SHIFT} == {"a"}
    for name in MITIGATORS:
        path = tmp_path / f"{name}.skops"
        path.write_bytes(result.files[f"models/{name}.skops"])
        decisions = result.models[name].predict(frame)
        assert (fairaudit.load_model(path).predict(frame) == decisions).all()
        again = audit(frame, path, label="label")
        assert measured(again, "selection_rate", "b").count == decisions[frame.group == "b"].sum()


def test_under_a_budget_people_meet_the_real_cohorts_bar():
    options = {"label": "label", "features": ["skill"], "budget": "30%", "mitigate": "full"}
    result = audit(applicants(3000), "logistic", **options)
    rates = [measured(result, "selection_rate", group, model="full").value for group in "ab"]
    gain = measured(result, "counterfactual_gain_rate", model="full").value
    assert gain == pytest.approx(rates[0] - rates[1], abs=0.04)


def test_a_rule_on_a_recorded_score_is_not_said_to_have_no_shift():
    options = {"label": "label", "score": "score", "threshold": 0.5, "features": ["skill"]}
    report = audit(applicants(600), None, mitigate=["thresholds", "fair-add"], **options).report
    assert {found.model for found in report.measurements if found.metric == SHIFT} == {"fair-add"}


def test_the_report_compares_the_models_and_says_which_is_unaware(tmp_path):
    frame = CHAIN[:800].assign(outcome=CHAIN.pay[:800] + NOISE[2, 800:1600])
    result = audit(frame, "linear", {"estimator": "boosting"}, label="outcome", mitigate=["unaware", *MITIGATORS])
    result.save(tmp_path, format="html")
    text = (tmp_path / "report.html").read_text(encoding="utf-8")
    for words in (
        "already the Unaware model",
        "every feature descends",
        "Counterfactual shift by group",
        "No causal graph was given",
        "Posterior mean of K",
        "The residual of pay",
    ):
        assert words in text
    assert "Counterfactual gain rate" not in text


@pytest.mark.parametrize(
    ("rates", "failing"),
    [((0.40, 0.34), {"impact_ratio"}), ((0.54, 0.435), {"impact_ratio", "statistical_parity_difference"})],
)
def test_the_strict_profile_fails_what_the_default_passes(rates, failing):
    frame = selections(a=(round(rates[0] * 2e6), 2e6), b=(round(rates[1] * 2e6), 2e6))
    assert audit_selections(frame).verdict == "pass"
    checks = audit_selections(frame, profile="strict").report.checks
    assert {check.metric for check in checks if check.verdict == "fail"} == failing


def test_loading_the_plugin_is_cheap():
    code = "import sys, fairaudit_plugins.counterfactual; print({'pandas', 'sklearn', 'pgmpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def reads_names(rows):
    return rows["text"].str.startswith("a").astype(float) * 0.8 + 0.1


def test_a_model_of_free_text_is_not_assessed_and_one_that_also_takes_numbers_gets_a_caution():
    frame = applicants(600).assign(text=lambda people: people.group + " wrote " + people.index.astype(str))
    roles = {"sensitive": "group", "model": reads_names, "threshold": 0.5, "positive_is": "favorable"}
    report = fairaudit.audit(frame, features="text", **roles).report
    assert not [found for found in report.measurements if found.metric == SHIFT]
    assert "could change none" in next(skipped.reason for skipped in report.not_assessed if skipped.name == SHIFT)
    report = fairaudit.audit(frame, features=["text", "skill"], **roles).report
    assert any("cannot rewrite text" in caution for caution in report.cautions)
