"""Alternatives that a lender could ship: at the same volume, aimed at the check that failed, and of its own kind."""

import subprocess
import sys
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pytest
import skops.io
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import fairaudit
from fairaudit.mitigation import quality
from fairaudit.mitigation.ordinary import narrowed
from fairaudit.mitigation.volume import cut_at
from support import applicants, measured, run

FEATURES = ["income", "debt", "history", "area", "purpose"]
SLOW = ["counterfactual", "proxies", "subgroups", "gap_driver"]


def loan_book(n=12_000, seed=0):
    """7% default. `area` says much about race and little about repaying."""
    random = np.random.default_rng(seed)
    black = random.random(n) < 0.3
    book = pd.DataFrame(
        {
            "race": np.where(black, "Black", "White"),
            "sex": random.choice(["F", "M"], n),
            "income": random.normal(-0.15 * black),
            "debt": random.normal(size=n),
            "history": random.normal(size=n),
            "area": random.normal(-2.0 * black),
            "purpose": random.choice(["car", "home", "other"], n),
        }
    ).round(4)
    odds = 3.7 + 0.9 * book.income - 0.8 * book.debt + 0.7 * book.history + 0.3 * book.area
    return book.assign(repaid=(random.random(n) < expit(odds)).astype(int))


def scorecard(book):
    columns = make_column_transformer((StandardScaler(), FEATURES[:4]), (OneHotEncoder(), ["purpose"]))
    return make_pipeline(columns, LogisticRegression()).fit(book[FEATURES], book.repaid)


BOOK, MODEL = loan_book(), scorecard(loan_book(seed=1))
SCORES = MODEL.predict_proba(BOOK[FEATURES])[:, 1]
CUT = round(float(np.quantile(SCORES, 0.3)), 4)
LENDER = {"sensitive": ["race", "sex"], "reference": ["race=White", "sex=M"], "profile": "us-lending", "disable": SLOW}
LENDER |= {"label": "repaid", "positive_is": "favorable", "model": MODEL, "threshold": CUT}


def alternative(result, name):
    (found,) = [one for one in result.report.mitigation.alternatives if one.name == name]
    return found


@pytest.fixture(scope="module")
def everything():
    return fairaudit.audit(BOOK, mitigate="all", **LENDER)


def test_every_alternative_approves_as_many_as_the_audited_system(everything):
    mitigation = everything.report.mitigation
    assert everything.complete and len(mitigation.alternatives) > 10 and mitigation.quality == "auc"
    audited = measured(everything, "selection_rate", attribute=None, model="unmitigated").value
    assert audited == pytest.approx(0.7, abs=0.02)
    for one in mitigation.alternatives:
        own = measured(everything, "selection_rate", attribute=None, model=one.name)
        assert own.value == pytest.approx(audited, abs=0.02) == one.selection.volume, one.name
        assert one.selection.swapped_in - one.selection.swapped_out == round((own.value - audited) * own.n)
        assert np.mean(everything.models[one.name].predict(BOOK)) == pytest.approx(audited, abs=0.03), one.name
        precision = measured(everything, "precision", attribute=None, model=one.name).value
        assert one.selection.bad_rate == pytest.approx(1 - precision)
        assert list(one.other_gaps) == ["sex"]


def test_the_aim_is_the_check_that_failed_and_the_proxy_is_dropped(everything):
    mitigation, dropped = everything.report.mitigation, alternative(everything, "drop-features")
    assert (everything.verdict, mitigation.attribute) == ("fail", "race")
    assert [check.metric for check in mitigation.checks] == ["impact_ratio", "adverse_ratio"]
    assert (dropped.chosen.label, dropped.confirmed, dropped.uses_group) == ("Without area", True, "training")
    ratio = measured(everything, "adverse_ratio", "Black", "race", model="drop-features").value
    assert dropped.chosen.checked[1] == pytest.approx(ratio) and ratio < mitigation.unmitigated.chosen.checked[1] - 0.4
    assert "adverse ratio by race" in mitigation.conclusion and "at the same volume" in mitigation.conclusion


