import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency
from sklearn.linear_model import LogisticRegression

import fairaudit
from fairaudit_plugins.synthetic import datasetgen_numerical

FEATURES = ["X1", "X2", "X3", "X4"]


def test_two_features_shift_with_gender_and_two_with_race():
    data = datasetgen_numerical(100_000, True, 2.0, 0)
    assert list(data) == ["Gender", "Race", *FEATURES, "Label"]
    by_gender, by_race = (data.groupby(column)[FEATURES].mean().to_numpy() for column in ("Gender", "Race"))
    assert by_gender == pytest.approx(np.outer([-1, 1], [1, 1, 0, 0]), abs=0.04)
    assert by_race == pytest.approx(np.outer([-1, -0.5, 0, 0.5, 1], [0, 0, 1, 1]), abs=0.04)
    assert data.groupby(["Gender", "Race"])[FEATURES].std().to_numpy() == pytest.approx(1, abs=0.03)


def test_the_log_odds_of_the_label_are_the_sum():
    data = datasetgen_numerical(50_000, random_state=0)
    model = LogisticRegression().fit(data[FEATURES], data["Label"])
    assert [*model.coef_[0], *model.intercept_] == pytest.approx([1, 1, 1, 1, 0], abs=0.05)


@pytest.mark.parametrize("informative", [False, True])
def test_the_groups_are_independent_of_the_rest_unless_informative(informative):
    data = datasetgen_numerical(20_000, informative, 3.0, 0)
    for column in [*FEATURES, "Label"]:
        table = pd.crosstab([data["Gender"], data["Race"]], data[column] > 0)
        assert (chi2_contingency(table).pvalue < 0.001) == informative


def test_the_seed_decides_the_rows():
    first, again, other = (datasetgen_numerical(50, random_state=seed) for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.parametrize("options", [{"n_samples": 0}, {"n_samples": 2.5}, {"separability": -1}])
def test_bad_arguments_are_named(options):
    with pytest.raises(fairaudit.InputError, match=next(iter(options))):
        datasetgen_numerical(**options)


def test_the_dataset_is_audited_by_name():
    report = fairaudit.audit("synthetic").report
    assert (report.verdict, report.complete, report.rows.audited) == ("fail", True, 5000)
    assert [attribute.name for attribute in report.attributes] == ["Gender", "Race", "Gender & Race"]
