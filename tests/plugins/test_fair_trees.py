import copy
import itertools
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
import skops.io
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import Pipeline
from sklearn.utils.estimator_checks import check_estimator

import fairaudit
from fairaudit import InputError
from fairaudit_plugins.fair_trees import FairDecisionTreeClassifier as Tree
from fairaudit_plugins.fair_trees import FairRandomForestClassifier as Forest
from fairaudit_plugins.fair_trees.mitigator import _compared, fairaudit_mitigators
from fairaudit_plugins.public_data import ADULT
from support import adult, applicants, measured, public_file, run_to_report

BOTH = ["--mitigate", "fair-tree", "--mitigate", "fair-forest"]


def mixed(n=300, seed=0):
    """Numbers and categories with gaps, and two sensitive attributes, one of them not always known."""
    random = np.random.default_rng(seed)
    sex, race = random.choice(["f", "m"], n), random.choice(["a", "b", "c", None], n, p=[0.5, 0.35, 0.05, 0.1])
    X = pd.DataFrame(
        {
            "skill": (random.normal(size=n) + (sex == "m")).round().clip(-1, 2),
            "years": np.where(random.random(n) < 0.2, np.nan, random.integers(0, 3, n) + (race == "a")),
            "job": random.choice(["clerk", "cook", "driver", "nurse", None], n),
        }
    )
    y = (X["skill"] + X["years"].fillna(4) + 2 * (X["job"] == "cook") + random.normal(size=n) > 3).to_numpy(int)
    return X, y, pd.DataFrame({"sex": sex, "race": race})


def scaff(left, y, groups, weights, theta, aggregate):
    def auc(truth, among):
        value = roc_auc_score(truth[among], left[among], sample_weight=weights[among])
        return max(value, 1 - value)

    aucs = [
        auc((column == name).to_numpy(), column.notna().to_numpy())
        for _, column in groups.items()
        if column.nunique() > 1
        for name in column.dropna().unique()
    ]
    return (1 - theta) * auc(y, slice(None)) - theta * getattr(np, aggregate)(aucs or [0.5])


def candidates(X, y, weights):
    for _, column in X.items():
        if column.dtype == float:
            yield column.isna()
            for value in column.dropna().unique():
                yield column <= value
                if column.hasnans:
                    yield (column <= value) | column.isna()
        else:
            column = column.fillna("~")
            sums = pd.DataFrame({"positive": y * weights, "all": weights}).groupby(column.to_numpy()).sum()
            ranked = (sums["positive"] / sums["all"]).sort_values().index
            for place, name in enumerate(ranked):
                yield column == name
                yield column.isin(ranked[:place])


@pytest.mark.parametrize(
    ("theta", "aggregate", "least", "seed"),
    [(0, "max", 1, 0), (0.3, "max", 1, 1), (0.5, "mean", 15, 2), (0.6, "max", 5, 3), (0.8, "mean", 1, 4)],
)
def test_every_node_agrees_with_brute_force_scaff(theta, aggregate, least, seed):
    X, y, groups = mixed(seed=seed)
    weights = np.random.default_rng(seed).uniform(0.5, 2, len(y))
    model = Tree(theta, aggregate=aggregate, max_depth=3, min_samples_leaf=least).fit(X, y, groups, weights)
    leaves, child = model.apply(X), model.tree_.child

    def under(node):
        return leaves == node if child[node] < 0 else under(child[node]) | under(child[node] + 1)

    def verify(node, depth):
        here = under(node)
        if depth == 3 or len(set(y[here])) == 1:
            assert child[node] < 0
            return
        rest = (y[here], groups[here], weights[here], theta, aggregate)
        splits = {tuple(left) for left in candidates(X[here], y[here], weights[here])}
        scores = [scaff(np.array(left), *rest) for left in splits if least <= sum(left) <= len(left) - least]
        no_split = (1 - theta) / 2 - theta / 2
        if child[node] < 0:
            assert max(scores, default=-1) <= no_split + 1e-9
            return
        assert scaff(under(child[node])[here], *rest) == pytest.approx(max(scores), abs=1e-9)
        assert max(scores) > no_split
        verify(child[node], depth + 1)
        verify(child[node] + 1, depth + 1)

    assert child[0] > 0
    verify(0, 0)
    shares = [np.average(y[leaves == leaf], weights=weights[leaves == leaf]) for leaf in leaves]
    assert model.predict_proba(X)[:, 1] == pytest.approx(shares)


