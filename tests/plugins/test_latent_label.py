import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pgmpy.inference import VariableElimination
from pgmpy.models import DiscreteBayesianNetwork
from pgmpy.parameter_estimator import DiscreteEM
from pgmpy.structure_score import AIC
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

import fairaudit
from fairaudit import InputError
from fairaudit_plugins.latent_label import LatentLabelClassifier
from fairaudit_plugins.latent_label.states import States
from fairaudit_plugins.latent_label.structure import ConditionalAIC
from fairaudit_plugins.public_data import ADULT
from support import adult, applicants, public_file, run_to_report

#: P(recorded = 1), by fair label and then group, from Choi, Dang and Van den Broeck's synthetic data.
BIAS = np.array([[0.4, 0.1], [0.9, 0.8]])


def biased_records(n, features=10, seed=0):
    """Each feature depends on the fair label, the group and the feature before it."""
    random = np.random.default_rng(seed)
    fair, group = random.integers(2, size=n), (random.random(n) < 0.3).astype(int)
    X, last = pd.DataFrame({"s": group}), np.zeros(n, int)
    for position in range(features):
        last = (random.random(n) < random.uniform(0.05, 0.95, (2, 2, 2))[fair, group, last]).astype(int)
        X[f"x{position}"] = np.array(["no", "yes"])[last]
    return X, (random.random(n) < BIAS[fair, group]).astype(int), fair


def three_classes(n=3000):
    """Two sensitive attributes, and a feature that depends on two others."""
    random = np.random.default_rng(0)
    fair, sex, region = random.integers(3, size=n), random.choice(["f", "m"], n), random.choice(["n", "s"], n)
    a, b, d, e = (np.where(random.random(n) < 0.75, fair, random.integers(3, size=n)) for _ in range(4))
    c = np.where(random.random(n) < 0.8, np.maximum(a, b), random.integers(3, size=n))
    marked_down = (sex == "f") & (region == "s") & (fair == 2) & (random.random(n) < 0.4)
    X = pd.DataFrame({"a": a, "b": b, "c": c, "d": d, "e": e}).astype(str).assign(sex=sex, region=region)
    return X, np.array(["low", "mid", "top"])[fair - marked_down]


@pytest.fixture(scope="module")
def people():
    data = applicants()
    return data[["group", "age", "skill", "years worked", "job"]], data["label"]


@pytest.fixture(scope="module")
def model(people):
    return LatentLabelClassifier(["group"]).fit(*people)


@pytest.mark.parametrize("parity", [0, 20])
@pytest.mark.parametrize("seed", range(3))
def test_recovers_the_bias_table(seed, parity):
    X, y, fair = biased_records(30_000, seed=seed)
    model = LatentLabelClassifier(["s"], parity=parity).fit(X, y)
    assert model.bias_table()[1].unstack("group").to_numpy() == pytest.approx(BIAS, abs=0.03)
    assert np.mean(model.predict(X) == fair) > np.mean(y == fair)


def test_recovers_the_bias_of_one_intersection_among_three_classes():
    table = LatentLabelClassifier(["sex", "region"], classes=3).fit(*three_classes(12_000)).bias_table()
    expected = np.tile(np.eye(3), (4, 1))
    expected[table.index.get_loc(("f & s", "top"))] = [0, 0.4, 0.6]
    assert table.to_numpy() == pytest.approx(expected, abs=0.05)


def test_adult_is_accurate_and_nearly_equal_on_held_out_people():
    data = adult()
    X, y = data[[*ADULT.defaults["features"], "sex"]], data["income"]
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.3, random_state=0)
    model = LatentLabelClassifier(["sex"]).fit(X_train, y_train)
    assert model.score(X_test, y_test) >= 0.81
    assert np.ptp(model.predict_probability(X_test)["fair_>50K"].groupby(X_test["sex"]).mean()) <= 0.014
    assert model.check_model()


