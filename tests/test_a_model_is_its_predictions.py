"""An audit's decisions and scores are the library's own, row by row, however the model and the rows are given.

Every model is trained on the file as pandas reads it. A case that is refused says so with `pytest.raises`.
"""

import pickle
from io import StringIO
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
import statsmodels.api as sm
import statsmodels.formula
import statsmodels.formula.api as smf
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder
from sklearn.svm import SVC, LinearSVC

import fairaudit
from fairaudit import InputError
from support import UNCHECKED, Probe, offering

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

ROWS = 600
#: Each column's cells as the file has them. The last is left out of the slice, whose columns pandas types otherwise.
CELLS = {
    "text": ["clerk", "nurse", "driver"],
    "accented": ["é a", "é b", "日本"],
    "padded": [" Private", " State", " ?"],
    "digits": ["10", "20", "30", "other"],
    "zeros": ["007", "010", "7", "A1"],
    "integers": ["3", "7", "11"],
    "gappy_integers": ["3", "7", "11", ""],
    "gappy_text": ["clerk", "NA", "#N/A", "nurse", ""],
    "truth": ["True", "False"],
    "gappy_truth": ["True", "False", ""],
    "unsure": ["1", "2", "3", "?"],
    "codes": [*map(str, range(400, 425)), "250.10", "250.1", "V45"],
}


def make_file():
    random = np.random.default_rng(0)
    cells = pd.DataFrame({"group": random.choice(["a", "b"], ROWS)})
    cells["x"], cells["years worked"] = random.normal(size=ROWS).round(4), random.integers(0, 30, ROWS)
    cells["gappy_x"] = np.where(random.random(ROWS) < 0.2, np.nan, random.normal(size=ROWS).round(2))
    merit = cells.x + cells.gappy_x.fillna(1)
    for name, values in CELLS.items():
        positions = random.integers(len(values), size=ROWS)
        cells[name], merit = np.array(values)[positions], merit + 1.5 * (positions % 2)
    merit -= merit.median()
    return cells.assign(label=(merit > 0) * 1, grade=np.digitize(merit, [-1, 1]), amount=np.exp(merit / 5).round(4))


FILE = make_file()
PEOPLE = pd.read_csv(StringIO(FILE.to_csv(index=False)))
IN_SLICE = FILE[list(CELLS)] != [values[-1] for values in CELLS.values()]
NUMBERS = ["x", "years worked"]
Y = PEOPLE.label


def audited(data, model, **options):
    """The decision and score of each row, in the rows' order."""
    probe, roles = Probe(), {"sensitive": "group", "positive_is": "favorable", "allow_pickle": True}
    fairaudit.audit(data, model=model, plugins=offering(probe), disable=UNCHECKED, **roles | options)
    return probe.seen[0].records.table.collect(probe.seen[0].records.table.frame).to_pandas()


def assert_same(model, decisions, scores, column=None, frame=PEOPLE, tolerance=1e-9, **options):
    """From a frame and a file with the columns reversed, and from the rows that lack the `column`'s last value."""
    everyone = np.ones(ROWS, bool)
    FILE[FILE.columns[::-1]].to_csv("all.csv", index=False)
    forms = {"frame": (frame[frame.columns[::-1]], everyone), "file": ("all.csv", everyone)}
    if column:
        FILE[IN_SLICE[column]].to_csv("slice.csv", index=False)
        forms["slice"] = "slice.csv", IN_SLICE[column].to_numpy()
    assert np.nanstd(scores) > 0
    for form, (data, kept) in forms.items():
        found = audited(data, model, **options)
        np.testing.assert_allclose(found.score.astype(float), np.asarray(scores)[kept], atol=tolerance, err_msg=form)
        if decisions is None:
            assert "decision" not in found
        else:
            np.testing.assert_array_equal(found.decision, np.asarray(decisions)[kept], err_msg=form)


def assert_same_as(given, classifier, X, column=None, **options):
    assert_same(given, classifier.predict(X), classifier.predict_proba(X)[:, 1], column, **options)


def with_category(column):
    return PEOPLE[["x", column, "gappy_x"]].astype({column: "category"})


