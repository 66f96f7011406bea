import numpy as np
import pytest
from fairlearn import metrics
from scipy.optimize import linprog
from sklearn.utils.estimator_checks import parametrize_with_checks

from fairaudit_plugins.group_blind import GroupBlindClassifier, duals
from support import applicants

FEATURES = ["skill", "years worked"]
TRAIN, TEST = applicants(12_000), applicants(30_000, seed=1)


@pytest.mark.filterwarnings("ignore:fit got no sensitive_features")
@parametrize_with_checks([GroupBlindClassifier()])
def test_scikit_learns_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("constraint", "gap"),
    [
        ("demographic-parity", metrics.demographic_parity_difference),
        ("equal-opportunity", metrics.equal_opportunity_difference),
        ("equalized-odds", metrics.equalized_odds_difference),
    ],
)
def test_the_gap_closes_on_new_people_whose_group_is_not_given(constraint, gap):
    def gap_at(tolerance):
        model = GroupBlindClassifier(constraint=constraint, tolerance=tolerance)
        decisions = model.fit(TRAIN[FEATURES], TRAIN.label, TRAIN.group).predict(TEST[FEATURES])
        return gap(TEST.label, decisions, sensitive_features=TEST.group)

    assert gap_at(1) > 0.2
    assert gap_at(0.02) < 0.06


def test_the_duals_reach_the_linear_programs_optimum():
    random, n = np.random.default_rng(0), 4000
    chance = random.dirichlet([1, 1, 1], n)
    membership = chance / chance.mean(axis=0)
    benefit = np.tanh(random.normal(size=n) + chance @ [1.5, 0, -1.5])
    pairs = [(membership[:, a] - membership[:, b]) / n for a in range(3) for b in range(3) if a != b]
    optimum = -linprog(-benefit / n, A_ub=pairs, b_ub=[0.02] * 6, bounds=(0, 1)).fun
    problem = duals.Problem(benefit, membership, membership, np.zeros(3, dtype=int), chance.mean(axis=0))
    decided = benefit > membership @ duals.solve(problem, 0.02)[:-1]
    assert np.ptp(decided @ membership / n) < 0.026
    assert benefit @ decided / n == pytest.approx(optimum, abs=0.004)

    volume = {"A_eq": np.ones((1, n)) / n, "b_eq": [0.2]}
    optimum = -linprog(-benefit / n, A_ub=pairs, b_ub=[0.02] * 6, bounds=(0, 1), **volume).fun
    *found, price = duals.solve(problem, 0.02, volume=0.2)
    decided = benefit > membership @ found + price
    assert np.ptp(decided @ membership / n) < 0.026 and decided.mean() == pytest.approx(0.2, abs=0.005)
    assert benefit @ decided / n == pytest.approx(optimum, abs=0.004)
