import copy
import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
import skops.io
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import fairaudit
from fairaudit_plugins.allocation import AllocationModel, AllocationResults, compute_all_metrics
from fairaudit_plugins.allocation.metrics import FAIRNESS_METRICS
from fairaudit_plugins.allocation.objective import Cut, Starvation
from fairaudit_plugins.allocation.solver import Goal
from fairaudit_plugins.allocation.terms import GroupRate
from fairaudit_plugins.public_data import ADULT
from support import adult, applicants

PEOPLE = applicants()
X, Y, GROUPS = PEOPLE[["skill", "years worked", "job"]], PEOPLE.label, PEOPLE.group
PLAIN = AllocationModel(fairness_weight=0, efficiency_weight=0).fit(X, Y)


def population(n, n_groups, seed, skill_weight=1):
    """Need rises with the group's number, and one feature is a proxy for the group."""
    random = np.random.default_rng(seed)
    groups = random.integers(n_groups, size=n)
    level = 2 * groups / (n_groups - 1) - 1
    skill = random.normal(size=n)
    features = np.column_stack([skill, level + random.normal(0, 0.5, n), random.normal(size=n)])
    return features, (skill_weight * skill + level + random.logistic(size=n) > 0.5).astype(int), groups


@pytest.mark.filterwarnings("ignore:fit got fewer than two groups")
@parametrize_with_checks(
    [AllocationModel(), AllocationModel(resource_constraint=0.5)],
    expected_failed_checks=lambda model: (
        {
            "check_methods_subset_invariance": "under a budget, a decision depends on the rest of the cohort",
            "check_classifiers_train": "under a budget, predict is not the likelier class",
        }
        if model.resource_constraint
        else {}
    ),
)
def test_scikit_learns_contract(estimator, check):
    check(estimator)


def test_the_documented_parameters_and_defaults():
    assert AllocationModel().get_params() == {
        "fairness_weight": 0.5,
        "resource_constraint": None,
        "fairness_metric": "allocation_parity",
        "efficiency_weight": 0.3,
        "allocation_threshold": None,
        "random_state": None,
        "verbose": 0,
    }
    assert AllocationModel().set_params(fairness_weight=0.7, resource_constraint=100).resource_constraint == 100
    assert (AllocationResults(1, 1, 1, 1).group_metrics, AllocationResults(1, 1, 1, 1).metadata) == (None, None)


def test_from_fitting_to_the_trade_off_on_small_arrays():
    features, labels = make_classification(n_samples=200, n_features=10, random_state=42)
    groups = np.random.default_rng(0).binomial(1, 0.5, 200)
    model = AllocationModel(fairness_weight=0.3, resource_constraint=30, fairness_metric="allocation_parity")
    assert model.fit(features[:140], labels[:140], groups=groups[:140]) is model
    features, labels, groups = features[140:], labels[140:], groups[140:]
    decisions, chances = model.predict(features), model.predict_proba(features)
    assert decisions.sum() == 30
    assert chances.sum(axis=1) == pytest.approx(np.ones(60))

    results, metrics = model.evaluate(features, labels, groups=groups), compute_all_metrics(labels, decisions, groups)
    assert results.predictive_accuracy == np.mean(decisions == labels) > 0.7
    assert results.fairness_score == pytest.approx(
        1 - abs(decisions[groups == 0].mean() - decisions[groups == 1].mean())
    )
    assert results.allocation_efficiency == metrics["allocation_efficiency"] == labels[decisions == 1].mean()
    assert results.coverage == metrics["coverage"] == decisions[labels == 1].mean()
    assert results.group_metrics["group_1"]["n_samples"] == groups.sum()
    assert results.metadata["total_allocated"] == np.sum(chances[:, 1] >= results.metadata["threshold"]) == 30

    curve = model.get_fairness_accuracy_tradeoff(features, labels, groups=groups, weight_range=(0.0, 1.0), n_steps=11)
    assert {name: values.shape for name, values in curve.items()} == dict.fromkeys(
        ["weights", "accuracy", "fairness"], (11,)
    )
    assert curve["weights"] == pytest.approx(np.arange(11) / 10)


def test_without_groups_there_is_no_fairness_score():
    with pytest.warns(UserWarning, match="no effect"):
        results = AllocationModel().fit(X, Y).evaluate(X, Y)
    assert np.isnan(results.fairness_score)
    assert results.group_metrics is None