def encoding(column, *steps):
    columns = make_column_transformer((make_pipeline(*steps), [column]), ("passthrough", ["x"]), sparse_threshold=0)
    return make_pipeline(columns, LogisticRegression())


def one_hot():
    return OneHotEncoder(handle_unknown="ignore")


class TestScikitLearn:
    @pytest.mark.parametrize("column", CELLS)
    def test_categories(self, column):
        X = PEOPLE[["x", column]]
        skops.io.dump(model := encoding(column, one_hot()).fit(X, Y), "model.skops")
        assert_same_as("model.skops", model, X, column)

    @pytest.mark.parametrize("column", ["gappy_truth", "gappy_text", "digits", "unsure"])
    def test_an_imputer_before_the_encoder(self, column):
        X = PEOPLE[["x", column]]
        model = encoding(column, SimpleImputer(strategy="most_frequent"), OrdinalEncoder()).fit(X, Y)
        assert_same_as(model, model, X, column)

    @pytest.mark.parametrize("column", ["padded", "gappy_truth", "gappy_integers", "unsure", "codes"])
    def test_a_step_that_hides_the_encoder(self, column):
        X = PEOPLE[["x", column]]
        model = encoding(column, FunctionTransformer(lambda rows: rows.map(str)), one_hot()).fit(X, Y)
        assert_same_as(model, model, X)

    @pytest.mark.parametrize("column", ["digits", "padded", "gappy_integers"])
    def test_native_categories(self, column):
        model = HistGradientBoostingClassifier(max_iter=10).fit(X := with_category(column), Y)
        assert_same_as(model, model, X, column)

    def test_encoders_inside_a_search_and_a_vote(self):
        vote = VotingClassifier([("only", encoding("digits", one_hot()))], voting="soft")
        model = GridSearchCV(vote, {"weights": [[1]]}, cv=2).fit(X := PEOPLE[["x", "digits"]], Y)
        assert_same_as(model, model, X, "digits")

    def test_a_pipeline_that_starts_with_passthrough(self):
        model = make_pipeline("passthrough", LogisticRegression()).fit(X := PEOPLE[NUMBERS], Y)
        assert_same_as(model, model, X)

    def test_a_model_of_numbers_where_the_file_has_question_marks(self):
        X = PEOPLE[["x"]].assign(unsure=pd.to_numeric(PEOPLE.unsure, errors="coerce"))
        model = HistGradientBoostingClassifier(max_iter=10).fit(X, Y)
        assert_same_as(model, model, X, "unsure")

    @pytest.mark.filterwarnings("ignore::FutureWarning")
    @pytest.mark.parametrize(
        "model", [RandomForestClassifier(2, random_state=0), SVC(probability=True, random_state=0)]
    )
    def test_ties_and_decisions_that_are_not_the_most_probable(self, model):
        model.fit(X := PEOPLE[NUMBERS], Y)
        assert (model.predict(X) != (model.predict_proba(X)[:, 1] >= 0.5)).any()
        assert_same_as(model, model, X)

    @pytest.mark.parametrize("spelling", [" Private", "Private"])
    def test_a_function_gets_the_spacing_that_it_looks_for(self, spelling):
        FILE.to_csv("all.csv", index=False)
        found = audited("all.csv", lambda rows: rows.padded == spelling, features="padded")
        assert found.decision.tolist() == (FILE.padded == " Private").tolist()