def test_parity_narrows_the_gap_that_plain_em_leaves(people):
    X, y = people

    def gap(parity):
        fair = LatentLabelClassifier(["group"], parity=parity).fit(X, y).predict_probability(X)["fair_1"]
        return np.ptp(fair.groupby(X["group"]).mean())

    assert gap(200) < gap(20) < gap(0)
    assert gap(200) < gap(0) / 4


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_plain_em_steps_are_pgmpys():
    X, y, _ = biased_records(1500, features=4)
    before, after = (
        LatentLabelClassifier(["s"], max_iter=steps, atol=0, smoothing=1e-9, parity=0).fit(X, y).to_pgmpy()
        for steps in (1, 4)
    )
    assert any(parent.startswith("x") for parent, _ in before.edges())
    start = {cpd.variable: cpd for cpd in before.get_cpds()}
    peer = DiscreteEM(init_cpds=start, max_iter=3, atol=0, show_progress=False)
    peer.fit(DiscreteBayesianNetwork(before.edges(), latents={"fair"}), X.astype(str).assign(recorded=y))
    for theirs in peer.parameters_:
        assert theirs.to_factor().__eq__(after.get_cpds(theirs.variable).to_factor(), atol=1e-7)
    assert not before.get_cpds("recorded").__eq__(after.get_cpds("recorded"), atol=1e-3)


def test_predictions_are_pgmpys_exact_inference_whatever_is_unobserved():
    X, y = three_classes()
    model = LatentLabelClassifier(["sex", "region"]).fit(X, y)
    network = model.to_pgmpy()
    assert network.latents == {"fair"}
    assert not network.get_parents("fair") and not network.get_parents("sex & region")
    assert set(network.get_parents("recorded")) == {"fair", "sex & region"}
    assert max(len(network.get_parents(name)) for name in "abcde") == 4
    rows = X.head(40).mask(np.random.default_rng(0).random((40, 7)) < np.linspace(0, 1, 40)[:, None])
    ours, peer = model.predict_probability(rows), VariableElimination(network)
    assert model.predict_proba(rows) == pytest.approx(ours.filter(like="fair").to_numpy())
    for index, row in rows.iterrows():
        evidence = row[list("abcde")].dropna().to_dict()
        if row[["sex", "region"]].notna().all():
            evidence["sex & region"] = f"{row['sex']} & {row['region']}"
        for node in ("fair", "recorded"):
            theirs = peer.query([node], evidence, show_progress=False)
            columns = [f"{node}_{state}" for state in theirs.state_names[node]]
            assert ours.loc[index, columns].to_numpy() == pytest.approx(theirs.values)


@pytest.mark.parametrize("parents", [(), (2,), (3, 2)])
def test_the_structure_score_is_pgmpys_aic_given_group_and_label(parents):
    X, y, _ = biased_records(2000, features=3)
    codes = np.column_stack([X["s"], X.iloc[:, 1:] == "yes", y])
    data = pd.DataFrame(codes).rename(columns=str)
    ours = ConditionalAIC(data, *np.unique(codes, axis=0, return_counts=True), [2] * 5).local_score(1, parents)
    assert ours == pytest.approx(AIC(data.astype("category")).local_score("1", ("0", "4", *map(str, parents))))


