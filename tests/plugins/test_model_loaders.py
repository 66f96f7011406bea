import sys
from functools import partial
from pathlib import Path

import catboost
import joblib
import lightgbm
import numpy as np
import onnx
import pandas as pd
import pytest
import skl2onnx
import skops.io
import statsmodels.formula.api as smf
import xgboost
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.svm import LinearSVC

import fairaudit
from fairaudit import InputError
from fairaudit_plugins.model_loaders.portable import XGBoostModel
from support import UNCHECKED, applicants, measured, public_file

PEOPLE = applicants(800)
NUMBERS = ["years worked", "skill", "age"]
MIXED = PEOPLE[[*NUMBERS, "job"]]


def audit(model, frame=PEOPLE, **options):
    """From a file whose columns are in another order than the model's."""
    frame[frame.columns[::-1]].to_csv("people.csv", index=False)
    return fairaudit.audit(
        "people.csv", model=model, **{"sensitive": "group", "label": "label", "positive_is": "favorable"} | options
    )


def assert_reproduces(result, decisions, scores, label=PEOPLE.label):
    assert result.report.failures == []
    for group in "ab":
        assert measured(result, "selection_rate", group).count == decisions[PEOPLE.group == group].sum()
    assert measured(result, "auc", attribute=None).value == pytest.approx(roc_auc_score(label, scores), abs=1e-4)


def pipeline(last):
    return make_pipeline(
        make_column_transformer((OneHotEncoder(sparse_output=False), ["job"]), remainder="passthrough"), last
    )


@pytest.mark.parametrize(
    "last",
    [
        RandomForestClassifier(5),
        HistGradientBoostingClassifier(max_iter=5),
        LogisticRegression(),
        VotingClassifier([("only", LogisticRegression())], voting="soft"),
        StackingClassifier([("only", LogisticRegression())]),
        make_pipeline(SelectKBest(k=2), LogisticRegression()),
    ],
)
def test_ordinary_skops_models_load_without_trust(last):
    model = pipeline(last).fit(MIXED, PEOPLE.label)
    skops.io.dump(model, "model.skops")
    assert_reproduces(audit("model.skops"), model.predict(MIXED), model.predict_proba(MIXED)[:, 1])


