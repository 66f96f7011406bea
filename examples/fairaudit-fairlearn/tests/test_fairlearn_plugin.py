from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from fairaudit_fairlearn import EXPONENTIATED_GRADIENT, PARITY_RATIO
from fairlearn.metrics import demographic_parity_ratio
from fairlearn.reductions import DemographicParity, ExponentiatedGradient
from sklearn.linear_model import LogisticRegression

import fairaudit
from fairaudit.testing import check_metric, check_mitigator


def test_the_metric_keeps_the_contract():
    check_metric(PARITY_RATIO)


def test_the_mitigator_keeps_the_contract():
    check_mitigator(EXPONENTIATED_GRADIENT, options={"fairlearn": {"max_iter": 3}})


def test_the_metric_agrees_with_fairlearn():
    random = np.random.default_rng(0)
    group = random.integers(0, 3, 900)
    people = pd.DataFrame({"group": group, "hired": random.binomial(1, 0.3 + 0.1 * group)})
    result = fairaudit.audit(people, sensitive="group", decision="hired", positive_is="favorable")
    (found,) = result.measurements.query("metric == 'demographic_parity_ratio'").itertuples()
    assert found.value == pytest.approx(demographic_parity_ratio(people.hired, people.hired, sensitive_features=group))
    assert found.low < 0.3 / 0.5 < found.high


def test_each_persons_chance_is_fairlearns_and_the_draws_follow_it():
    random = np.random.default_rng(0)
    groups = random.choice(["a", "b"], 2000)
    X = pd.DataFrame({"skill": random.normal(groups == "a")})
    y = (random.normal(X["skill"]) > 0.5).astype(int)
    roles = {"features": ["skill"], "identity": ["skill"], "constraint": "demographic-parity", "budget": None}
    config = fairaudit.Config(options={"fairlearn": {"max_iter": 5}})
    training = SimpleNamespace(X=X, y=y, groups=groups, estimator=LogisticRegression(), config=config, **roles)
    ours = EXPONENTIATED_GRADIENT.fit(training, 0.05)
    theirs = ExponentiatedGradient(LogisticRegression(), DemographicParity(difference_bound=0.05), max_iter=5)
    chance = theirs.fit(X, y, sensitive_features=groups)._pmf_predict(X)[:, 1]
    assert ours.chance(X) == pytest.approx(chance)
    drawn = (chance > 0.01) & (chance < 0.99)
    assert ours.predict(X)[drawn].mean() == pytest.approx(chance[drawn].mean(), abs=0.05)