class TestXGBoost:
    @pytest.mark.parametrize("column", ["text", "accented", "padded", "digits", "zeros", "integers", "gappy_text"])
    def test_categories(self, column):
        model = xgboost.XGBClassifier(n_estimators=8, enable_categorical=True).fit(X := with_category(column), Y)
        model.save_model("model.ubj")
        assert_same_as("model.ubj", model, X, None if column == "accented" else column)
        assert_same_as(model, model, X, frame=PEOPLE.assign(**X))

    def test_narrow_integer_categories_at_the_end_of_a_pipeline(self):
        X = PEOPLE[["x", "integers"]].astype({"integers": "int8"}).astype({"integers": "category"})
        model = make_pipeline(FunctionTransformer(), xgboost.XGBClassifier(n_estimators=8, enable_categorical=True))
        assert_same_as(model.fit(X, Y), model, X, "integers")

    @pytest.mark.parametrize("objective", ["binary:logistic", "binary:logitraw", "binary:hinge", "reg:logistic"])
    def test_objectives(self, objective):
        model = xgboost.XGBClassifier(n_estimators=8, objective=objective).fit(X := PEOPLE[[*NUMBERS, "gappy_x"]], Y)
        model.save_model("model.json")
        for given in (model, "model.json"):
            assert_same_as(given, model, X)

    @pytest.mark.parametrize("objective", ["binary:logitraw", "reg:logistic"])
    def test_a_booster_that_leaves_the_decision_open_needs_a_threshold(self, objective):
        booster = xgboost.train({"objective": objective}, matrix := xgboost.DMatrix(PEOPLE[NUMBERS], Y), 5)
        booster.save_model("model.json")
        for given in (booster, "model.json"):
            with pytest.raises(InputError, match="--threshold"):
                audited(PEOPLE, given)
        assert_same("model.json", None, booster.predict(matrix), threshold=0.5)

    @pytest.mark.parametrize("objective", ["multi:softmax", "multi:softprob"])
    def test_several_classes(self, objective):
        model = xgboost.XGBClassifier(n_estimators=5, objective=objective).fit(X := PEOPLE[NUMBERS], PEOPLE.grade)
        for given in (model, model.get_booster()):
            assert_same(given, model.predict(X) == 2, model.predict_proba(X)[:, 2], positive=2, tolerance=1e-7)

    def test_early_stopping(self):
        X = PEOPLE[NUMBERS]
        model = xgboost.XGBClassifier(early_stopping_rounds=10)
        booster = model.fit(X[:400], Y[:400], eval_set=[(X[400:], Y[400:])], verbose=False).get_booster()
        model.save_model("model.json")
        for given in (model, "model.json"):
            assert_same_as(given, model, X)
        of_all_rounds = booster.predict(xgboost.DMatrix(X))
        assert ((of_all_rounds > 0.5) != model.predict(X)).any()
        assert_same(booster, of_all_rounds > 0.5, of_all_rounds)
        booster.save_model("booster.json")
        with pytest.raises(InputError, match=rf"the first {model.best_iteration + 1}\."):
            audited(PEOPLE, "booster.json")
        (loaded := xgboost.XGBClassifier()).load_model("booster.json")
        loaded.save_model("booster.json")
        assert_same_as("booster.json", model, X)
        booster.set_attr(best_iteration=None)
        booster.save_model("booster.json")
        assert_same("booster.json", of_all_rounds > 0.5, of_all_rounds)

    @pytest.mark.parametrize("objective", ["count:poisson", "binary:logistic"])
    def test_a_regressor(self, objective):
        model = xgboost.XGBRegressor(n_estimators=5, objective=objective).fit(
            X := PEOPLE[["x", "gappy_truth"]].astype(float), Y
        )
        model.save_model("model.json")
        for given in (model, "model.json"):
            assert_same(given, None, model.predict(X))

    def test_several_labels_and_an_unseen_category_are_refused(self):
        model = xgboost.XGBClassifier(n_estimators=2).fit(PEOPLE[NUMBERS], np.column_stack([Y, PEOPLE.truth]))
        model.save_model("model.json")
        for given in (model, model.get_booster(), "model.json"):
            with pytest.raises(InputError, match="several labels"):
                audited(PEOPLE, given)
        model = xgboost.XGBClassifier(n_estimators=2, enable_categorical=True).fit(with_category("text"), Y)
        with pytest.raises(InputError, match="'text' has 'cook'"):
            audited(PEOPLE.replace({"text": {"clerk": "cook"}}), model)


def lgbm(**settings):
    return lightgbm.LGBMClassifier(**{"n_estimators": 8, "verbose": -1, "min_data_per_group": 5} | settings)