class Halve(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.feature_names_in_ = np.array(X.columns, dtype=object)
        return self

    def transform(self, X):
        return X / 2


def test_a_strange_type_in_a_skops_file_needs_trust():
    skops.io.dump(make_pipeline(Halve(), LogisticRegression()).fit(PEOPLE[NUMBERS], PEOPLE.label), "model.skops")
    with pytest.raises(InputError, match=f"--trust {__name__}.Halve"):
        audit("model.skops")
    assert audit("model.skops", trust=f"{__name__}.Halve").report.subject.model.features == NUMBERS


class Touches:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


def test_a_pickle_is_not_opened_without_permission():
    joblib.dump(Touches(), "model.pkl")
    with pytest.raises(InputError, match="--allow-pickle"):
        audit("model.pkl")
    assert not Path("ran").exists()
    model = LogisticRegression().fit(PEOPLE[NUMBERS], PEOPLE.label)
    joblib.dump(model, "model.joblib")
    X = PEOPLE[NUMBERS]
    assert_reproduces(audit("model.joblib", allow_pickle=True), model.predict(X), model.decision_function(X))


@pytest.mark.parametrize("kind", [LogisticRegression, LinearSVC])
@pytest.mark.parametrize(("names", "positive"), [(["denied", "approved"], "approved"), ([1, 0], "0")])
def test_the_positive_class_is_found_from_the_models_own_classes(kind, names, positive):
    frame = PEOPLE.assign(label=np.array(names)[PEOPLE.label])
    model = kind().fit(frame[NUMBERS], frame.label)
    assert str(model.classes_[0]) == positive
    X = frame[NUMBERS]
    assert_reproduces(audit(model, frame, positive=positive), model.predict(X) == names[1], -model.decision_function(X))


def test_classes_that_are_not_the_labels_values_are_not_guessed_wrongly():
    frame = PEOPLE.assign(label=np.array(["denied", "approved"])[PEOPLE.label])
    model = LogisticRegression().fit(frame[NUMBERS], 1 - PEOPLE.label)
    with pytest.raises(InputError, match="opposite ways"):
        audit(model, frame, positive="approved")
    X = frame[NUMBERS]
    assert_reproduces(
        audit(model, frame, positive=["approved", "model=0"]), 1 - model.predict(X), -model.decision_function(X)
    )


def test_the_score_of_several_positive_classes_is_their_total_probability():
    frame = PEOPLE.assign(label=pd.cut(PEOPLE.skill, [-9, -0.5, 0.5, 9], labels=["low", "mid", "top"]).astype(str))
    model = LogisticRegression(max_iter=500).fit(frame[["years worked"]], frame.label)
    X = frame[["years worked"]]
    result = audit(model, frame, positive=["mid", "top"])
    assert_reproduces(result, model.predict(X) != "low", 1 - model.predict_proba(X)[:, 0], frame.label != "low")


def test_a_threshold_replaces_the_models_own():
    model = LogisticRegression().fit(PEOPLE[NUMBERS], PEOPLE.label)
    scores = model.predict_proba(PEOPLE[NUMBERS])[:, 1]
    assert_reproduces(audit(model, threshold=0.8), scores >= 0.8, scores)


def test_a_model_without_names_needs_its_features_in_order():
    X = PEOPLE[NUMBERS].to_numpy()
    model = LogisticRegression().fit(X, PEOPLE.label)
    with pytest.raises(InputError, match="takes 3 features but does not name them"):
        audit(model)
    assert_reproduces(audit(model, features=NUMBERS), model.predict(X), model.decision_function(X))


def test_module_and_attribute_with_a_function_that_returns_rows_in_another_order():
    Path("scoring_rules.py").write_text("def score(rows):\n    return (rows.skill * 2).sort_values()\n")
    assert_reproduces(audit("scoring_rules:score", threshold=0), PEOPLE.skill >= 0, PEOPLE.skill)


@pytest.mark.parametrize("suffix", ["json", "ubj"])
def test_xgboost(suffix):
    X = MIXED.assign(job=pd.Categorical(MIXED.job, ["nurse", "clerk", "driver"]))
    model = xgboost.XGBClassifier(n_estimators=20, enable_categorical=True).fit(X, PEOPLE.label)
    model.save_model(f"model.{suffix}")
    assert_reproduces(audit(f"model.{suffix}"), model.predict(X), model.predict_proba(X)[:, 1])


def test_lightgbm():
    X = MIXED.assign(job=pd.Categorical(MIXED.job, ["nurse", "clerk", "driver"]), age=MIXED.age.astype("category"))
    model = lightgbm.LGBMClassifier(n_estimators=20, verbose=-1, min_data_per_group=5).fit(X, PEOPLE.label)
    model.booster_.save_model("model.txt")
    assert_reproduces(audit("model.txt"), model.predict(X), model.predict_proba(X)[:, 1])
    assert (fairaudit.load_model("model.txt").predict(PEOPLE) == model.predict(X)).all()


@pytest.mark.parametrize("zipmap", [True, False])
def test_onnx(zipmap):
    frame = PEOPLE.assign(label=np.array(["denied", "approved"])[PEOPLE.label])
    X = MIXED.astype(dict.fromkeys(NUMBERS, "float32") | {"job": object}).rename(
        columns={"years worked": "years_worked"}
    )
    model = pipeline(LogisticRegression()).fit(X, frame.label)
    Path("model.onnx").write_bytes(skl2onnx.to_onnx(model, X[:1], options={"zipmap": zipmap}).SerializeToString())
    result = audit("model.onnx", frame, positive="approved")
    assert_reproduces(result, model.predict(X) == "approved", model.predict_proba(X)[:, 0])


def test_a_regressor_makes_the_task_regression():
    model = LinearRegression().fit(PEOPLE[["skill"]], PEOPLE["years worked"])
    result = audit(model, label="years worked")
    assert measured(result, "r2", attribute=None).value == pytest.approx(
        model.score(PEOPLE[["skill"]], PEOPLE["years worked"])
    )


@pytest.mark.parametrize("name", ["model.skops", "model.onnx", "model.json", "model.txt", "model.docx"])
def test_a_damaged_model_file_gets_a_message(name):
    Path(name).write_text("not a model")
    with pytest.raises(InputError, match=name):
        audit(name)


def test_a_missing_feature_and_an_unfitted_model_get_their_remedies():
    with pytest.raises(InputError, match="Did you mean 'skills'"):
        audit(LogisticRegression().fit(PEOPLE[NUMBERS], PEOPLE.label), PEOPLE.rename(columns={"skill": "skills"}))
    with pytest.raises(InputError, match="not fitted"):
        audit(LogisticRegression())


@pytest.mark.parametrize("name", ["logistic", "boosting"])
def test_a_reference_model_is_audited_only_on_rows_that_it_did_not_see(name):
    noise = applicants(3000).assign(label=np.random.default_rng(1).integers(0, 2, 3000))
    result = audit(name, noise)
    assert (result.report.rows.audited, result.report.subject.model.trained_on) == (900, 2100)
    assert "group" not in result.report.subject.model.features
    assert measured(result, "auc", attribute=None).low < 0.5


def test_a_function_that_gives_the_labels_classes_is_not_taken_for_a_score():
    frame = PEOPLE.assign(label=PEOPLE.label + 1)
    result = audit(lambda rows: rows.decision + 1, frame, positive=1, features="decision")
    assert measured(result, "selection_rate", attribute=None).count == (PEOPLE.decision == 0).sum()


def test_missing_text_reaches_a_model_as_pandas_read_it_in_training():
    PEOPLE.assign(job=np.where(PEOPLE.label, "N/A", PEOPLE.job)).to_csv("train.csv", index=False)
    X = pd.read_csv("train.csv")[["job"]]
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LogisticRegression()).fit(X, PEOPLE.label)
    result = audit(model, pd.read_csv("train.csv", keep_default_na=False))
    assert_reproduces(result, model.predict(X), model.decision_function(X))


