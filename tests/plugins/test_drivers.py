"""A gap's parts are its Shapley values, add up to it, and reach the report."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest

import fairaudit
from fairaudit.report.html import render_html
from fairaudit.testing import check_metric
from fairaudit_plugins.drivers import fairaudit_metrics, metric, shapley, study
from fairaudit_plugins.drivers.shapley import split_gap
from fairaudit_templates.layout.page_one import explanation
from fairaudit_templates.layout.view import View
from support import UNCHECKED, Probe, measured, offering, run

FEATURES = ["skill", "years", "job", "unused"]
PAY = {"clerk": 0.0, "driver": 0.4, "nurse": -0.3, "glassblower": 9.0}
KEPT = ("gap_driver", "mean_prediction")


def people(n=900, seed=0):
    random = np.random.default_rng(seed)
    group = random.choice(["a", "b", "c"], n, p=[0.6, 0.3, 0.1])
    frame = pd.DataFrame(
        {
            "group": group,
            "skill": random.normal(np.where(group == "a", 1, 0)).round(2),
            "years": random.poisson(np.where(group == "b", 7, 5)),
            "job": random.choice(["clerk", "driver", "nurse", None], n),
            "unused": random.normal(np.where(group == "a", 3, 0)).round(1),
        }
    )
    frame.loc[::11, "skill"] = np.nan
    frame.loc[np.argmax(group == "b"), "job"] = "glassblower"
    return frame


def terms(rows):
    job = rows["job"].astype(object).map(PAY).fillna(-1.0).astype(float)
    return pd.DataFrame({"skill": 2 * rows["skill"].fillna(0.3), "years": 0.1 * rows["years"], "job": job, "unused": 0})


def linear(rows):
    return terms(rows).sum(axis=1).to_numpy()


def curved(rows):
    own = terms(rows)
    return (1 / (1 + np.exp(2 - own["skill"] * (1 + own["years"]) - own["job"]))).to_numpy()


def audit(frame, model, keep=(), **options):
    roles = {"sensitive": "group", "reference": "group=a", "positive_is": "favorable", "features": FEATURES}
    off = [name for name in UNCHECKED if name not in (*KEPT, *keep)]
    report = fairaudit.audit(frame, model=model, disable=off, **roles | {"threshold": 0.5} | options).report
    assert not report.failures
    return report


def drivers(report, group="b", field="value"):
    found = [one for one in report.measurements if (one.metric, one.group) == ("gap_driver", group)]
    return {one.scope.get("feature"): getattr(one, field) for one in found}


def why_not(report):
    (reason,) = [one.reason for one in report.not_assessed if one.name == "gap_driver"]
    return reason


def brute_force(score, features, group, reference):
    """The definition: every coalition, on every pair of people."""
    own, other = (index.ravel() for index in np.meshgrid(np.flatnonzero(group), np.flatnonzero(reference)))
    names, worth = list(features), {}
    for size in range(len(names) + 1):
        for taken in itertools.combinations(names, size):
            mixed = pd.DataFrame({name: features[name].to_numpy()[own if name in taken else other] for name in names})
            worth[frozenset(taken)] = np.average(score(mixed), weights=group[own] * reference[other])
    return np.array(
        [
            sum(
                (worth[taken | {name}] - value) / (len(names) * math.comb(len(names) - 1, len(taken)))
                for taken, value in worth.items()
                if name not in taken
            )
            for name in names
        ]
    )


@pytest.mark.parametrize("most_rows", [600, 100_000])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_linear_model_has_coefficient_times_difference_in_means(most_rows, weighted, monkeypatch):
    monkeypatch.setattr(shapley, "MOST_ROWS", most_rows + 100)
    frame = people(3000).assign(w=np.random.default_rng(1).uniform(0.2, 5, 3000) if weighted else 1.0)
    report = audit(frame, linear, **{"weight": "w"} if weighted else {})
    means = terms(frame).mul(frame["w"], axis=0).groupby(frame["group"]).sum()
    means = means.div(frame.groupby("group")["w"].sum(), axis=0)
    for group in "bc":
        assert drivers(report, group) == pytest.approx((means.loc[group] - means.loc["a"]).to_dict(), abs=1e-9)


def test_fractional_weights_agree_with_the_definition():
    features = people(120)[FEATURES]
    chance = 1 / (1 + np.exp(features["unused"].to_numpy() - 1))
    truth, found = brute_force(curved, features, chance, 1 - chance), split_gap(curved, features, chance, 1 - chance)
    assert (abs(found.parts - truth) <= 3 * found.error + 1e-12).all()
    assert found.error.max() < abs(truth).max() / 30
    assert found.parts.sum() == pytest.approx(truth.sum(), abs=1e-12) and found.parts[-1] == 0


def test_boosted_trees_agree_with_shap():
    import shap
    from sklearn.ensemble import GradientBoostingRegressor

    frame = people(260)
    features, group = terms(frame).assign(unused=frame["unused"]), (frame["group"] == "a").to_numpy()
    trees = GradientBoostingRegressor(n_estimators=40, max_depth=4, random_state=0).fit(features, curved(frame))
    background = shap.maskers.Independent(features[~group], max_samples=len(frame))
    explainer = shap.TreeExplainer(trees, background, feature_perturbation="interventional")
    theirs = explainer.shap_values(features[group]).mean(axis=0)
    found = split_gap(trees.predict, features, group, ~group)
    assert (abs(found.parts - theirs) <= 3 * found.error).all() and found.error.max() < abs(theirs).max() / 30


@pytest.mark.parametrize(("group_size", "reference_size", "most_rows"), [(40, 400, 4000), (2000, 2000, 400)])
def test_intervals_cover_the_populations_drivers(group_size, reference_size, most_rows):
    """For x y + z, with independent features, x's part is its shift times the midpoint of y's two means."""
    shifts, truth = np.array([1.0, 0.5, -0.3]), np.array([1.0 * 1.25, 0.5 * 1.5, -0.3])
    group, covered, margins, values = np.arange(group_size + reference_size) < group_size, [], [], []
    for seed in range(150):
        features = pd.DataFrame(np.random.default_rng([seed, 1]).normal(1 + np.outer(group, shifts)))
        split = split_gap(lambda rows: rows[0] * rows[1] + rows[2], features, group, ~group, seed, most_rows)
        found = split.estimate(group_size, reference_size)
        covered.append((found.low <= truth) & (truth <= found.high))
        margins.append(found.high - found.value)
        values.append(found.value)
    assert np.mean(covered) >= 0.93 and np.mean(covered, axis=0).min() >= 0.9
    assert (np.mean(margins, axis=0) < 1.6 * 1.96 * np.std(values, axis=0)).all()


def test_intervals_cover_a_driver_that_few_walks_meet():
    def decide(rows):
        return (rows[0] + rows[1] > 1) | ((rows[2] > 2) & (rows[0] > 0))

    group = np.arange(600) < 300
    features = pd.DataFrame(np.random.default_rng(1).normal(np.outer(group, [0.5, 0.5, 0.5])))
    truth = brute_force(decide, features, 1.0 * group, 1.0 * ~group)
    found = [split_gap(decide, features, group, ~group, seed, 250).estimate(1e9, 1e9) for seed in range(100)]
    assert np.mean([(one.low <= truth) & (truth <= one.high) for one in found], axis=0).min() >= 0.9


def test_the_parts_add_up_to_the_reported_gap_even_from_a_sample_of_rows(monkeypatch):
    monkeypatch.setattr("fairaudit.evidence.rows.MAX_ROWS", 400)
    report = audit(people(seed=1), curved)
    assert report.subject.sampled_rows
    for group in "bc":
        gap = measured(report, "mean_prediction", group).value - measured(report, "mean_prediction", "a").value
        assert sum(drivers(report, group).values()) == pytest.approx(gap, abs=1e-12)
    (chart,) = report.waterfalls
    assert sum(bar.value for bar in chart.bars) == pytest.approx(chart.total.value)


@pytest.mark.parametrize("positive_is", ["favorable", "adverse"])
def test_a_model_with_no_score_has_its_decisions_split(positive_is):
    frame = people()
    report = audit(frame, lambda rows: rows["skill"] > 0.5, threshold=None, positive_is=positive_is)
    rates = (frame["skill"] > 0.5).groupby(frame["group"]).mean()
    assert drivers(report) == pytest.approx(dict.fromkeys(FEATURES, 0) | {"skill": rates["b"] - rates["a"]})
    assert (report.waterfalls[0].summary is None) == (positive_is == "adverse")


def test_the_contract():
    check_metric(*fairaudit_metrics())


def test_order_and_counts_change_nothing_and_copies_of_a_person_add_no_evidence():
    once = people(400).assign(person=range(400))
    thrice = once.loc[once.index.repeat(3)].sample(frac=1, random_state=0)
    plain, by_person = audit(once, curved), audit(thrice, curved, id="person")
    counted, repeated = audit(once.assign(n=3), curved, count="n"), audit(thrice, curved, features=FEATURES[::-1])
    for field in ("value", "low"):
        assert drivers(counted, field=field) == pytest.approx(drivers(repeated, field=field), abs=1e-9)
        assert drivers(by_person, field=field) == pytest.approx(drivers(plain, field=field), abs=1e-9)
    assert drivers(counted, field="low")["skill"] > drivers(plain, field="low")["skill"]


def test_a_served_model_is_asked_once_or_not_at_all():
    def served(rows):
        asked.append(len(rows))
        return curved(rows)

    served.is_served, asked = True, []
    assert "--call-budget" in why_not(audit(people(), served, call_budget=500)) and len(asked) == 1
    asked.clear()
    assert drivers(audit(people(), served, call_budget=study.MOST_SERVED_ROWS)) and len(asked) == 2


def test_a_function_that_ranks_its_rows_is_skipped():
    frame = people().assign(unused=range(900))
    assert "who else" in why_not(audit(frame, lambda rows: pd.Series(linear(rows)).rank(pct=True).to_numpy()))


def test_a_model_that_cannot_score_mixed_rows_is_skipped():
    frame = people().assign(unused=lambda rows: rows["years"])
    report = audit(frame, lambda rows: np.where(rows["unused"] == rows["years"], curved(rows), np.nan))
    assert "mix two people" in why_not(report)


def test_the_bound_on_the_work_leaves_out_the_smallest_groups(monkeypatch):
    frame = people()
    frame.loc[:4, "group"] = "d"
    frame.loc[5:20, "group"] = "e"
    monkeypatch.setattr(study, "MOST_CELLS", 2800)
    report = audit(frame, curved)
    assert [len(drivers(report, group)) for group in "bc"] == [4, 4]
    assert [drivers(report, group, "note") for group in "de"] == [{None: metric.TOO_FEW}, {None: metric.TOO_MANY}]
    monkeypatch.setattr(study, "MOST_CELLS", 500)
    assert "too many" in why_not(audit(frame, curved))


def test_a_gap_that_no_walk_meets_is_blamed_on_no_feature():
    features = pd.DataFrame(np.random.default_rng(0).normal(size=(20_000, 2)))
    features.iloc[0], group = 9, np.arange(20_000) < 10_000
    found = split_gap(lambda rows: (rows > 8).all(axis=1), features, group, ~group, most_rows=200)
    assert np.isnan(found.parts).all()


def test_page_one_names_the_driver_and_whether_it_is_a_proxy():
    frame = people()
    report, without = audit(frame, linear, keep=["proxies"]), audit(frame, linear)
    means = terms(frame).groupby(frame["group"]).mean()
    worst = means.sum(axis=1).idxmin()
    parts = means.loc[worst] - means.loc["a"]
    claim = (
        f"between {worst} and a (group), the model's use of skill accounts for about {parts['skill'] / parts.sum():.0%}"
    )
    assert claim in explanation(View(report)) and claim in explanation(View(without))
    assert "skill is a proxy for group" in explanation(View(report)) and "proxy" not in explanation(View(without))
    assert {bar.name for bar in report.waterfalls[0].bars if bar.remark} >= {"skill", "unused"}
    assert "job" not in {bar.name for bar in report.waterfalls[0].bars if bar.remark}
    page_one, _, rest = render_html(report).partition('id="overview"')
    assert "use of skill" in page_one.partition("Cautions, and")[0] and report.waterfalls[0].title in rest


def test_there_is_no_sentence_without_a_real_gap():
    frame = people().assign(group=np.random.default_rng(5).choice(["a", "b", "c"], 900))
    assert [chart.summary for chart in audit(frame, curved).waterfalls] == [None]


def test_the_terminal_says_it_too():
    off = [word for name in UNCHECKED if name not in KEPT for word in ("--disable", name)]
    frame = people().assign(label=lambda rows: (curved(rows) > 0.5).astype(int))
    frame.to_csv("people.csv", index=False)
    roles = ["--sensitive", "group", "--label", "label", "--positive-is", "favorable", "--format", "json"]
    output = run("run", "--data", "people.csv", "--model", "logistic", *roles, *off).output
    assert "use of skill accounts for" in " ".join(output.split())


def test_a_metric_reads_another_which_is_measured_once_whatever_their_order():
    read = []
    first = Probe(name="first", look=lambda evidence: read.extend(map(evidence.measured, ["second", "auc", "none"])))
    second = Probe(name="second", look=lambda evidence: [fairaudit.Measurement(metric="second", value=2)])
    audit(people(100), linear, plugins=offering(first, second))
    assert [[one.value for one in found] for found in read] == [[2], [], []] and len(second.seen) == 1


def test_a_metric_that_waits_for_itself_fails_alone():
    selfish = Probe(look=lambda evidence: evidence.measured("probe"))
    roles = {"sensitive": "group", "score": "years", "positive_is": "favorable", "disable": UNCHECKED}
    (failure,) = fairaudit.audit(people(100), plugins=offering(selfish), **roles).report.failures
    assert failure.name == "probe" and "waiting" in failure.error