def test_with_both_weights_at_zero_it_is_logistic_regression():
    features, labels, groups = population(500, 2, 0)
    ours = AllocationModel(0, efficiency_weight=0).fit(features, labels, groups)
    theirs = make_pipeline(StandardScaler(), LogisticRegression(tol=1e-10)).fit(features, labels)
    assert ours.predict_proba(features) == pytest.approx(theirs.predict_proba(features), abs=1e-6)
    assert (ours.predict(features) == theirs.predict(features)).all()


@pytest.mark.parametrize("metric", FAIRNESS_METRICS)
@pytest.mark.parametrize("cuts", [[(None, 0.0)], [(0.2, None), (0.05, None)], [(0.1, 0.0)], [(0.9, 0.0)]])
def test_the_gradient_agrees_with_finite_differences(metric, cuts):
    features, labels, groups = population(400, 4, 1)
    random = np.random.default_rng(2)
    known = np.where(groups == 3, None, groups)
    solver = AllocationModel(0).fit(features, labels, known, sample_weight=random.uniform(0.2, 3, 400))._solver
    goal = Goal(tuple(Cut(*cut, 0.1) for cut in cuts), FAIRNESS_METRICS[metric], 0.4)
    objective, point = solver.objective(goal, solver.plain, 0.9), solver.plain + random.normal(0, 0.1, 4)
    value, gradient = solver.loss(objective, point)
    assert value > solver.loss(solver.objective(goal, solver.plain, 0), point)[0] + 0.01
    above, below = (approx_fprime(point, lambda at: solver.loss(objective, at)[0], step) for step in (1e-6, -1e-6))
    assert gradient == pytest.approx((above + below) / 2, rel=1e-4, abs=1e-6)


def test_the_gradient_of_starving_a_group_agrees_too():
    decisions = np.random.default_rng(0).random(30)
    rate = GroupRate.named("ppv", np.ones(30), np.arange(30) % 4, np.full(30, 1 / 30))
    penalty = Starvation(rate, rate.totals(decisions) * [3, 1, 0])
    value, gradient = penalty(decisions)
    assert value > 0
    assert gradient == pytest.approx(approx_fprime(decisions, lambda at: penalty(at)[0]), abs=1e-4)


@pytest.fixture(scope="module")
def adult_parts():
    parts = train_test_split(adult(), test_size=0.3, random_state=0)
    return [(part[ADULT.defaults["features"]], part.income, part.sex) for part in parts]