def test_bins_are_an_entropy_trees():
    random = np.random.default_rng(0)
    values = random.integers(40, size=5000)
    y = (random.random(5000) < np.array([0.1, 0.6, 0.3, 0.9])[values // 10]).astype(int)
    tree = DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=3).fit(values[:, None], y).tree_
    assert States.learn(pd.Series(values), y, 3).cuts == sorted(np.ceil(tree.threshold[tree.feature >= 0]))
    assert States.learn(pd.Series(values), y, 8).cuts == [10, 20, 30]


def test_the_hash_seed_changes_nothing():
    X, y, _ = biased_records(1000, features=5)
    # Copies of a column make the search meet ties.
    X = X.assign(twin=X["x1"], triplet=X["x1"])
    LatentLabelClassifier(["s"]).fit(X, y).save("here.json")
    X.assign(y=y).to_csv("rows.csv", index=False)
    script = (
        "import pandas; from fairaudit_plugins.latent_label import LatentLabelClassifier as Model;"
        "X = pandas.read_csv('rows.csv'); y = X.pop('y'); Model(['s']).fit(X, y).save('there.json')"
    )
    other = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
    subprocess.run([sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": other}, check=True)
    assert Path("here.json").read_text() == Path("there.json").read_text()


def test_row_order_batch_and_column_order_change_nothing(people, model):
    X, y = people
    shuffled, expected = X.sample(frac=1, random_state=0), model.predict_proba(X)
    refitted = LatentLabelClassifier(["group"]).fit(shuffled, y)
    assert np.array_equal(refitted.predict_proba(X), expected)
    assert np.array_equal(model.predict_proba(shuffled.iloc[:, ::-1]), expected[shuffled.index])
    assert np.array_equal(np.vstack([model.predict_proba(X[row : row + 1]) for row in range(5)]), expected[:5])
    assert model.predict_proba(X[:0]).shape == (0, 2)


def test_new_groups_and_values_are_summed_out(people, model):
    rows = people[0].head()
    with pytest.warns(UserWarning, match="Not seen in training.*: c"):
        new = model.predict_proba(rows.assign(group="c", job="pilot"))
    assert np.array_equal(new, model.predict_proba(rows.assign(group=None, job=None)))
    nothing = rows.assign(**dict.fromkeys(rows, np.nan))
    assert model.predict_proba(nothing) == pytest.approx(np.tile(model.model_.prior, (5, 1)))


def test_spelling_does_not_matter(people, model):
    X = people[0]
    respelt = X.assign(group=X["group"].str.upper(), job=" " + X["job"].str.title())
    assert np.array_equal(model.predict_proba(respelt), model.predict_proba(X))


@pytest.mark.parametrize("value", [1.5, "text"])
def test_being_missing_is_evidence_if_training_had_it(value):
    y = np.arange(400) % 2
    X = pd.DataFrame({"s": np.arange(400) // 200, "x": pd.Series([value] * 400).mask(y == 1)})
    assert LatentLabelClassifier("s").fit(X, y).score(X, y) == 1


def odd_columns(data):
    n = len(data)
    return data.assign(
        group=data["group"].mask(data.index % 17 == 0).mask(data.index == 3, "sole"),
        skill=data["skill"].mask(data.index % 7 == 0),
        case=[f"case {row}" for row in range(n)],
        constant=1,
        empty=np.nan,
        fair=data["age"] > 40,
        recorded=pd.Categorical(data["job"]),
    )


def test_odd_columns_work_and_the_input_is_not_changed(people):
    X = odd_columns(people[0]).assign(day=pd.Timestamp("2020-01-01"), huge=np.where(people[1], np.inf, -np.inf))
    copy = X.copy()
    model = LatentLabelClassifier(["group"]).fit(X, people[1])
    assert model.score(X, people[1]) > 0.75
    assert model.check_model()
    assert model.to_pgmpy().latents == {"fair_"}
    pd.testing.assert_frame_equal(X, copy)
    model.save("model.json")
    assert "case 1" not in Path("model.json").read_text()


def test_check_model_finds_a_broken_table(people):
    model = LatentLabelClassifier(["group"]).fit(*people)
    model.model_.tables[2] *= 0.5
    assert model.check_model() is False
    with pytest.raises(NotFittedError):
        LatentLabelClassifier().check_model()


@pytest.mark.parametrize("as_array", [False, True])
def test_save_and_load_keep_the_model(as_array):
    X, y = three_classes()
    X = X.to_numpy() if as_array else X
    model = LatentLabelClassifier([5, 6], atol=1e-3).fit(X, y)
    model.save("model.json")
    loaded = LatentLabelClassifier.load("model.json")
    assert loaded.get_params() == model.get_params()
    pd.testing.assert_frame_equal(loaded.predict_probability(X), model.predict_probability(X), check_exact=True)
    assert np.array_equal(loaded.predict(X), model.predict(X))
    assert loaded.check_model()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "version 2"),
        ({"format": "other"}, "not written by"),
        ({"states": []}, "damaged"),
        ({"groups_": ["a"]}, "damaged"),
        ({"network": None}, "damaged"),
    ],
)
def test_load_refuses_other_files(model, change, message):
    model.save("model.json")
    Path("model.json").write_text(json.dumps(json.loads(Path("model.json").read_text()) | change))
    with pytest.raises(InputError, match=message):
        LatentLabelClassifier.load("model.json")


def test_load_refuses_a_pickle(model):
    pd.to_pickle(model, "model.pkl")
    with pytest.raises(InputError, match="not written by"):
        LatentLabelClassifier.load("model.pkl")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sensitives": ["gruop"]}, "Did you mean 'group'"),
        ({"sensitives": range(5)}, "all of them sensitive"),
        ({"classes": 3}, "y has 2 classes"),
        ({"bins": 1}, "bins must"),
        ({"atol": -1}, "atol must"),
        ({"parity": np.nan}, "parity must"),
        ({"smoothing": 0}, "smoothing must"),
    ],
)
def test_bad_parameters_are_named(people, options, message):
    with pytest.raises(InputError, match=message):
        LatentLabelClassifier(**{"sensitives": ["group"]} | options).fit(*people)