def test_at_theta_0_no_subset_of_categories_is_better():
    X, y, groups = mixed()
    job = X[["job"]].fillna("none")
    subsets = [subset for size in (1, 2) for subset in itertools.combinations(job["job"].unique(), size)]
    best = max(abs(roc_auc_score(y, job["job"].isin(subset)) - 0.5) for subset in subsets)
    scores = Tree(0, max_depth=1).fit(job, y, groups).predict_proba(job)[:, 1]
    assert roc_auc_score(y, scores) == pytest.approx(0.5 + best)


def test_a_group_that_is_absent_from_a_node_does_not_block_its_split():
    X = pd.DataFrame({"first": [0] * 8 + [1] * 4, "second": [0, 0, 1, 1] * 3})
    y = [0] * 8 + [1, 1, 0, 0]
    model = Tree(0.3).fit(X, y, list("ababcccc") + list("abab"))
    assert model.predict(X).tolist() == y


def test_theta_1_never_splits():
    X, y, groups = mixed()
    assert Tree(1).fit(X, y, groups).rules()[["rule", "probability"]].values.tolist() == [["always", y.mean()]]


def test_the_forest_matches_the_authors_package_on_adult():
    """Held-out AUC for sex and for the label from fair-trees 3.1.9, as benchmarks/fair_forest.py prints them."""
    peer = [(0.5110, 0.7885), (0.5471, 0.8283), (0.5778, 0.8588), (0.6377, 0.8876), (0.7022, 0.9016), (0.7145, 0.9010)]
    people = adult()
    train, test = train_test_split(people, test_size=0.25, random_state=0)
    features, curve = ADULT.defaults["features"], []
    for theta in 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0:
        model = Forest(theta, max_depth=8, random_state=0).fit(train[features], train["income"], train["sex"])
        scores = model.predict_proba(test[features])[:, 1]
        curve.append([roc_auc_score(test["sex"], scores), roc_auc_score(test["income"], scores)])
    for for_sex, for_label in peer:
        assert np.interp(for_sex, *np.transpose(sorted(curve)), left=0) >= for_label - 0.005


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("model", [Tree(), Forest(n_estimators=5, bootstrap=False), Forest(n_estimators=5)], ids=str)
def test_estimator_checks(model):
    excused = {}
    if getattr(model, "bootstrap", False):
        excused["check_sample_weight_equivalence_on_dense_data"] = "A bootstrap draws rows, as scikit-learn's does."
    check_estimator(model, expected_failed_checks=excused)


def test_row_order_batch_size_and_threads_change_no_prediction():
    X, y, groups = mixed()
    X["noise"] = weights = np.random.default_rng(0).random(len(y))
    expected = Forest(n_estimators=12, random_state=3).fit(X, y, groups, weights).predict_proba(X)
    order = np.random.default_rng(1).permutation(len(y))
    # The labels and groups keep their old order, and are aligned by index.
    model = Forest(n_estimators=12, random_state=3, n_jobs=3).fit(X.iloc[order], pd.Series(y), groups, weights[order])
    assert np.array_equal(model.predict_proba(X), expected)
    assert np.array_equal(model.predict_proba(X.iloc[order, ::-1]), expected[order])
    assert np.array_equal(np.vstack([model.predict_proba(X.iloc[[row]]) for row in range(10)]), expected[:10])
    assert model.predict_proba(X.iloc[:0]).shape == (0, 2)
    assert not np.array_equal(model.set_params(random_state=4).fit(X, y, groups, weights).predict_proba(X), expected)


def test_frames_arrays_and_dtypes_give_the_same_tree_and_are_left_unchanged():
    X, y, groups = mixed()
    before = X.copy()
    expected = Tree().fit(X, y, groups).predict_proba(X)
    pd.testing.assert_frame_equal(X, before)
    for features, sensitive in [
        (X.to_numpy(), groups.to_numpy()),
        (X.astype(object).where(X.notna(), None), groups.values.tolist()),
        (X.astype({"job": "category", "years": "Int64"}), groups.astype("category")),
        (pl.from_pandas(X), pl.from_pandas(groups)),
        (X.set_axis(X.index[::-1]), pl.from_pandas(groups)),
    ]:
        assert np.array_equal(Tree().fit(features, y, sensitive).predict_proba(features), expected)


@pytest.mark.parametrize("scale", [1, 2.0**-900, 2.0**900])
def test_a_weight_of_2_is_the_row_twice(scale):
    X, y, groups = mixed()
    counts = np.random.default_rng(0).integers(0, 4, len(y))
    rows = np.repeat(np.arange(len(y)), counts)
    repeated = Tree().fit(X.iloc[rows], y[rows], groups.iloc[rows])
    assert np.array_equal(Tree().fit(X, y, groups, counts * scale).predict_proba(X), repeated.predict_proba(X))