@pytest.mark.parametrize("name", ["drop-features", "retune"])
def test_a_search_saves_the_users_own_kind_of_model_and_records_every_try(everything, name):
    found = alternative(everything, name)
    assert len(found.settings) > 2 and all(one.label and one.validation_gap is not None for one in found.settings)
    Path("model.skops").write_bytes(everything.files[found.file])
    BOOK.to_csv("book.csv", index=False)
    script = """
import sys, pandas, skops.io
sys.modules["fairaudit"] = sys.modules["fairaudit_plugins"] = None
model = skops.io.load("model.skops", trusted=skops.io.get_untrusted_types(file="model.skops"))
scores = model.predict_proba(pandas.read_csv("book.csv")[model.feature_names_in_])[:, 1]
print(type(model).__name__, (scores >= float(sys.argv[1])).sum())
"""
    said = subprocess.run([sys.executable, "-c", script, str(found.threshold)], capture_output=True, text=True)
    assert said.stdout.split() == ["Pipeline", str(everything.models[name].predict(BOOK).sum())], said.stderr


def test_with_a_free_volume_the_change_in_volume_is_told():
    result = fairaudit.audit(BOOK, mitigate="thresholds", volume="free", **LENDER | {"profile": "default"})
    assert not result.report.mitigation.same_volume and alternative(result, "thresholds").selection.volume > 0.95


def test_the_searches_work_where_only_the_approved_have_outcomes():
    book = BOOK.assign(repaid=BOOK.repaid.where(SCORES >= CUT))
    result = fairaudit.audit(
        book, mitigate=["drop-features", "retune", "reweighing"], **LENDER | {"profile": "default"}
    )
    mitigation, dropped = result.report.mitigation, alternative(result, "drop-features")
    assert (mitigation.quality, mitigation.held_out) == ("auc", pytest.approx(3600, abs=1))
    assert mitigation.labeled == measured(result, "selection_rate", attribute=None, model="unmitigated").count
    assert "area" in dropped.chosen.label and dropped.confirmed and dropped.selection.bad_rate is None
    assert [(one.name, "do not stand for everyone" in one.reason) for one in mitigation.not_applicable] == [
        ("reweighing", True)
    ]
    assert "the gap is measured on everyone" in result.save(format="html")[0].read_text(encoding="utf-8")


def test_the_searches_work_where_groups_are_probabilities():
    chance = np.where(BOOK.race == "Black", 0.85, 0.1)
    book = BOOK.drop(columns=["race", "sex"]).assign(p_black=chance, p_white=1 - chance)
    groups = {"group_probability": ["Black=p_black", "White=p_white"], "reference": "estimated group=White"}
    result = fairaudit.audit(book, mitigate="all", **LENDER | groups | {"sensitive": None})
    assert result.complete and [one.name for one in result.report.mitigation.alternatives] == [
        "drop-features",
        "retune",
    ]
    dropped = alternative(result, "drop-features")
    assert "area" in dropped.chosen.label and dropped.confirmed
    rates = [
        measured(result, "selection_rate", name, "estimated group", model=dropped.name) for name in ("White", "Black")
    ]
    assert dropped.chosen.gap.value == pytest.approx(abs(rates[0].value - rates[1].value))


def test_a_lightgbm_file_gives_a_lightgbm_file():
    X = BOOK[FEATURES].astype({"purpose": "category"})
    lightgbm.LGBMClassifier(n_estimators=40, max_depth=3, verbose=-1).fit(X, BOOK.repaid).booster_.save_model("m.txt")
    result = fairaudit.audit(BOOK, mitigate="drop-features", **LENDER | {"model": "m.txt", "threshold": 0.92})
    found = alternative(result, "drop-features")
    booster = lightgbm.Booster(model_str=result.files["models/drop-features.txt"].decode())
    assert "area" not in booster.feature_name() and (booster.num_trees(), booster.params["max_depth"]) == (40, 3)
    decisions = booster.predict(X[booster.feature_name()]) >= found.threshold
    assert np.array_equal(decisions, result.models["drop-features"].predict(BOOK))


def test_retune_halves_the_users_grid_and_names_what_it_cannot_fit():
    grid = {"C": [1e-5, 1e-4, 1e-3, 0.01, 0.1, 1, 10, 100, -1]}
    result = fairaudit.audit(BOOK, mitigate="retune", options={"retune": {"grid": grid, "seeds": 1}}, **LENDER)
    found = alternative(result, "retune")
    sizes = [one.fitted_on for one in found.settings]
    assert [sizes.count(size) for size in sorted(set(sizes))] == [8, 4] and max(sizes) > 2.5 * min(sizes)
    assert [row[0] for row in found.tables[0].rows] == ["C=-1, seed 0"]
    misspelt = fairaudit.audit(BOOK, mitigate="retune", set="retune.grid.max_itr=[1]", **LENDER).report.mitigation
    assert "Did you mean 'max_iter'" in misspelt.not_applicable[0].reason


