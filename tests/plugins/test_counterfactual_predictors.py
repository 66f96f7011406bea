import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats
from scipy.special import expit
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from fairaudit import InputError, NotApplicable
from fairaudit_plugins.counterfactual import (
    FairAddClassifier,
    FairAddRegressor,
    FairKClassifier,
    FairKRegressor,
    FullClassifier,
    FullRegressor,
    NonDescendantsClassifier,
    NonDescendantsRegressor,
    latent,
)
from support import adult, public_file

FAMILIES = {"visits": "poisson", "passed": "bernoulli"}


def students(n, seed=0):
    random = np.random.default_rng(seed)
    b, k = random.random(n) < 0.4, random.normal(size=n)
    X = pd.DataFrame(
        {
            "group": np.where(b, "b", "a"),
            "grade": 50 - 6 * b + 8 * k + random.normal(0, 5, n),
            "visits": random.poisson(np.exp(1 + 0.5 * b - 0.4 * k)),
            "passed": (random.random(n) < expit(0.3 - b + 1.2 * k)).astype(int),
        }
    )
    return X, pd.Series(2 - b + 1.5 * k + random.normal(0, 0.8, n))


X, Y = students(600)
REGRESSORS = [
    FullRegressor("group"),
    NonDescendantsRegressor("group", roots=["grade"]),
    FairAddRegressor("group", edges=[("group", "grade"), ("grade", "passed")]),
    FairKRegressor("group", families=FAMILIES),
]


@pytest.mark.filterwarnings("ignore:Not seen in training", "ignore:Left out")
@parametrize_with_checks([FullRegressor([0]), FairAddClassifier([0]), FairKRegressor([0])])
def test_scikit_learns_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("model", "rmse", "within"),
    [
        (FullRegressor(["race", "sex"]), 0.8667, 0.002),
        (NonDescendantsRegressor(["race", "sex"], roots=["LSAT", "UGPA"]), 0.8840, 0.002),
        (FairAddRegressor(["race", "sex"]), 0.9064, 0.002),
        (FairKRegressor(["race", "sex"]), 0.9155, 0.01),
        (FairKRegressor(["race", "sex"], families={"LSAT": "poisson"}, outcome_sd=1), 0.9155, 0.002),
    ],
)
def test_the_known_errors_on_the_law_school_data(model, rmse, within):
    train, test = train_test_split(pd.read_csv(public_file("law_data.csv")), test_size=0.2, random_state=23)
    model.fit(train[["race", "sex", "LSAT", "UGPA"]], train.ZFYA)
    assert root_mean_squared_error(test.ZFYA, model.predict(test)) == pytest.approx(rmse, abs=within)


def test_fair_k_recovers_the_parameters_of_a_known_model():
    X, y = students(20_000)
    X.loc[::7, "grade"] = X.loc[::5, "visits"] = np.nan
    found = FairKRegressor("group", families=FAMILIES).fit(X, y).coefficients()
    assert found["K"].tolist() == pytest.approx([8, -0.4, 1.2, 1.5], rel=0.05)
    assert (found["group=b"] - found["group=a"]).tolist() == pytest.approx([-6, 0.5, -1, -1], rel=0.08)
    assert (found["intercept"] + found["group=a"]).tolist() == pytest.approx([50, 1, 0.3, 2], rel=0.01, abs=0.05)
    assert found["sd"].dropna().tolist() == pytest.approx([5, 0.8], rel=0.05)


def test_k_rises_with_the_outcome_whichever_way_that_points():
    up, down = (FairKClassifier("group", families=FAMILIES).fit(X, y) for y in (Y > 2, Y <= 2))
    assert up.coefficients().loc["grade", "K"] == pytest.approx(8, rel=0.2)
    assert down.posterior(X)["mean"].tolist() == pytest.approx((-up.posterior(X)["mean"]).tolist(), abs=1e-3)


@pytest.mark.parametrize("with_outcome", [False, True])
def test_the_posterior_is_that_of_direct_integration(with_outcome):
    model = FairKRegressor("group", families=FAMILIES).fit(X, Y)
    found, k = model.coefficients(), np.linspace(-12, 12, 6001)
    people = pd.concat([X[:5], X[:1].assign(visits=90), X[:1].assign(grade=np.nan, visits=0)], ignore_index=True)
    posterior = model.posterior(people, Y[:7] if with_outcome else None)
    for row, person in people.iterrows():
        line = {
            name: terms.intercept + terms[f"group={person.group}"] + terms.K * k for name, terms in found.iterrows()
        }
        density = stats.norm.pdf(k) * stats.poisson.pmf(person.visits, np.exp(line["visits"]))
        density *= stats.bernoulli.pmf(person.passed, expit(line["passed"]))
        if not np.isnan(person.grade):
            density *= stats.norm.pdf(person.grade, line["grade"], found.sd["grade"])
        if with_outcome:
            density *= stats.norm.pdf(Y[row], line["(outcome)"], found.sd["(outcome)"])
        area, mean, square = (integrate.simpson(density * k**power, x=k) for power in range(3))
        expected = [mean / area, (square / area - (mean / area) ** 2) ** 0.5]
        assert posterior.loc[row].tolist() == pytest.approx(expected, abs=1e-4)


def test_fair_k_does_not_depend_on_a_gaussians_units():
    plain = FairKRegressor("group").fit(X, Y).predict(X)
    scaled = X.assign(grade=X.grade * 1e6 + 3e9)
    assert FairKRegressor("group").fit(scaled, Y * 1000).predict(scaled) == pytest.approx(plain * 1000, abs=0.1)