def test_missing_labels_are_refused(people):
    X, y = people
    with pytest.raises(InputError, match="1 of the rows have no label"):
        LatentLabelClassifier(["group"]).fit(X, y.map({0: "no", 1: "yes"}).mask(y.index == 0))


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({}, UserWarning, "no groups"),
        ({"sensitives": "skill", "atol": 1}, UserWarning, "bands"),
        ({"sensitives": "group", "max_iter": 1}, ConvergenceWarning, "not settled"),
    ],
)
def test_doubtful_fits_warn(people, options, kind, message):
    with pytest.warns(kind, match=message):
        LatentLabelClassifier(**options).fit(*people)


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks():
    check_estimator(LatentLabelClassifier())
    reason = "Column 0 is continuous there, so each person is a group and equal groups mean equal predictions."
    check_estimator(LatentLabelClassifier([0], atol=1e-2), expected_failed_checks={"check_classifiers_train": reason})


def test_works_in_a_pipeline_in_a_search(people):
    pipeline = make_pipeline(LatentLabelClassifier(["group"]))
    search = GridSearchCV(pipeline, {"latentlabelclassifier__bins": [2, 8]}, cv=2, error_score="raise").fit(*people)
    assert search.best_score_ > 0.6


def mitigate(data, **options):
    roles = {"sensitive": "group", "label": "label", "decision": "decision", "positive_is": "favorable"}
    result = fairaudit.audit(data, mitigate="latent-label", **roles | options)
    assert result.report.complete, result.report.failures
    return result


@pytest.mark.parametrize(
    ("positive_is", "expected"), [("favorable", [[0.1, 0.4], [0.2, 0.1]]), ("adverse", [[0.4, 0.1], [0.1, 0.2]])]
)
def test_the_report_shows_the_bias_against_the_deserving(positive_is, expected):
    X, y, _ = biased_records(20_000)
    result = mitigate(X.assign(label=y, decision=y), sensitive="s", features=list(X)[1:], positive_is=positive_is)
    (table,) = result.report.mitigation.alternatives[0].tables
    assert [row[0] for row in table.rows] == ["0", "1"]
    assert np.array([row[2:] for row in table.rows]) == pytest.approx(np.array(expected), abs=0.03)
    assert "assumptions" in table.note


def test_an_audit_with_odd_data_is_complete_and_its_saved_model_decides_alike():
    data = odd_columns(applicants())
    features = ["skill", "job", "case", "constant", "empty", "fair"]
    result = mitigate(data, sensitive=["group", "age:40"], features=features)
    (table,) = result.report.mitigation.alternatives[0].tables
    assert all(row[2:] == [None, None] for row in table.rows if row[0] == "sole")
    Path("model.skops").write_bytes(result.files["models/latent-label.skops"])
    decisions = result.models["latent-label"].predict(data)
    assert np.array_equal(fairaudit.load_model("model.skops").predict(data.drop(columns="age")), decisions)

    data.to_csv("rows.csv", index=False)
    roles = ["--data", "rows.csv", "--sensitive", "group", "--label", "label", "--positive-is", "favorable"]
    again = run_to_report(*roles, "--model", "model.skops").measurements
    rates = again.query("metric == 'selection_rate'").set_index("group")["value"]
    for group in "ab":
        assert rates[group] == pytest.approx(decisions[data["group"] == group].mean())


@pytest.mark.parametrize("name", ["adult", "compas"])
def test_narrows_the_gap_on_public_data(name):
    if name == "compas":
        public_file("compas-scores-two-years.csv")
    model = ["--model", "logistic"] if name == "adult" else []
    report = run_to_report("--data", name, *model, "--mitigate", "latent-label").report
    assert report.complete
    (alternative,) = report.mitigation.alternatives
    assert alternative.chosen.gap.value < report.mitigation.unmitigated.chosen.gap.value


def test_loading_the_plugins_is_light():
    script = (
        "import sys, fairaudit_plugins.latent_label, fairaudit_plugins.parity, fairaudit_plugins.synthetic;"
        "sys.exit(', '.join({'pandas', 'sklearn', 'pgmpy'} & set(sys.modules)) or None)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