def test_positions_follow_the_columns_that_are_kept():
    names, kept = ["a", "b", "c"], ["a", "c"]
    trees = HistGradientBoostingClassifier(categorical_features=[2], monotonic_cst=[1, -1, 0])
    own = narrowed(trees, names, kept, meets_unseen=False)
    assert (own.categorical_features, own.monotonic_cst) == ([1], [1, 0])
    columns = make_column_transformer(("passthrough", [1, 2]), ("passthrough", slice(0, 1)))
    own = narrowed(Pipeline([("columns", columns), ("last", LogisticRegression())]), names, kept, meets_unseen=False)
    assert [chosen for _, _, chosen in own["columns"].transformers] == [[1], [0]]
    with pytest.raises(fairaudit.NotApplicable, match="positions that would move"):
        narrowed(make_pipeline(columns, trees), names, kept, meets_unseen=False)


def test_a_new_failure_is_named_with_its_size_and_its_cause():
    roles = {"sensitive": ["sex", "group"], "label": "label", "score": "score", "threshold": 0.5, "disable": SLOW}
    frame = applicants(9000).assign(sex=np.arange(9000) % 2)
    Path("two.toml").write_text(
        '[[checks]]\nmetric = "impact_ratio"\nat_least = 0.8\n'
        '[[checks]]\nmetric = "true_positive_rate_difference"\nwithin = 0.1\n'
    )
    frame["score"] = frame["label"] + np.random.default_rng(1).normal(0, 0.4, 9000)
    result = fairaudit.audit(frame, mitigate="thresholds", profile="two.toml", positive_is="favorable", **roles)
    mitigation = result.report.mitigation
    rates = [measured(result, "true_positive_rate", name, model="thresholds").value for name in "ab"]
    gap = rates[0] - rates[1]
    assert mitigation.attribute == "group" and abs(gap) > 0.1
    assert f"a gap of {abs(gap) * 100:.1f} points in true positive rates (a against b)" in mitigation.conclusion
    assert "pull against each other" in mitigation.conclusion and "still fail" not in mitigation.conclusion


@pytest.mark.parametrize("seed", range(20))
def test_a_cut_comes_as_near_to_the_volume_as_any(seed):
    random = np.random.default_rng(seed)
    scores, draws, places = (
        random.integers(0, random.integers(2, 300), 200) / 7,
        random.random(200),
        random.integers(1, 200),
    )
    reachable = [np.sum(scores >= value) for value in np.unique(scores)]
    found = np.sum(scores >= cut_at(scores, places, None).threshold)
    assert abs(found - places) == min(abs(count - places) for count in reachable)
    threshold, share = cut_at(scores, places, lambda: draws)
    assert abs(np.sum((scores > threshold) | ((scores == threshold) & (draws < (share or 1)))) - places) <= 1


@pytest.mark.parametrize("kind", ["accuracy", "auc", "rmse"])
def test_a_paired_interval_has_the_width_of_a_bootstrap_of_people(kind):
    random = np.random.default_rng(0)
    y = (random.random(500) < 0.3) * 1.0
    first = y + random.normal(size=500)
    outputs = [first, first + random.normal(0, 0.6, 500)]
    outputs = [(output > 0.5) * 1.0 for output in outputs] if kind == "accuracy" else outputs
    plain = {
        "accuracy": lambda y, d: np.mean(y == d),
        "auc": roc_auc_score,
        "rmse": lambda y, p: np.mean((y - p) ** 2) ** 0.5,
    }
    draws = [
        np.subtract(*(plain[kind](y[rows], own[rows]) for own in outputs))
        for rows in random.integers(0, 500, (400, 500))
    ]
    # Each person has three equal rows.
    copies = np.repeat(np.arange(500), 3)
    found = quality.difference(*(quality.measure(kind, y[copies], own[copies], 500) for own in outputs), copies)
    assert found.value == pytest.approx(np.subtract(*(plain[kind](y, own) for own in outputs)))
    assert (found.high - found.low) / 3.92 == pytest.approx(np.std(draws), rel=0.12)