def test_fair_add_is_a_regression_on_the_residuals_after_each_features_parents():
    model = REGRESSORS[2].fit(X[:400], Y[:400])
    coded = X.assign(group=X.group == "b")
    residuals = pd.DataFrame(
        {
            name: coded[name] - LinearRegression().fit(coded[[cause]][:400], coded[name][:400]).predict(coded[[cause]])
            for name, cause in [("grade", "group"), ("visits", "group"), ("passed", "grade")]
        }
    )
    assert model.inputs(X).to_numpy() == pytest.approx(residuals.to_numpy(), abs=1e-7)
    expected = LinearRegression().fit(residuals[:400], Y[:400]).predict(residuals[400:])
    assert model.predict(X[400:]) == pytest.approx(expected)
    assert model.coefficients().loc["passed", "grade"] == pytest.approx(np.polyfit(X.grade[:400], X.passed[:400], 1)[0])


def test_codes_that_are_declared_categorical_are_read_as_text_is():
    codes = X.assign(visits=X.visits % 4)
    declared = FairAddRegressor("group", families={"visits": "categorical"}).fit(codes, Y)
    text = codes.assign(visits="v" + codes.visits.astype(str))
    assert declared.predict(codes) == pytest.approx(FairAddRegressor("group").fit(text, Y).predict(text))


def test_non_descendants_follows_chains_and_needs_no_other_column():
    model = NonDescendantsClassifier("group", edges=[("group", "grade"), ("grade", "passed"), ("visits", "passed")])
    assert model.fit(X, Y > 2).non_descendants_ == ["visits"]
    assert (model.predict(X[["visits"]]) == model.predict(X)).all()
    with pytest.raises(NotApplicable, match="every feature descends"):
        NonDescendantsClassifier("group").fit(X, Y > 2)


@pytest.mark.parametrize("model", REGRESSORS)
def test_a_row_alone_gets_what_it_gets_in_a_batch(model):
    gappy = X.assign(grade=X.grade.where(X.index % 9 > 0), group=X.group.where(X.index % 7 > 0))
    before = gappy.copy()
    model = clone(model).fit(gappy, Y.sample(frac=1, random_state=0))
    batch = model.predict(gappy)
    assert [model.predict(gappy[row : row + 1])[0] for row in range(10)] == pytest.approx(batch[:10], abs=1e-9)
    assert clone(model).fit(gappy[::-1], Y).predict(gappy) == pytest.approx(batch, abs=1e-4)
    pd.testing.assert_frame_equal(gappy, before)


@pytest.mark.parametrize("model", [FullClassifier("group"), FairAddClassifier("group"), FairKClassifier("group")])
def test_groups_may_be_codes_and_a_new_one_is_treated_as_unknown(model):
    y = np.where(Y > 2, "yes", "no")
    coded = X.assign(group=X.group.map({"a": 7, "b": 3}))
    assert clone(model).fit(coded, y).predict_proba(coded) == pytest.approx(model.fit(X, y).predict_proba(X), abs=1e-4)
    with pytest.warns(UserWarning, match="Not seen in training"):
        unseen = model.predict_proba(X.assign(group="c"))
    assert unseen == pytest.approx(model.predict_proba(X.assign(group=None)))


def test_the_final_estimator_can_be_searched_over():
    pipeline = make_pipeline(FairKRegressor("group", Ridge()))
    search = GridSearchCV(pipeline, {"fairkregressor__estimator__alpha": [1e6, 1]}, cv=2).fit(X, Y)
    assert search.best_params_ == {"fairkregressor__estimator__alpha": 1}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"edges": [("grade", "visits"), ("visits", "grade")]}, "cycle: .*grade -> visits"),
        ({"edges": [("group", "grde")]}, "names 'grde'"),
        ({"edges": [("grade", "group")]}, "sensitive column, so it can have no cause"),
        ({"edges": [("group", "grade")], "roots": ["grade"]}, "root, so it can have no cause"),
        ({"edges": ["group", "grade"]}, "an edge is a cause and its effect"),
        ({"families": {"grade": "gamma"}}, "not a family"),
        ({"families": {"Grade": "poisson"}}, "not a feature"),
        ({"families": {"visits": "bernoulli"}}, "not bernoulli"),
        ({"families": {"grade": "poisson"}}, "negative values"),
        ({"outcome_sd": 0}, "above 0"),
    ],
)
def test_a_mistaken_model_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        FairKRegressor("group", **settings).fit(X.assign(grade=X.grade - 50), Y)


@pytest.mark.filterwarnings("error")
def test_fair_k_converges_where_the_outcome_is_nearly_a_step_in_k():
    people = adult()[:4000]
    columns = ["sex", "age", "education-num", "capital-gain", "hours-per-week"]
    assert FairKClassifier("sex").fit(people[columns], people.income).coefficients().loc["(outcome)", "K"] > 4


@pytest.mark.parametrize("steepness", [1, 6])
def test_refining_a_samples_fit_finds_the_mode_of_a_full_search(monkeypatch, steepness):
    random = np.random.default_rng(0)
    group, k = random.integers(2, size=7000), random.normal(size=7000)
    X = pd.DataFrame({"group": group, "grade": random.normal(k + group), "exam": random.normal(k - group)})
    y = random.logistic(steepness * k) > 0
    refined = FairKClassifier(["group"]).fit(X, y).coefficients()
    monkeypatch.setattr(latent, "PILOT", len(X))
    pd.testing.assert_frame_equal(refined, FairKClassifier(["group"]).fit(X, y).coefficients(), rtol=0, atol=0.005)
