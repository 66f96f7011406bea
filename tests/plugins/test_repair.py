import numpy as np
import pandas as pd
import pytest
from fairlearn import preprocessing
from scipy.stats import ks_2samp
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.utils.estimator_checks import parametrize_with_checks

import fairaudit
from fairaudit import InputError, NotApplicable
from fairaudit_plugins.repair import CorrelationRemover, QuantileRepair
from fairaudit_plugins.repair.model import RepairedModel
from support import applicants

X = applicants(4000)[["group", "skill", "years worked", "job"]]


@pytest.mark.filterwarnings("ignore:Not seen in training")
@parametrize_with_checks([CorrelationRemover(), QuantileRepair()])
def test_scikit_learns_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("strength", [0.4, 1])
def test_correlation_removal_agrees_with_fairlearn(strength):
    numeric = X.drop(columns="job").assign(group=(X.group == "a") * 1.0)
    theirs = preprocessing.CorrelationRemover(sensitive_feature_ids=["group"], alpha=strength).fit_transform(numeric)
    ours = CorrelationRemover(["group"], strength).fit_transform(X)
    assert ours[["skill", "years worked"]].to_numpy() == pytest.approx(theirs)
    assert ours.job.equals(X.job)


def test_quantile_repair_equalises_distributions_and_keeps_each_groups_order():
    repaired = QuantileRepair(["group"]).fit_transform(X).skill
    assert ks_2samp(repaired[X.group == "a"], repaired[X.group == "b"]).statistic < 0.01
    for _, rows in X.sort_values("skill").groupby("group"):
        assert (np.diff(repaired[rows.index]) >= 0).all()


def test_quantile_repair_moves_a_value_to_the_median_group():
    frame = pd.DataFrame({"group": np.repeat(list("abc"), 3), "x": [0, 1, 2, 10, 11, 12, 50, 60, 70]})
    assert QuantileRepair(["group"]).fit_transform(frame).x.tolist() == pytest.approx([10, 11, 12] * 3)


@pytest.mark.parametrize("kind", [CorrelationRemover, QuantileRepair])
def test_a_single_row_and_a_new_group(kind):
    repair = kind(["group"]).fit(X)
    pd.testing.assert_frame_equal(repair.transform(X[7:8]), repair.transform(X)[7:8])
    with pytest.warns(UserWarning, match="Not seen in training"):
        assert repair.transform(X[:3].assign(group="c")).skill.tolist() == X.skill[:3].tolist()


@pytest.mark.parametrize("kind", [CorrelationRemover, QuantileRepair])
def test_text_in_a_numeric_feature_is_explained(kind):
    with pytest.raises(InputError, match="'skill' was numeric in training"):
        kind(["group"]).fit(X).transform(X.assign(skill="high"))


@pytest.mark.parametrize("kind", [CorrelationRemover, QuantileRepair])
def test_the_callers_frame_is_not_changed(kind):
    given = X.copy()
    assert not kind(["group"]).fit_transform(given).skill.equals(X.skill)
    pd.testing.assert_frame_equal(given, X)


def logged():
    return make_pipeline(FunctionTransformer(np.log1p), LogisticRegression())


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_pipeline_that_cannot_be_fitted_to_the_repaired_values_is_not_applicable():
    people = applicants().assign(savings=lambda rows: (rows.age % 3) * np.where(rows.group == "a", 900, 100))
    model = logged().fit(people[["savings", "age"]], people.label)
    roles = {"sensitive": "group", "label": "label", "positive_is": "favorable"}
    report = fairaudit.audit(people, model=model, mitigate=["correlation-remover", "quantile-repair"], **roles).report
    assert report.complete
    (skipped,) = report.mitigation.not_applicable
    assert skipped.name == "correlation-remover"
    assert skipped.reason == "The model cannot take the repaired values. The repair makes savings negative for some."
    assert [alternative.name for alternative in report.mitigation.alternatives] == ["quantile-repair"]


SAVERS = pd.DataFrame({"group": list("aaabbb"), "savings": [50, 60, 70, 1, 2, 3]})


@pytest.mark.parametrize("method", ["predict", "predict_proba", "decision_function"])
@pytest.mark.parametrize("estimator", [logged(), make_pipeline(OneHotEncoder(), LogisticRegression())])
def test_so_is_one_that_fails_only_on_new_people(estimator, method):
    model = RepairedModel(CorrelationRemover(["group"]), estimator).fit(SAVERS, [0, 1] * 3)
    assert len(getattr(model, method)(SAVERS)) == 6
    with pytest.raises(NotApplicable, match="cannot take the repaired values"):
        getattr(model, method)(SAVERS.assign(group="a"))


def test_a_failure_that_the_repair_did_not_cause_is_passed_on():
    with pytest.raises(ValueError, match="could not convert"):
        RepairedModel(CorrelationRemover(["group"]), LogisticRegression()).fit(SAVERS.assign(job="clerk"), [0, 1] * 3)
    encoded = make_pipeline(OneHotEncoder(), LogisticRegression())
    model = RepairedModel(CorrelationRemover(["group"]), encoded).fit(SAVERS.assign(job="clerk"), [0, 1] * 3)
    with pytest.raises(ValueError, match="unknown categories"):
        model.predict(SAVERS.assign(job="nurse"))