def test_class_positions_are_not_taken_for_the_labels_values():
    frame = PEOPLE.assign(label=np.digitize(PEOPLE.skill, [-0.5, 0.5]) + 1)
    model = lightgbm.LGBMClassifier(n_estimators=10, verbose=-1).fit(frame[NUMBERS], frame.label)
    with pytest.raises(InputError, match="not the values of 'label'"):
        audit(model.booster_, frame, positive=[2, 3])
    result = audit(model.booster_, frame, positive=[2, 3, "model=1", "model=2"])
    assert measured(result, "selection_rate", attribute=None).count == (model.predict(frame[NUMBERS]) > 1).sum()


def test_an_xgboost_booster_and_an_onnx_model_with_margins():
    X = PEOPLE[NUMBERS].astype("float32")
    model = xgboost.XGBClassifier(n_estimators=5).fit(X, PEOPLE.label)
    assert_reproduces(audit(model.get_booster()), model.predict(X), model.predict_proba(X)[:, 1])
    model = LinearSVC().fit(X.to_numpy(), PEOPLE.label)
    Path("model.onnx").write_bytes(skl2onnx.to_onnx(model, X.to_numpy()[:1]).SerializeToString())
    found = measured(audit("model.onnx", features=NUMBERS), "selection_rate", attribute=None)
    assert found.count == model.predict(X.to_numpy()).sum()


def test_a_model_that_learned_padded_text_is_given_it():
    frame = PEOPLE.assign(job=np.where(PEOPLE.decision, " nurse", " clerk"))
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LogisticRegression()).fit(frame[["job"]], frame.label)
    assert_reproduces(audit(model, frame), model.predict(frame[["job"]]), model.decision_function(frame[["job"]]))