class TestLightGBM:
    @pytest.mark.parametrize("column", CELLS)
    def test_categories(self, column):
        model = lgbm().fit(X := with_category(column), Y)
        model.booster_.save_model("model.txt")
        assert_same_as("model.txt", model, X, column)

    def test_an_object_with_categories_and_columns_that_are_only_declared_so(self):
        X = PEOPLE[["integers", "years worked", "digits"]].astype({"digits": "category"})
        model = lgbm().fit(X, Y, categorical_feature=["integers", "digits"])
        assert_same_as(model, model, X, "digits", frame=PEOPLE.assign(**X))

    @pytest.mark.parametrize("column", ["digits", "integers", "padded"])
    def test_ordered_categories(self, column):
        X = PEOPLE[["truth", column, "text"]].astype({column: pd.CategoricalDtype(ordered=True), "text": "category"})
        model = lgbm().fit(X, Y)
        assert_same_as(model.booster_, model, X, column)

    def test_ordered_categories_that_could_be_either_column_are_refused(self):
        people = PEOPLE.assign(first=Y + 1, second=PEOPLE.grade + 1)
        X = people[["first", "second"]].astype({"second": pd.CategoricalDtype(ordered=True)})
        model = lgbm().fit(X, PEOPLE.grade == 1)
        with pytest.raises(InputError, match="type 'category'"):
            audited(people, model)
        assert audited(people.assign(**X), model).decision.tolist() == model.predict(X).tolist()

    def test_early_stopping(self):
        X, stop = PEOPLE[NUMBERS], lightgbm.early_stopping(10, verbose=False)
        data = lightgbm.Dataset(X[:400], Y[:400])
        settings = {"valid_sets": [data.create_valid(X[400:], Y[400:])], "keep_training_booster": True}
        booster = lightgbm.train({"objective": "binary", "verbose": -1}, data, callbacks=[stop], **settings)
        assert booster.best_iteration < booster.num_trees()
        booster.save_model("model.txt")
        for given in (booster, "model.txt"):
            assert_same(given, booster.predict(X) > 0.5, booster.predict(X))

    def test_cross_entropy_needs_a_threshold_unless_it_is_the_classifier(self):
        model = lgbm(objective="cross_entropy").fit(X := PEOPLE[NUMBERS], Y)
        assert_same_as(model, model, X)
        with pytest.raises(InputError, match=r"--threshold 0\.5"):
            audited(PEOPLE, model.booster_)
        assert_same(model.booster_, None, model.booster_.predict(X), threshold=0.5)

    @pytest.mark.parametrize("objective", ["multiclass", "multiclassova"])
    def test_several_classes(self, objective):
        model = lgbm(objective=objective).fit(X := PEOPLE[NUMBERS], PEOPLE.grade)
        assert_same(model.booster_, model.predict(X) == 2, model.predict_proba(X)[:, 2], positive=2)

    def test_scores_alone(self):
        X = PEOPLE[NUMBERS]
        regressor = lightgbm.LGBMRegressor(n_estimators=5, objective="poisson", verbose=-1).fit(X, PEOPLE.amount)
        custom = lgbm(objective=lambda truth, guess: (guess - truth, np.ones(ROWS))).fit(X, Y)
        for model in (regressor, custom):
            for given in (model, model.booster_):
                assert_same(given, None, model.booster_.predict(X))


def cat(kind=catboost.CatBoostClassifier, **settings):
    return kind(iterations=20, depth=3, verbose=False, allow_writing_files=False, thread_count=1, **settings)


