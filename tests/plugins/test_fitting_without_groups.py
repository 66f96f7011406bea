"""No estimator fits with nothing to make equal, and says nothing of it."""

import pytest
import sklearn
from sklearn.base import clone
from sklearn.model_selection import cross_validate

from fairaudit_plugins.allocation import AllocationModel
from fairaudit_plugins.counterfactual import FairAddClassifier, FairKClassifier
from fairaudit_plugins.fair_trees import FairDecisionTreeClassifier, FairRandomForestClassifier
from fairaudit_plugins.latent_label import LatentLabelClassifier
from fairaudit_plugins.repair import CorrelationRemover, QuantileRepair
from fairaudit_plugins.reweighing import ReweighingClassifier
from support import applicants

PEOPLE = applicants(400)
X, Y = PEOPLE[["skill", "years worked"]], PEOPLE.label
TOLD_IN_FIT = [
    AllocationModel(),
    FairDecisionTreeClassifier(),
    FairRandomForestClassifier(n_estimators=3, random_state=0),
    ReweighingClassifier(),
]
READ_FROM_X = [CorrelationRemover, QuantileRepair, LatentLabelClassifier, FairAddClassifier, FairKClassifier]


@pytest.mark.parametrize("model", TOLD_IN_FIT)
def test_sensitive_features_with_one_known_group_get_a_warning(model):
    with pytest.warns(UserWarning, match="fewer than two groups"):
        clone(model).fit(X, Y, sensitive_features=PEOPLE.group.where(PEOPLE.group == "a"))


@pytest.mark.parametrize("kind", READ_FROM_X)
def test_a_sensitive_column_with_one_group_gets_a_warning(kind):
    with pytest.warns(UserWarning, match="fewer than two groups"):
        kind(["group"]).fit(X.assign(group="a"), Y)


@pytest.mark.parametrize("model", TOLD_IN_FIT)
def test_metadata_routing_passes_sensitive_features_without_a_request(model):
    train, params = list(range(300)), {"sensitive_features": PEOPLE.group}
    with sklearn.config_context(enable_metadata_routing=True):
        found = cross_validate(model, X, Y, params=params, cv=[(train, [300])], return_estimator=True)
    direct = clone(model).fit(X[:300], Y[:300], sensitive_features=PEOPLE.group[:300])
    assert found["estimator"][0].predict_proba(X) == pytest.approx(direct.predict_proba(X))