def test_odd_functions_and_a_label_named_model():
    frame = PEOPLE.rename(columns={"label": "model"})
    result = audit(lambda rows: (rows.skill > 0).astype("boolean").mask(rows.age < 20), frame, label="model")
    assert result.report.rows.audited == (PEOPLE.age >= 20).sum()
    result = audit(lambda rows: np.sign(rows.skill).astype(int), label=None, positive=1, features="skill")
    assert measured(result, "selection_rate", attribute=None).count == (PEOPLE.skill > 0).sum()


def test_a_column_of_lists_goes_only_to_the_users_own_model():
    frame = PEOPLE.assign(vector=[[each] for each in PEOPLE.skill])
    options = {"sensitive": "group", "label": "label", "positive_is": "favorable"}
    with pytest.raises(InputError, match="'vector' holds lists"):
        fairaudit.audit(frame, model="logistic", **options)
    assert fairaudit.audit(frame, model=lambda rows: rows.vector.str[0] > 0, **options).complete


def test_copies_of_a_record_are_not_on_both_sides_of_the_split():
    noise = PEOPLE[:400].assign(label=np.random.default_rng(1).integers(0, 2, 400), n=20)
    assert measured(audit("boosting", noise, count="n"), "accuracy", attribute=None).value < 0.65


def test_a_binary_model_of_one_class_among_several():
    frame = PEOPLE.assign(label=np.digitize(PEOPLE.skill, [-0.5, 0.5]))
    X = frame[NUMBERS]
    model = LogisticRegression().fit(X, (frame.label == 2) * 1)
    assert_reproduces(audit(model, frame, positive=2), model.predict(X), model.decision_function(X), frame.label == 2)


def test_a_functions_scores_are_scores():
    result = audit(lambda rows: np.where(rows.skill > 0, 0.7, 0.2).astype("float32"), threshold=0.7)
    assert measured(result, "selection_rate", attribute=None).count == (PEOPLE.skill > 0).sum()
    with pytest.raises(InputError, match="--threshold"):
        audit(lambda rows: rows.score.round(1), label=None, positive=1)


@pytest.mark.parametrize("seed", range(3))
def test_one_very_common_record_does_not_unbalance_the_split(seed):
    result = audit("logistic", PEOPLE[:120].assign(n=[5000] + [5] * 119), count="n", seed=seed)
    assert result.report.people.audited / 5595 == pytest.approx(0.3, abs=0.03)


def selected(result):
    return measured(result, "selection_rate", attribute=None).count


def test_lightgbm_on_the_adult_file_as_pandas_reads_it():
    names = [f"c{position}" for position in range(15)]
    lines = public_file("adult.data").read_text().splitlines()[:5000]
    Path("adult.csv").write_text("\n".join([",".join(names), *lines]))
    X = pd.read_csv("adult.csv")
    y, X = X.pop("c14"), X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    model = lightgbm.LGBMClassifier(n_estimators=30, verbose=-1).fit(X, y == " >50K")
    model.booster_.save_model("model.txt")
    result = fairaudit.audit("adult.csv", model="model.txt", sensitive="c9", positive_is="favorable", disable=UNCHECKED)
    assert selected(result) == model.predict(X).sum()


def test_a_lightgbm_file_that_is_cut_short_anywhere_is_refused():
    model = lightgbm.LGBMClassifier(n_estimators=5, verbose=-1).fit(MIXED.astype({"job": "category"}), PEOPLE.label)
    text = model.booster_.model_to_string()
    cuts = [text[:end] for end in [*range(10, len(text) - 60, 211), len(text) - 5]]
    for damaged in [*cuts, text[:1000] + text[1500:]]:
        Path("model.txt").write_text(damaged)
        with pytest.raises(InputError, match=r"cannot load the model model\.txt"):
            fairaudit.load_model("model.txt")