class TestCatBoost:
    @pytest.mark.parametrize("column", ["text", "padded", "digits", "zeros", "integers", "truth", "codes"])
    def test_categories(self, column):
        model = cat().fit(X := PEOPLE[[column, "x", "gappy_x"]], Y, cat_features=[column])
        model.save_model("model.cbm")
        assert_same_as("model.cbm", model, X, column)

    @pytest.mark.parametrize(("column", "prepare"), [("truth", str), ("padded", str.strip)])
    def test_a_file_is_read_as_it_was_for_training(self, column, prepare):
        X = PEOPLE[["x"]].assign(**{column: PEOPLE[column].map(prepare)})
        model = cat(cat_features=[column]).fit(X, Y)
        assert_same_as(model, model, X, column, frame=PEOPLE.assign(**X))

    def test_early_stopping_and_a_threshold_of_its_own_in_every_form(self):
        X = PEOPLE[[*NUMBERS, "text"]]
        model = cat(learning_rate=1, early_stopping_rounds=3, cat_features=["text"])
        model.fit(X[:400], Y[:400], eval_set=(X[400:], Y[400:])).set_probability_threshold(0.7)
        model.save_model("model.cbm")
        model.save_model("model.json", format="json")
        joblib.dump(model, "model.pkl")
        for given in (model, "model.cbm", "model.json", "model.pkl"):
            assert_same_as(given, model, X)

    def test_objectives(self):
        X = PEOPLE[NUMBERS].to_numpy()
        (model := cat(loss_function="CrossEntropy").fit(X, Y * 0.9)).save_model("model.cbm")
        assert_same_as("model.cbm", model, X, features=NUMBERS)
        (model := cat().fit(X, np.array(["low", "mid", "top"])[PEOPLE.grade])).save_model("model.cbm")
        decisions = model.predict(X).ravel() == "top"
        assert_same("model.cbm", decisions, model.predict_proba(X)[:, 2], features=NUMBERS, positive="top")
        (model := cat(catboost.CatBoostRegressor, loss_function="Poisson").fit(X, PEOPLE.amount)).save_model(
            "model.cbm"
        )
        for given in (model, "model.cbm"):
            assert_same(given, None, model.predict(X), features=NUMBERS)

    def test_a_blank_category_and_several_labels_are_refused(self):
        model = cat(cat_features=["gappy_text"]).fit(PEOPLE[["x", "gappy_text"]].fillna("none"), Y)
        FILE.to_csv("all.csv", index=False)
        with pytest.raises(InputError, match="'gappy_text' has empty cells"):
            audited("all.csv", model)
        model = cat(loss_function="MultiLogloss").fit(PEOPLE[NUMBERS], np.column_stack([Y, PEOPLE.truth]))
        with pytest.raises(InputError, match="several values"):
            audited(PEOPLE, model)


def exported(model, X, **options):
    onnx.save(skl2onnx.to_onnx(model, X[:1], options=options), "model.onnx")
    return "model.onnx"


