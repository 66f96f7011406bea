from itertools import product

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics
from fairlearn.postprocessing import ThresholdOptimizer
from hypothesis import given
from hypothesis import strategies as st
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

from fairaudit import InputError
from fairaudit_plugins.thresholds import GroupThresholds
from fairaudit_plugins.thresholds.solver import Curve, best_mix, best_plain
from support import applicants

GAPS = {
    "demographic-parity": metrics.demographic_parity_difference,
    "equal-opportunity": metrics.equal_opportunity_difference,
    "equalized-odds": metrics.equalized_odds_difference,
}
PEOPLE = applicants(12_000)
SCORER = FrozenEstimator(LogisticRegression().fit(PEOPLE[["skill"]], PEOPLE.label))
people = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 1)), min_size=1, max_size=10)


@pytest.mark.filterwarnings("ignore:Not seen in training")
@parametrize_with_checks(
    [GroupThresholds()],
    expected_failed_checks=lambda _: {
        "check_classifiers_train": "one of its two continuous columns becomes the group, so every row is a group"
    },
)
def test_scikit_learns_contract(estimator, check):
    check(estimator)


@given(st.lists(people, min_size=2, max_size=3), st.sampled_from(list(GAPS)[:2]), st.sampled_from([0, 0.1, 0.3]))
def test_plain_thresholds_agree_with_trying_every_combination(groups, constraint, tolerance):
    groups = [np.array(group).T for group in groups]
    best = -np.inf
    for cuts in product(range(7), repeat=len(groups)):
        among = [
            (scores >= cut)[(y == 1) | (constraint == "demographic-parity")]
            for (scores, y), cut in zip(groups, cuts, strict=True)
        ]
        if np.ptp([selected.mean() for selected in among if len(selected)] or [0]) <= tolerance + 1e-9:
            best = max(
                best, sum((2 * y - 1)[scores >= cut].sum() for (scores, y), cut in zip(groups, cuts, strict=True))
            )
    curves = [Curve.of(scores.astype(float), y) for scores, y in groups]
    assert best_plain(curves, constraint, tolerance)[1] == best


@pytest.mark.parametrize("constraint", GAPS)
@pytest.mark.parametrize("sensitives", [["group"], ["group", "job"]])
def test_plain_thresholds_meet_the_tolerance_or_a_mix_nearly_does(constraint, sensitives):
    X = PEOPLE[["skill", "group", "job"]]
    model = GroupThresholds(SCORER, sensitives=sensitives, constraint=constraint, tolerance=0.03).fit(X, PEOPLE.label)
    gap = GAPS[constraint](PEOPLE.label, model.predict(X), sensitive_features=X[sensitives])
    assert gap <= (0.07 if model.is_random_ else 0.03 + 1e-9)
    assert model.is_random_ <= (constraint == "equalized-odds")


@pytest.mark.parametrize(
    ("ours", "theirs"), [("demographic-parity", "demographic_parity"), ("equalized-odds", "equalized_odds")]
)
def test_the_best_mix_is_as_accurate_as_fairlearns(ours, theirs):
    X, y = PEOPLE[["skill"]], PEOPLE.label
    peer = ThresholdOptimizer(estimator=SCORER, prefit=True, constraints=theirs, predict_method="predict_proba")
    chance = peer.fit(X, y, sensitive_features=PEOPLE.group)._pmf_predict(X, sensitive_features=PEOPLE.group)[:, 1]
    hulls = [Curve.of(rows.skill.to_numpy(), rows.label.to_numpy()).hull() for _, rows in PEOPLE.groupby("group")]
    assert best_mix(hulls, ours, 0)[1] / len(y) == pytest.approx(chance @ (2 * y - 1) / len(y), abs=0.001)


def test_a_random_draw_follows_the_person_and_the_seed_and_not_the_position():
    X = pd.DataFrame({"skill": np.sign(PEOPLE.skill), "group": PEOPLE.group, "id": PEOPLE.index})
    model = GroupThresholds(SCORER, sensitives=["group"], id_column="id").fit(X, PEOPLE.label)
    decisions = model.predict(X)
    assert model.is_random_
    assert (model.predict(X[::-1])[::-1] == decisions).all()
    assert (model.predict(X[100:150].reset_index(drop=True)) == decisions[100:150]).all()
    assert (model.set_params(random_state=1).predict(X) != decisions).any()
    assert model.rule().groupby("group").share.sum().tolist() == pytest.approx([1, 1, 1])


def test_a_new_group_gets_the_stated_fallback_and_a_missing_score_an_error():
    X = PEOPLE[["skill", "group"]]
    model = GroupThresholds(SCORER, sensitives=["group"]).fit(X, PEOPLE.label)
    with pytest.warns(UserWarning, match="Not seen in training.*c"):
        assert model.predict(pd.DataFrame({"skill": [-2, 2], "group": "c"})).tolist() == [0, 1]
    with pytest.raises(InputError, match="no column 'group'"):
        model.predict(X[["skill"]])


def test_integer_groups_are_the_same_as_text_groups():
    X = PEOPLE[["skill"]].assign(group=(PEOPLE.group == "a") * 1)
    model = GroupThresholds(SCORER, sensitives=["group"]).fit(X, PEOPLE.label)
    assert (model.predict(X.astype({"group": str})) == model.predict(X.astype({"group": float}))).all()