def test_a_pickle_finds_its_function_in_the_current_folder(monkeypatch):
    Path("own_steps.py").write_text("def double(rows):\n    return rows * 2\n")
    with monkeypatch.context() as patch:
        patch.syspath_prepend(Path.cwd())
        model = make_pipeline(FunctionTransformer(__import__("own_steps").double), LogisticRegression())
        joblib.dump(model.fit(PEOPLE[NUMBERS], PEOPLE.label), "model.joblib")
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])
    del sys.modules["own_steps"]
    assert selected(audit("model.joblib", allow_pickle=True)) == model.predict(PEOPLE[NUMBERS]).sum()
    del sys.modules["own_steps"]
    Path("own_steps.py").unlink()
    with pytest.raises(InputError, match="needs the module 'own_steps'"):
        audit("model.joblib", allow_pickle=True)


CUT = 0.5


def above_zero(rows):
    return np.asarray(rows.skill > 0)


def above_the_global(rows):
    return rows.skill > CUT


def above(rows, cut=0):
    return rows.skill > cut


def digest(model, **options):
    return audit(model, disable=UNCHECKED, **options).report.subject.model.sha256


def test_no_hash_is_claimed_for_a_function_that_depends_on_more_than_its_source():
    def closure(cut):
        return lambda rows: rows.skill > cut

    method = LogisticRegression().fit(PEOPLE[["skill"]], PEOPLE.label)
    assert digest(above_zero)
    assert [digest(model) for model in (closure(0), above_the_global, above, partial(above_the_global))] == [None] * 4
    other = LogisticRegression(C=0.1).fit(PEOPLE[["skill"]], PEOPLE.label)
    assert digest(method.predict, features="skill") != digest(other.predict, features="skill")


def test_the_hash_of_an_onnx_model_covers_its_external_weights():
    X, digests = PEOPLE[NUMBERS].to_numpy("float32"), set()
    graph = skl2onnx.to_onnx(LinearRegression().fit(X, PEOPLE.label), X[:1], black_op={"LinearRegressor"})
    for tensor in graph.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            tensor.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(tensor), tensor.name))
    onnx.save(graph, "model.onnx", save_as_external_data=True, size_threshold=0, location="weights")
    weights = np.fromfile("weights", "float32")
    for factor in (1, 2):
        (weights * factor).tofile("weights")
        digests.add(digest("model.onnx", features=NUMBERS, threshold=0.5))
    assert len(digests) == 2
    Path("weights").unlink()
    with pytest.raises(InputError, match="keeps its weights in weights"):
        audit("model.onnx", features=NUMBERS)


def test_text_with_other_spaces_than_in_training_is_refused():
    model = pipeline(LogisticRegression()).fit(MIXED.assign(job=" " + MIXED.job), PEOPLE.label)
    with pytest.raises(InputError, match=r"learned ' \w+', but column 'job' has '\w+'"):
        audit(model)


def test_a_number_that_could_be_two_of_the_models_codes_is_refused():
    model = pipeline(LogisticRegression()).fit(MIXED.assign(job=np.where(PEOPLE.label, "07", "7")), PEOPLE.label)
    with pytest.raises(InputError, match="7 could be the model's '07' or '7'"):
        fairaudit.audit(PEOPLE.assign(job=7), model=model, sensitive="group", positive_is="favorable")


def test_a_group_named_none_reaches_a_model_as_it_was_learned():
    frame = PEOPLE.assign(job=np.where(PEOPLE.decision, "None", "Partial"))
    for learned in (frame[["job"]], frame[["job"]].mask(frame[["job"]] == "None")):
        model = make_pipeline(OneHotEncoder(), LogisticRegression()).fit(learned, PEOPLE.label)
        for sensitive in ("job", "group"):
            assert selected(audit(model, frame, sensitive=sensitive, disable=UNCHECKED)) == model.predict(learned).sum()