class TestOnnx:
    X = PEOPLE[NUMBERS].to_numpy("float32")

    @pytest.mark.parametrize("zipmap", [True, False, "columns"])
    @pytest.mark.parametrize("model", [LogisticRegression(), MLPClassifier(4, random_state=0, learning_rate_init=0.1)])
    def test_each_form_of_probabilities(self, model, zipmap):
        model.fit(self.X, np.array(["refused", "accepted"])[Y])
        decisions, scores = model.predict(self.X) == "accepted", model.predict_proba(self.X)[:, 0]
        options = {"features": NUMBERS, "positive": "accepted", "tolerance": 1e-5}
        assert_same(exported(model, self.X, zipmap=zipmap), decisions, scores, **options)

    @pytest.mark.parametrize(
        ("model", "options"),
        [
            (LogisticRegression(), {"raw_scores": True}),
            (GradientBoostingClassifier(n_estimators=30, random_state=0), {"raw_scores": True}),
            (LinearSVC(), {}),
            (SVC(), {}),
        ],
    )
    def test_margins(self, model, options):
        path = exported(model.fit(self.X, Y), self.X, **options)
        assert_same(path, model.predict(self.X), model.decision_function(self.X), features=NUMBERS, tolerance=1e-4)

    @pytest.mark.parametrize("column", ["text", "padded", "digits", "zeros", "integers", "unsure", "gappy_text"])
    def test_categories(self, column):
        X = PEOPLE[["x", column]].astype({"x": "float32", column: "int64" if column == "integers" else object})
        model = encoding(column, one_hot()).fit(X, Y)
        assert_same_as(exported(model, X.dropna()), model, X, column, tolerance=1e-5)

    def test_digits_as_text_with_blanks(self):
        X = PEOPLE[["x"]].astype("float32").assign(gappy_integers=FILE.gappy_integers.astype(object))
        model = encoding("gappy_integers", one_hot()).fit(X, Y)
        assert_same_as(exported(model, X), model, X, tolerance=1e-5)

    def test_a_blank_that_could_be_sent_in_two_ways_is_refused(self):
        X = PEOPLE[["gappy_text"]].assign(gappy_integers=FILE.gappy_integers).astype(object)
        model = make_pipeline(one_hot(), LogisticRegression()).fit(X, Y)
        with pytest.raises(InputError, match="knows both '' and 'nan'"):
            audited(PEOPLE, exported(model, X.dropna()))

    def test_one_feature(self):
        model = LogisticRegression().fit(X := self.X[:, 1:], Y)
        with pytest.raises(InputError, match="--features"):
            audited(PEOPLE, exported(model, X))
        assert_same_as("model.onnx", model, X, features="years worked", tolerance=1e-5)

    @pytest.mark.parametrize("shape", [[None, 2], [1, 2], [7, 2], ["rows", "width"]])
    def test_a_network_with_its_weights_in_another_file(self, shape):
        weights, helper = np.array([[-1, 1], [0.01, 0.02]], "float32"), onnx.helper
        graph = helper.make_graph(
            [helper.make_node("MatMul", ["input", "w"], ["z"]), helper.make_node("Softmax", ["z"], ["output"])],
            "network",
            [helper.make_tensor_value_info("input", onnx.TensorProto.FLOAT, shape)],
            [helper.make_tensor_value_info("output", onnx.TensorProto.FLOAT, [shape[0], 2])],
            [onnx.numpy_helper.from_array(weights, "w")],
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
        Path("models").mkdir()
        onnx.save(model, "models/net.onnx", save_as_external_data=True, size_threshold=0, location="net.data")
        with pytest.raises(InputError, match="--features"):
            audited(PEOPLE, "models/net.onnx")
        odds = np.exp(self.X @ (weights[:, 1] - weights[:, 0]))
        assert_same("models/net.onnx", odds > 1, odds / (1 + odds), features=NUMBERS, tolerance=1e-5)


class TestStatsmodels:
    @pytest.mark.parametrize("column", ["padded", "digits", "zeros", "integers", "gappy_text", "gappy_truth", "unsure"])
    def test_a_formula_with_categories(self, column):
        results = smf.logit(f"label ~ np.exp(x) + Q('years worked') + C({column})", PEOPLE).fit(disp=False)
        assert_same(results, None, results.predict(PEOPLE), column, threshold=0.5)

    def test_a_formula_read_by_formulaic(self, monkeypatch):
        monkeypatch.setattr(statsmodels.formula.options, "formula_engine", "formulaic")
        results = smf.probit("label ~ x * truth + digits + C(integers)", PEOPLE).fit(disp=False)
        assert_same(results, None, results.predict(PEOPLE), "digits", threshold=0.5)

    @pytest.mark.parametrize("prepend", [True, False])
    @pytest.mark.parametrize(
        "make", [sm.Logit, sm.Probit, sm.OLS, lambda y, X: sm.GLM(y, X, family=sm.families.Binomial())]
    )
    def test_a_matrix_with_a_constant(self, make, prepend):
        X = sm.add_constant(PEOPLE[NUMBERS], prepend=prepend)
        results = make(Y, X).fit()
        expected = results.predict(X)
        # Without its data it no longer names its features.
        results.save("model.pickle", remove_data=prepend)
        assert_same("model.pickle", None, expected, features=NUMBERS if prepend else None)

    def test_an_array_needs_its_features_but_not_the_constant(self):
        results = sm.Logit(Y, X := sm.add_constant(PEOPLE[NUMBERS].to_numpy())).fit(disp=False)
        with pytest.raises(InputError, match="takes 2 features"):
            audited(PEOPLE, results)
        assert_same(results, None, results.predict(X), features=NUMBERS)

    def test_a_pickled_formula(self):
        results = smf.ols("amount ~ x + text", PEOPLE).fit()
        expected = results.predict(PEOPLE)
        results.save("model.pkl", remove_data=True)
        assert_same("model.pkl", None, expected, label="amount")

    def test_an_offset_several_classes_and_an_unfitted_model_are_refused(self):
        refused = {
            "has an offset": smf.glm("amount ~ x", PEOPLE, offset=PEOPLE.grade).fit(),
            "several values": smf.mnlogit("grade ~ x", PEOPLE).fit(disp=False),
            "not fitted": smf.logit("label ~ x", PEOPLE),
        }
        for message, model in refused.items():
            with pytest.raises(InputError, match=message):
                audited(PEOPLE, model)


@pytest.mark.parametrize("library", ["scikit-learn", "xgboost", "lightgbm"])
def test_empty_text_and_words_for_it_that_were_learned_as_categories(library):
    X = PEOPLE[["x"]].assign(gappy_text=FILE.gappy_text.astype("category"))
    models = {
        "scikit-learn": encoding("gappy_text", one_hot()),
        "xgboost": xgboost.XGBClassifier(n_estimators=8, enable_categorical=True),
        "lightgbm": lgbm(),
    }
    model = models[library].fit(X, Y)
    assert_same_as(model, model, X, "gappy_text", frame=PEOPLE.assign(**X))


@pytest.mark.parametrize("column", ["gappy_truth", "gappy_integers", "gappy_text", "digits"])
def test_a_parquet_file_gives_what_the_frame_does(column):
    PEOPLE.to_parquet("people.parquet")
    for model, X in [(encoding(column, one_hot()), PEOPLE[["x", column]]), (lgbm(), with_category(column))]:
        found = audited("people.parquet", model.fit(X, Y))
        np.testing.assert_allclose(found.score, model.predict_proba(X)[:, 1])


def coded_people():
    random = np.random.default_rng(3)
    frame = pd.DataFrame(
        {
            "sex": random.choice(["F", "M"], 400),
            "zip": random.choice(["00501", "02134", "90210"], 400),
            "grade": random.choice(["1", "2", "10"], 400),
            "job": random.choice(["None", "nurse", "clerk"], 400),
            "state": random.choice([" NY", " TX"], 400),
            "branch": random.integers(0, 3, 400),
        }
    )
    odds = (frame.zip == "02134") * 1.0 - (frame.job == "None") + (frame.grade == "10") - (frame.state == " NY")
    return frame, (odds + random.normal(size=400) > 0).astype(int)


def same(rows):
    return rows


def hidden_encoder(first):
    def train(frame, y):
        X = frame[["zip", "grade", "job", "state"]]
        model = pickle.loads(
            pickle.dumps(make_pipeline(first, OneHotEncoder(handle_unknown="ignore"), LogisticRegression()).fit(X, y))
        )
        return model, model.predict_proba(X)[:, 1]

    return train


def lightgbm_with_a_plain_category(frame, y):
    X = frame.drop(columns="sex").astype(dict.fromkeys(["zip", "grade", "job", "state"], "category"))
    model = lightgbm.LGBMClassifier(n_estimators=20, verbose=-1).fit(X, y, categorical_feature=list(X))
    model.booster_.save_model("model.txt")
    return "model.txt", model.predict_proba(X)[:, 1]


def function_of_codes(frame, y):
    def model(rows):
        return 0.1 + 0.5 * (rows["zip"] == "02134") + 0.25 * (rows["job"] == "None")

    return model, model(frame)


@pytest.mark.parametrize(
    "train",
    [
        hidden_encoder(SimpleImputer(strategy="constant")),
        hidden_encoder(FunctionTransformer(same)),
        lightgbm_with_a_plain_category,
        function_of_codes,
    ],
    ids=["imputer", "own step", "lightgbm", "function"],
)
def test_text_that_pandas_would_change_reaches_a_model_that_does_not_list_it(train):
    frame, y = coded_people()
    model, scores = train(frame, y)
    frame.to_csv("people.csv", index=False)
    result = fairaudit.audit("people.csv", model=model, threshold=0.5, sensitive="sex", positive_is="favorable")
    means = result.measurements.query("metric == 'mean_prediction' and attribute == 'sex'").set_index("group")["value"]
    assert means.to_dict() == pytest.approx(pd.Series(np.array(scores)).groupby(frame.sex).mean().to_dict(), abs=1e-9)
