import numpy as np
import pandas as pd
import pytest

from fairaudit import InputError
from fairaudit.preprocessing import read_target, read_weights
from fairaudit_plugins.allocation import AllocationModel
from fairaudit_plugins.counterfactual import FullRegressor
from fairaudit_plugins.fair_trees import FairDecisionTreeClassifier, FairRandomForestClassifier
from fairaudit_plugins.latent_label import LatentLabelClassifier
from fairaudit_plugins.reweighing import ReweighingClassifier

X = pd.DataFrame({"skill": [1.0, 2, 3, 4]})
BAD_WEIGHTS = {
    "negative": [1, 1, 1, -1],
    "missing": [1, 1, 1, np.nan],
    "infinite": [1, 1, 1, np.inf],
    "all zero": [0, 0, 0, 0],
    "two columns": np.ones((4, 2)),
}


def test_weights_are_one_by_default_and_follow_the_index():
    assert read_weights(None, X).tolist() == [1, 1, 1, 1]
    assert read_weights(pd.Series([0, 1, 2, 3], index=[3, 2, 1, 0]), X).tolist() == [3, 2, 1, 0]


@pytest.mark.parametrize("fault", BAD_WEIGHTS)
@pytest.mark.parametrize(
    "kind", [AllocationModel, FairDecisionTreeClassifier, FairRandomForestClassifier, ReweighingClassifier]
)
def test_every_estimator_refuses_bad_weights_alike(kind, fault):
    with pytest.raises(InputError, match="sample_weight must be one finite number for each row"):
        kind().fit(X, [0, 1, 0, 1], list("aabb"), sample_weight=BAD_WEIGHTS[fault])


def test_the_target_follows_the_index():
    assert read_target(pd.Series(list("abcd"), index=[3, 2, 1, 0]), X).tolist() == list("dcba")


@pytest.mark.parametrize("model", [ReweighingClassifier(), FullRegressor([0]), LatentLabelClassifier()], ids=str)
def test_every_estimator_refuses_a_missing_target_alike(model):
    with pytest.raises(InputError, match="requires y to be passed"):
        model.fit(X, None)