def test_trials_ask_about_few_rows_and_the_trees_run_once(monkeypatch):
    asked, frame = [], PEOPLE.assign(job=" " + PEOPLE.job)
    rule = lambda rows: asked.append(len(rows)) or rows.job == " nurse"  # noqa: E731
    # It then gets everyone at once, and any smaller call is a trial.
    rule.decides_by_cohort = True
    audit(rule, frame, features="job", label=None, disable=UNCHECKED)
    assert sum(rows for rows in asked if rows < len(PEOPLE)) <= 120

    booster = lightgbm.LGBMClassifier(n_estimators=5, verbose=-1).fit(PEOPLE[NUMBERS], PEOPLE.label).booster_
    predict, asked = lightgbm.Booster.predict, []
    monkeypatch.setattr(lightgbm.Booster, "predict", lambda self, X: asked.append(len(X)) or predict(self, X))
    audit(booster, disable=UNCHECKED)
    assert asked == [len(PEOPLE)]


@pytest.mark.parametrize("mitigator", ["thresholds", "reweighing"])
@pytest.mark.parametrize("library", ["scikit-learn", "xgboost", "lightgbm", "lightgbm file", "catboost"])
def test_a_mitigated_model_decides_alike_on_raw_rows(library, mitigator):
    frame = PEOPLE.assign(job=" " + PEOPLE.job, code=np.where(PEOPLE.age > 60, "V45", PEOPLE.decision + 10))
    frame["flag"] = (PEOPLE.skill > 0.5).astype(object).mask(PEOPLE.skill < -0.5)
    kinds = ["job", "code"]
    X = frame[["years worked", *kinds]].astype(dict.fromkeys(kinds, "category"))
    if library == "scikit-learn":
        model, X = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LogisticRegression()), frame[[*kinds, "flag"]]
    elif library == "xgboost":
        model = xgboost.XGBClassifier(n_estimators=5, enable_categorical=True)
    elif library == "catboost":
        model = catboost.CatBoostClassifier(10, verbose=False, allow_writing_files=False, cat_features=tuple(kinds))
    else:
        model = lightgbm.LGBMClassifier(n_estimators=10, verbose=-1, min_data_per_group=5)
    model.fit(X, frame.label)
    is_file = library.endswith("file")
    result = audit(model.booster_ if is_file else model, frame, mitigate=mitigator, disable=UNCHECKED)
    (path,) = [path for path in result.save("out", format="json") if path.suffix == ".skops"]
    types = [name for name in skops.io.get_untrusted_types(file=path) if not name.startswith("fairaudit")]
    saved = fairaudit.load_model(path, trust=[] if is_file else types)
    assert ("Blinded" in repr(saved)) == (mitigator == "reweighing")
    decisions = saved.predict(pd.read_csv("people.csv"))
    assert selected(audit(path, frame, trust=types, disable=UNCHECKED)) == decisions.sum()
    frame[is_digits := frame.code != "V45"].to_csv("digits.csv", index=False)
    if mitigator == "reweighing":
        assert saved.predict(pd.read_csv("digits.csv")).tolist() == decisions[is_digits].tolist()
    else:
        scorer, rows = saved.estimator.estimator_, saved.prepare(pd.read_csv("digits.csv"))
        np.testing.assert_allclose(scorer.decision_function(rows), model.predict_proba(X)[is_digits, 1])


@pytest.mark.parametrize("objective", ["binary:logitraw", "reg:logistic"])
def test_a_model_saved_by_the_first_version_still_gets_probabilities_from_xgboost(objective):
    model = xgboost.XGBClassifier(n_estimators=5, objective=objective).fit(X := PEOPLE[NUMBERS], PEOPLE.label)
    model.save_model("model.ubj")
    old = XGBoostModel(Path("model.ubj").read_bytes())
    scores = old.predict(X) if objective == "reg:logistic" else old.predict_proba(X)[:, 1]
    np.testing.assert_allclose(scores, 1 / (1 + np.exp(-model.predict(X, output_margin=True))), atol=1e-6)


def test_a_statsmodels_formula_can_be_mitigated():
    results = smf.logit("label ~ skill + job", PEOPLE).fit(disp=False)
    assert audit(results, threshold=0.5, mitigate=["thresholds", "reweighing"]).report.failures == []