@pytest.mark.parametrize("as_share", [False, True])
def test_on_adult_the_weights_spread_evenly_from_the_whole_gap_to_none(adult_parts, as_share):
    train, test = adult_parts
    model = AllocationModel(resource_constraint=0.2 if as_share else len(test[0]) // 5).fit(*train)
    curve = model.get_fairness_accuracy_tradeoff(*test, n_steps=5)
    gaps = 1 - curve["fairness"]
    assert gaps[0] > 0.12
    assert gaps[-1] <= 0.03
    assert curve["accuracy"][-1] >= 0.81
    assert gaps == pytest.approx(gaps[0] * (1 - curve["weights"]), abs=0.02)


@pytest.mark.parametrize("metric", ["allocation_parity", "equality_of_opportunity", "equalized_odds"])
@pytest.mark.parametrize(("n_groups", "budget"), [(2, None), (2, 0.3), (5, None), (5, 0.3)])
def test_each_metric_narrows_its_own_gap_on_new_people(metric, n_groups, budget):
    model = AllocationModel(1, budget, metric).fit(*population(8000, n_groups, 0))
    before, after = 1 - model.get_fairness_accuracy_tradeoff(*population(30_000, n_groups, 1), n_steps=2)["fairness"]
    assert after < before / 2


@pytest.mark.parametrize(("n_groups", "budget"), [(2, None), (2, 0.3), (5, None), (5, 0.3)])
def test_predictive_parity_halves_its_gap_on_new_people(n_groups, budget):
    """Skill outweighs the group here, so every group has enough people who are surely in need."""
    train, test = population(8000, n_groups, 0, skill_weight=2), population(30_000, n_groups, 1, skill_weight=2)
    model = AllocationModel(0, budget, "predictive_parity").fit(*train)
    before, after = (fitted.evaluate(*test) for fitted in (model, model.refitted(1)))
    assert 1 - before.fairness_score > 0.1
    assert 1 - after.fairness_score < (1 - before.fairness_score) / 2
    for name, group in after.group_metrics.items():
        assert group["allocation_rate"] > before.group_metrics[name]["allocation_rate"] / 3


@pytest.mark.parametrize(("n_groups", "budget"), [(2, None), (2, 0.3), (5, None), (5, 0.3)])
def test_predictive_parity_narrows_its_gap_without_starving_a_group(n_groups, budget):
    """Need differs so much here that precision could only be equal if the first group got next to nothing."""
    model = AllocationModel(0, budget, "predictive_parity").fit(*population(8000, n_groups, 0))
    before, after = (fitted.evaluate(*population(30_000, n_groups, 1)) for fitted in (model, model.refitted(1)))
    assert after.fairness_score > before.fairness_score + 0.04
    for name, group in after.group_metrics.items():
        assert group["allocation_rate"] > before.group_metrics[name]["allocation_rate"] / 3


def test_demographic_parity_is_allocation_parity():
    first, second = (AllocationModel(fairness_metric=name) for name in ("demographic_parity", "allocation_parity"))
    assert (first.fit(X, Y, GROUPS).coef_ == second.fit(X, Y, GROUPS).coef_).all()


def test_a_small_budgets_gap_closes_too():
    model = AllocationModel(1, 0.02).fit(*population(20_000, 2, 0))
    before, after = 1 - model.get_fairness_accuracy_tradeoff(*population(50_000, 2, 1), n_steps=2)["fairness"]
    assert after < before / 5


@pytest.mark.parametrize("budget", [None, 0.2])
def test_the_efficiency_weight_cuts_waste(adult_parts, budget):
    features, labels, _ = adult_parts[0]
    model = AllocationModel(0, budget).fit(features, labels)
    models = [model.set_params(efficiency_weight=weight).refitted(0) for weight in (0, 0.3, 1)]
    wasted = [np.sum((model.predict(features) == ">50K") & (labels != ">50K")) for model in models]
    assert all(more > less for more, less in itertools.pairwise(wasted))


@given(st.lists(st.integers(0, 7), min_size=1, max_size=60), st.integers(0, 70), st.none() | st.floats(0, 1))
def test_the_budget_and_the_threshold_both_hold_in_any_cohort(rows, budget, threshold):
    cohort = X.iloc[rows]
    model = copy.copy(PLAIN).set_params(resource_constraint=budget, allocation_threshold=threshold)
    decisions, chances = model.predict(cohort), model.predict_proba(cohort)[:, 1]
    assert decisions.sum() <= budget
    assert decisions.tolist() == [
        np.sum(chances >= chance) <= budget and chance >= (threshold or 0) for chance in chances
    ]


@pytest.mark.parametrize(("share", "places"), [(0.29, 29), (0.299, 29), (0.001, 0)])
def test_a_budget_below_one_is_a_share_of_the_cohort(share, places):
    assert copy.copy(PLAIN).set_params(resource_constraint=share).predict(X[:100]).sum() == places


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ({"resource_constraint": 0}, 0),
        ({"resource_constraint": 10**6}, 200),
        ({"allocation_threshold": 0}, 200),
        ({"allocation_threshold": 1}, 0),
    ],
)
def test_a_rule_that_serves_everyone_or_nobody_still_fits(parameters, expected):
    assert AllocationModel(**parameters).fit(X[:200], Y[:200], GROUPS[:200]).predict(X[:200]).sum() == expected


def test_a_weight_of_two_is_the_row_twice():
    counts = np.random.default_rng(0).integers(0, 4, len(X))
    rows = np.repeat(np.arange(len(X)), counts)
    weighted = AllocationModel(0.7, 0.3).fit(X, Y, GROUPS, sample_weight=counts)
    repeated = AllocationModel(0.7, 0.3).fit(*(given.iloc[rows].reset_index(drop=True) for given in (X, Y, GROUPS)))
    assert weighted.predict_proba(X) == pytest.approx(repeated.predict_proba(X), abs=1e-4)


def test_the_trade_off_is_what_new_fits_give_and_leaves_the_model_alone():
    train, test = population(600, 2, 0), population(600, 2, 1)
    model = AllocationModel(0.5, 100).fit(*train)
    before = pickle.dumps(model)
    curve = model.get_fairness_accuracy_tradeoff(
        test[0], test[1], groups_val=test[2], weight_range=(0.2, 0.8), n_steps=2
    )
    fresh = [AllocationModel(weight, 100).fit(*train).evaluate(*test) for weight in (0.2, 0.8)]
    assert curve["accuracy"].tolist() == [result.predictive_accuracy for result in fresh]
    assert curve["fairness"].tolist() == [result.fairness_score for result in fresh]
    assert pickle.dumps(model) == before