def test_candidates_are_cut_at_the_same_volume_and_compared_in_pairs():
    other = LogisticRegression().fit(BOOK[FEATURES[:3]], BOOK.repaid)
    skops.io.dump(other, "challenger.skops")
    book = BOOK.assign(bureau=np.where(BOOK.index < 100, np.nan, BOOK.income - BOOK.debt))
    book.to_csv("book.csv", index=False)
    result = fairaudit.audit("book.csv", candidate=["challenger.skops", "Bureau"], **LENDER)
    compared, known = result.report.candidates, book[100:]
    assert (compared.people, compared.left_out, result.report.settings["candidate"]) == (
        11_900,
        100,
        ["challenger.skops", "bureau"],
    )
    approved = SCORES[100:] >= CUT
    for found, scores in zip(
        compared.others, [other.predict_proba(known[FEATURES[:3]])[:, 1], known.bureau], strict=True
    ):
        chosen = pd.Series(np.array(scores), known.index).rank(ascending=False) <= approved.sum()
        rates = chosen.groupby(known.race).mean()
        assert found.gap.value == pytest.approx(np.ptp(rates), abs=5e-4) and found.narrowing.low > 0
        change = roc_auc_score(known.repaid, scores) - roc_auc_score(known.repaid, SCORES[100:])
        assert found.quality_change.low < found.quality_change.value == pytest.approx(change)
        assert found.selection.bad_rate == pytest.approx(1 - known.repaid[chosen].mean(), abs=5e-4)
        ratio = measured(result, "impact_ratio", "Black", "race", model=found.name).value
        assert ratio == pytest.approx(rates.Black / rates.White, abs=1e-3)
    assert "challenger.skops" in result.save(format="html")[0].read_text(encoding="utf-8")


def test_a_candidate_needs_no_labels_and_follows_counts_and_a_reference_models_people():
    frame = applicants(2000).assign(n=np.arange(2000) % 3 + 1)
    roles = {"sensitive": "group", "positive_is": "favorable", "disable": SLOW, "candidate": "skill"}
    compared = fairaudit.audit(frame, decision="decision", count="n", **roles).report.candidates
    assert (compared.people, compared.others[0].selection.swapped_in, compared.others[0].quality.value) == (
        3999,
        0,
        None,
    )
    compared = fairaudit.audit(frame, model="logistic", features="skill", label="label", **roles).report.candidates
    assert (compared.people, compared.others[0].selection.swapped_in) == (600, 0)


@pytest.mark.parametrize(
    ("candidate", "message"),
    [("scor", "Did you mean 'score'"), ("label", "is the label"), ("job", "should hold numbers")],
)
def test_a_wrong_candidate_is_refused(candidate, message):
    roles = {"sensitive": "group", "decision": "decision", "label": "label", "positive_is": "favorable"}
    with pytest.raises(fairaudit.InputError, match=message):
        fairaudit.audit(applicants(200), candidate=candidate, **roles)


def test_a_candidate_that_points_the_other_way_is_refused_until_its_direction_is_given():
    frame = applicants(600).assign(risk=lambda frame: -frame.skill)
    roles = {"sensitive": "group", "decision": "decision", "positive_is": "favorable", "disable": SLOW}
    with pytest.raises(fairaudit.InputError, match="--candidate risk:low"):
        fairaudit.audit(frame, candidate="risk", **roles)
    for spec, swapped in [("risk:low", False), ("risk:high", True)]:
        (found,) = fairaudit.audit(frame, candidate=spec, **roles).report.candidates.others
        assert (found.name, found.selection.swapped_in > 0) == ("risk", swapped)


def test_a_search_that_cannot_be_made_says_why():
    result = fairaudit.audit(BOOK[:3000], mitigate="retune", set="retune.grid.C=[-1]", **LENDER)
    assert "No setting of the grid could be fitted" in result.report.mitigation.conclusion
    options = LENDER | {"model": lambda rows: MODEL.predict_proba(rows)[:, 1], "features": FEATURES}
    assert (
        "takes a fitted estimator"
        in fairaudit.audit(BOOK[:3000], mitigate="retune", **options).report.mitigation.conclusion
    )


def test_a_log_hears_of_each_mitigator():
    applicants(400).to_csv("people.csv", index=False)
    roles = ["--sensitive", "group", "--label", "label", "--positive-is", "favorable", "--model", "logistic"]
    outcome = run("run", "--data", "people.csv", *roles, "--mitigate", "thresholds", "--format", "json")
    assert "Trying thresholds (0 of 1 done)" in outcome.stderr