def test_limits_on_growth():
    X, y, groups = mixed()

    def leaves(**options):
        return Tree(0.2, **options).fit(X, y, groups).rules()

    assert len(leaves(max_depth=2)) == 4
    assert len(leaves(max_leaf_nodes=5)) == 5
    assert leaves(min_samples_leaf=0.1)["rows"].min() >= 30 > leaves()["rows"].min()
    assert leaves(min_weight_fraction_leaf=0.1)["rows"].min() >= 30
    assert len(leaves(min_samples_split=300)) == 2
    assert 1 == len(leaves(min_impurity_decrease=0.5)) < len(leaves(min_impurity_decrease=0.02)) < len(leaves())
    assert Tree(1, class_weight="balanced").fit(X, y, groups).predict_proba(X) == pytest.approx(0.5)


def test_with_a_limit_on_leaves_the_largest_gain_comes_first():
    X, y, groups = mixed()
    halves = Tree(0, max_depth=1).fit(X, y, groups).apply(X)
    full = Tree(0, max_depth=2).fit(X, y, groups).predict_proba(X)[:, 1]
    gains = {
        half: (halves == half).sum() * (roc_auc_score(y[halves == half], full[halves == half]) - 0.5) for half in (1, 2)
    }
    assert min(gains, key=gains.get) in Tree(0, max_leaf_nodes=3).fit(X, y, groups).rules().index


def test_the_forest_samples_rows_and_features():
    X, y, groups = mixed()

    def trees(**options):
        return Forest(0, n_estimators=30, max_depth=1, random_state=0, **options).fit(X, y, groups).trees_

    assert {tree.feature[0] for tree in trees(bootstrap=False, max_features=1)} == {0, 1, 2}
    assert len({tree.feature[0] for tree in trees(bootstrap=False, max_features=None)}) == 1
    assert np.mean([tree.totals[0, 0] for tree in trees()]) == pytest.approx(300 * (1 - 1 / np.e), rel=0.02)
    assert max(tree.totals[0, 0] for tree in trees(max_samples=0.1)) <= 30


def test_a_tree_prints_as_rules():
    X = pd.DataFrame({"age": [30] * 6 + [20, 20, 30, 40, 50, np.nan], "job": ["Cook"] * 6 + ["Nurse"] * 6})
    y = ["no"] * 8 + ["yes", "yes", "no", "no"]
    assert Tree(0).fit(X, y, [0, 1] * 6).export_text().splitlines() == [
        "job is not Nurse: no (probability 0.000, rows 6)",
        "job is Nurse and (age <= 25, or missing): no (probability 0.000, rows 3)",
        "job is Nurse and 25 < age <= 45: yes (probability 1.000, rows 2)",
        "job is Nurse and age > 45: no (probability 0.000, rows 1)",
    ]


def test_each_row_meets_the_rule_of_its_leaf_and_no_other():
    X, y, groups = mixed()
    model = Tree(0.3).fit(X, y, groups)

    def meets(text):
        column = X[re.search("skill|years|job", text)[0]]
        if text.endswith(", or missing)"):
            return meets(text[1:].removesuffix(", or missing)")) | column.isna()
        if text.endswith("missing"):
            return column.notna() if "not" in text else column.isna()
        if column.name == "job":
            named = column.isin(re.findall(r"\w+", text))
            return column.notna() & (~named if re.search(" not | none ", text) else named)
        return X.eval(text)

    for leaf, rule in model.rules()["rule"].items():
        assert np.array_equal(np.all([meets(part) for part in rule.split(" and ")], axis=0), model.apply(X) == leaf)


def test_what_training_never_saw_follows_the_larger_branch():
    for y, larger in ([0, 0, 0, 1, 1] * 3, 0), ([0, 0, 1, 1, 1] * 3, 1):
        numbers, text = pd.DataFrame({"x": y}), pd.DataFrame({"x": np.array(["a", "b"])[y]})
        new = pd.DataFrame({"x": [None, -np.inf, np.inf]})
        assert Tree(0).fit(numbers, y, y).predict(new).tolist() == [larger, 0, 1]
        new = pd.DataFrame({"x": [None, "c", " A", "B"]})
        assert Tree(0).fit(text, y, y).predict(new).tolist() == [larger, larger, 0, 1]