def test_a_saved_model_decides_alike_and_holds_no_training_rows():
    model = AllocationModel(resource_constraint=300).fit(X, Y, GROUPS)
    skops.io.dump(model, "model.skops")
    assert len(pickle.dumps(model)) < len(X)
    for loaded in fairaudit.load_model("model.skops"), pickle.loads(pickle.dumps(model)):
        assert (loaded.predict(X) == model.predict(X)).all()
        with pytest.raises(fairaudit.InputError, match="fit again"):
            loaded.get_fairness_accuracy_tradeoff(X, Y, GROUPS)
    assert len(model.get_fairness_accuracy_tradeoff(X, Y, GROUPS, n_steps=1)["weights"]) == 1


def test_pandas_arguments_are_aligned_and_not_changed():
    given_X = X.copy()
    model, shuffled = AllocationModel().fit(X, Y, GROUPS), AllocationModel().fit(given_X, Y[::-1], GROUPS[::-1])
    assert (model.coef_ == shuffled.coef_).all()
    assert model.evaluate(X, Y, GROUPS) == model.evaluate(X, Y[::-1], GROUPS[::-1])
    pd.testing.assert_frame_equal(given_X, X)


def test_groups_reach_it_through_a_pipeline_and_a_search():
    features, labels, groups = population(900, 2, 0)
    pipeline = make_pipeline(StandardScaler(), AllocationModel())
    search = GridSearchCV(pipeline, {"allocationmodel__fairness_weight": [0, 1]}, cv=2)
    scores = search.fit(features, labels, allocationmodel__groups=groups).cv_results_["mean_test_score"]
    assert scores[0] > scores[1] + 0.02


@pytest.mark.parametrize("routing", [False, True])
def test_a_search_passes_sensitive_features_on(routing):
    features, labels, groups = population(900, 2, 0)
    with sklearn.config_context(enable_metadata_routing=routing):
        search = GridSearchCV(AllocationModel(1), {"efficiency_weight": [0.3]}, cv=2)
        search.fit(features, labels, sensitive_features=groups)
    assert (search.best_estimator_.coef_ == AllocationModel(1).fit(features, labels, groups).coef_).all()
    assert search.best_estimator_.evaluate(features, labels, sensitive_features=groups).fairness_score > 0.95


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_groups_that_a_search_keeps_for_its_splitter_get_a_warning_with_the_remedy():
    features, labels, groups = population(300, 2, 0)
    with pytest.warns(UserWarning, match="no effect. Pass them as sensitive_features"):
        GridSearchCV(AllocationModel(), {"fairness_weight": [1]}, cv=2).fit(features, labels, groups=groups)


def test_the_groups_are_given_under_one_name_only():
    with pytest.raises(fairaudit.InputError, match="groups and sensitive_features are the same"):
        AllocationModel().fit(X, Y, GROUPS, sensitive_features=GROUPS)


def test_a_group_of_two_does_not_bend_the_model():
    features, labels, groups = population(4000, 2, 0)
    with_tiny = groups.copy()
    with_tiny[np.argsort(features[:, 0])[-2:]] = 9
    plain, tiny = (AllocationModel(1, 0.3).fit(features, labels, names) for names in (groups, with_tiny))
    assert tiny.score(features, labels) > plain.score(features, labels) - 0.01


def test_verbose_says_what_was_done(capsys):
    lines = []
    for level in range(3):
        AllocationModel(verbose=level).fit(X, Y, GROUPS)
        lines.append(len(capsys.readouterr().out.splitlines()))
    assert lines == [0, 1, 2]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("fairness_weight", 1.5),
        ("fairness_weight", None),
        ("efficiency_weight", -1),
        ("allocation_threshold", 50),
        ("resource_constraint", -1),
        ("resource_constraint", "20%"),
        ("fairness_metric", "parity"),
    ],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(fairaudit.InputError, match=name):
        AllocationModel(**{name: value}).fit(X, Y, GROUPS)


def test_labels_of_another_kind_are_refused():
    with pytest.raises(fairaudit.InputError, match="classes"):
        PLAIN.evaluate(X, Y.map({0: "no", 1: "yes"}))
