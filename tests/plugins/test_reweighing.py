import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from fairaudit import NotApplicable
from fairaudit_plugins.reweighing import ReweighingClassifier, reweigh
from support import applicants

PEOPLE = applicants()
X = PEOPLE[["skill", "years worked"]]


@pytest.mark.filterwarnings("ignore:fit got no sensitive_features")
@parametrize_with_checks(
    [ReweighingClassifier()],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "the default pipeline standardises features without weights"
    },
)
def test_scikit_learns_contract(estimator, check):
    check(estimator)


def test_the_weights_of_kamiran_and_calders_example():
    sex = np.array(list("mmmmmfffff"), dtype=object)
    hired = np.array([1, 1, 1, 1, 0, 0, 0, 1, 0, 1])
    assert reweigh(hired, sex) == pytest.approx([0.75] * 4 + [2, 2 / 3, 2 / 3, 1.5, 2 / 3, 1.5])


@pytest.mark.parametrize("wrap", [lambda model: model, lambda model: GridSearchCV(model, {})])
def test_weights_reach_the_last_step_of_a_nested_pipeline(wrap):
    nested = make_pipeline(StandardScaler(), make_pipeline(LogisticRegression()))
    ours = ReweighingClassifier(wrap(nested)).fit(X, PEOPLE.label, PEOPLE.group)
    weights = reweigh(PEOPLE.label.to_numpy(), PEOPLE.group.to_numpy())
    scaled = StandardScaler().fit_transform(X)
    assert ours.predict_proba(X) == pytest.approx(
        LogisticRegression().fit(scaled, PEOPLE.label, weights).predict_proba(scaled)
    )


def test_an_estimator_that_takes_no_weights_is_not_silently_unweighted():
    with pytest.raises(NotApplicable, match="sample weights"):
        ReweighingClassifier(KNeighborsClassifier()).fit(X, PEOPLE.label, PEOPLE.group)


def test_series_in_another_order_are_aligned():
    straight = ReweighingClassifier().fit(X, PEOPLE.label, PEOPLE.group)
    shuffled = ReweighingClassifier().fit(X, PEOPLE.label[::-1], PEOPLE.group.sample(frac=1, random_state=0))
    assert shuffled.predict_proba(X) == pytest.approx(straight.predict_proba(X))
    with pytest.raises(ValueError, match="different indexes"):
        ReweighingClassifier().fit(X[5:], PEOPLE.label[5:], pd.Series(PEOPLE.group[5:].to_numpy()))