def test_a_long_tail_beside_a_common_value_keeps_its_detail():
    x = np.concatenate([np.zeros(50_000), np.arange(1, 501)])[:, None]
    y = x[:, 0] > 300
    assert (Tree(0).fit(x, y, y).predict(x) != y).sum() <= 3


def test_odd_columns_work_and_rules_name_no_rare_category():
    X, y, groups = mixed(600)
    odd = X.assign(
        id=[f"person {row}" for row in range(600)],
        empty=np.nan,
        blank=None,
        same=1,
        flag=y > 2,
        day=pd.date_range("2020", periods=600),
        huge=np.resize([np.inf, 1.7e308, 1.6e308, -1.7e308], 600),
    )
    assert Tree(0).fit(odd, y, groups).score(odd, y) > 0.9
    assert "person" not in Tree(0, min_samples_leaf=2).fit(odd, y, groups).export_text()


def test_a_pipeline_in_a_grid_search():
    X, y, groups = mixed()
    pipeline = Pipeline([("forest", Forest(n_estimators=5, random_state=0))])
    search = GridSearchCV(pipeline, {"forest__theta": [1, 0.1]}, cv=2).fit(X, y, forest__sensitive_features=groups)
    assert search.best_params_ == {"forest__theta": 0.1}


@pytest.mark.parametrize(
    "option",
    [
        {"theta": 1.5}, {"theta": np.nan}, {"aggregate": "sum"}, {"max_depth": 0}, {"max_depth": 2.5},
        {"min_samples_leaf": 0}, {"min_samples_split": 1}, {"max_features": "auto"}, {"max_features": -1},
        {"max_leaf_nodes": 1}, {"n_estimators": 0}, {"max_samples": 301}, {"max_samples": 5, "bootstrap": False},
        {"min_impurity_decrease": -1}, {"min_weight_fraction_leaf": 0.6},
    ],
    ids=str,
)  # fmt: skip
def test_a_bad_parameter_is_named(option):
    with pytest.raises(InputError, match=next(iter(option))):
        Forest(**option).fit(*mixed())


def test_bad_input_is_explained():
    X, y, groups = mixed()
    with pytest.raises(InputError, match="300 rows, but 10"):
        Tree().fit(X, y, groups[:10])
    with pytest.raises(InputError, match="sample_weight"):
        Tree().fit(X, y, groups, -np.ones(300))
    with pytest.raises(InputError, match="only one class"):
        Tree().fit(X, y, groups, y)
    with pytest.raises(InputError, match="'skill' was numeric"):
        Tree().fit(X, y, groups).predict(X.assign(skill="high"))
    with pytest.warns(UserWarning, match="no sensitive_features"):
        Tree().fit(X, y)


def changed(array, place, value):
    array = array.copy()
    array[place] = value
    return array


DAMAGE = {
    "a child past the end": ("child", lambda a: changed(a, 0, len(a))),
    "a right child past the end": ("child", lambda a: changed(a, 0, len(a) - 1)),
    "the largest child": ("child", lambda a: changed(a, 0, 2**31 - 1)),
    "a negative child": ("child", lambda a: changed(a, 0, -5)),
    "a loop": ("child", lambda a: changed(a, a.argmax(), 1)),
    "children swapped": ("child", lambda a: changed(changed(a, 0, a.max()), a.argmax(), 1)),
    "no nodes": ("child", lambda a: a[:0]),
    "float children": ("child", lambda a: a.astype(float)),
    "a feature past the end": ("feature", lambda a: changed(a, 0, 3)),
    "a negative feature": ("feature", lambda a: changed(a, 0, -9)),
    "a masked feature": ("feature", lambda a: np.ma.masked_greater(changed(a, 0, 10**9), 3)),
    "too few features": ("feature", lambda a: a[:1]),
    "short masks": ("goes_left", lambda a: a[:, :1]),
    "too few masks": ("goes_left", lambda a: a[:1]),
    "no array": ("goes_left", lambda a: None),
    "empty leaves": ("totals", lambda a: a * 0),
    "negative weights": ("totals", lambda a: -a),
}


@pytest.mark.parametrize(("field", "damage"), DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_file_is_refused(field, damage):
    X, y, groups = mixed()
    model = Forest(0.2, n_estimators=2, max_depth=3, random_state=0).fit(X, y, groups)
    setattr(model.trees_[1], field, damage(getattr(model.trees_[1], field)))
    skops.io.dump(model, "damaged.skops")
    loaded = fairaudit.load_model("damaged.skops")
    with pytest.raises(InputError, match="damaged"):
        loaded.predict(X)
    with pytest.raises(InputError, match="damaged"):
        loaded.rules(1)


def test_no_damage_that_is_accepted_reads_out_of_bounds(monkeypatch):
    """The descent runs as Python here, where NumPy checks every index."""
    from fairaudit_plugins.fair_trees import tree

    monkeypatch.setattr(tree, "_descend", tree._descend.py_func)
    sound, random = Tree(0.2, max_depth=3).fit(*mixed()).tree_, np.random.default_rng(0)
    codes, accepted = random.integers(256, size=(3, 30), dtype=np.uint8), 0
    for _ in range(500):
        damaged = copy.deepcopy(sound)
        array = getattr(damaged, random.choice(["feature", "child"]))
        array[random.integers(len(array))] = random.integers(-2, len(array) + 2)
        try:
            assert (damaged.child[damaged.leaves(codes)] == -1).all()
            accepted += 1
        except InputError:
            continue
    assert 0 < accepted < 250


def test_loading_the_plugin_is_cheap():
    code = "import sys, fairaudit_plugins.fair_trees; print({'numba', 'pandas', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def gaps(result):
    mitigation = result.report.mitigation
    assert result.report.complete
    return {
        model.name: next(setting.gap.value for setting in model.settings if setting.chosen)
        for model in [mitigation.unmitigated, *mitigation.alternatives]
    }


def test_both_narrow_the_gap_on_adult():
    found = gaps(run_to_report("--data", "adult", "--sensitive", "sex", "--model", "logistic", *BOTH))
    assert max(found["fair-tree"], found["fair-forest"]) < found["unmitigated"] - 0.05


def test_both_narrow_the_gap_on_compas():
    public_file("compas-scores-two-years.csv")
    found = gaps(run_to_report("--data", "compas", *BOTH))
    assert max(found["fair-tree"], found["fair-forest"]) < found["unmitigated"] - 0.05


def test_saved_models_decide_the_same_again_despite_small_and_unknown_groups():
    people = applicants(600)
    people.loc[:1, "group"], people.loc[2:9, "group"], people.loc[::7, ["job", "skill"]] = "rare", None, None
    people.to_csv("people.csv", index=False)
    roles = {"sensitive": "group", "label": "label", "positive_is": "favorable"}
    options = {"decision": "decision", "features": ["skill", "job", "age"], "constraint": "equalized-odds"}
    result = fairaudit.audit("people.csv", mitigate=["fair-tree", "fair-forest"], **roles, **options)
    assert result.report.complete
    (table,) = next(model.tables for model in result.report.mitigation.alternatives if model.name == "fair-tree")
    assert sum(row[1] for row in table.rows) == result.report.mitigation.training
    assert min(row[1] for row in table.rows) >= 10
    for name, model in result.models.items():
        path = Path(f"{name}.skops")
        path.write_bytes(result.files[f"models/{name}.skops"])
        decisions = model.predict(people)
        assert np.array_equal(fairaudit.load_model(path).predict(people), decisions)
        again = fairaudit.audit("people.csv", model=path, **roles)
        assert measured(again, "selection_rate", "a").value == pytest.approx(decisions[people["group"] == "a"].mean())


@pytest.mark.parametrize(
    ("constraint", "expected"),
    [("equal-opportunity", [[""], ["b"]]), ("equalized-odds", [["a", ""], ["", "b"]])],
)
def test_error_rates_compare_people_with_the_same_label(constraint, expected):
    training = SimpleNamespace(y=np.array([0, 1]), groups=np.array(["a", "b"], dtype=object), constraint=constraint)
    assert _compared(training).tolist() == expected


@pytest.mark.parametrize("name", ["fair-tree", "fair-forest"])
def test_strengths_that_share_their_bins_give_the_models_of_separate_fits(name):
    people = applicants(600)
    X, y, groups = people[["skill", "years worked", "job"]], people.label.to_numpy(), people.group.to_numpy()
    config = SimpleNamespace(seed=0)
    training = SimpleNamespace(X=X, y=y, groups=groups, constraint="demographic-parity", config=config, shared={})
    (mitigator,) = [found for found in fairaudit_mitigators() if found.name == name]
    models = [mitigator.fit(training, theta) for theta in (0.2, 0.7)]
    assert [model.theta for model in models] == [0.2, 0.7]
    for model in models:
        assert (model.predict_proba(X) == clone(model).fit(X, y, groups).predict_proba(X)).all()
