"""The tree and the forest, as scikit-learn classifiers."""

from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.validation import check_is_fitted

from fairaudit import InputError
from fairaudit.preprocessing import TakesFrames, as_frame, binary_target, read_weights
from fairaudit.stats import Array
from fairaudit_plugins.fair_trees import parameters
from fairaudit_plugins.fair_trees.bins import learn_bins, to_codes
from fairaudit_plugins.fair_trees.growth import ROWS, People, Settings, grow
from fairaudit_plugins.fair_trees.people import arrange, read_groups
from fairaudit_plugins.fair_trees.tree import Tree


class _FairTrees(TakesFrames, ClassifierMixin, BaseEstimator):
    #: With metadata routing on, scikit-learn's tools pass the groups on without being asked.
    __metadata_request__fit: ClassVar = {"sensitive_features": True}

    def fit(self, X: Any, y: Any, sensitive_features: Any = None, sample_weight: Any = None) -> Self:
        """`sensitive_features` has a column for each attribute. Prediction does not need them."""
        return self._fit_prepared(self._prepare(X, y, sensitive_features, sample_weight))

    def _prepare(self, X: Any, y: Any, sensitive_features: Any, sample_weight: Any = None) -> tuple[People, Array]:
        """Learn the classes and the bins, and give the people and their weights. None of it depends on `theta`."""
        frame = as_frame(self, X, fitting=True)
        if frame.columns.empty:
            raise InputError("X has no columns. Give it at least one feature.")
        classes, labels = binary_target(y, frame)
        groups = read_groups(sensitive_features, frame)
        weights = read_weights(sample_weight, frame) * compute_sample_weight(self.class_weight, classes[labels])
        if not (kept := weights > 0).any():
            raise InputError("every row has a weight of zero. Give some a positive weight.")
        if not np.ptp(labels[kept]):
            raise InputError("only one class has any weight. Give rows of both classes a positive weight.")
        if not kept.all():
            frame, labels, groups, weights = frame[kept], labels[kept], groups[:, kept], weights[kept]
        settings = parameters.settings(self, *frame.shape)
        bins = [
            learn_bins(name if isinstance(name, str) else f"x{name}", column, settings.min_samples_leaf)
            for name, column in frame.items()
        ]
        self.classes_, self.bins_ = classes, bins
        return arrange(bins, frame, labels, groups, weights)

    def _fit_prepared(self, prepared: tuple[People, Array]) -> Self:
        people, weights = prepared
        self._grow(people, weights, parameters.settings(self, len(weights), len(self.bins_)))
        return self

    def predict_proba(self, X: Any) -> Array:
        positive = self._positive(self._codes(X))
        return np.column_stack([1 - positive, positive])

    def predict(self, X: Any) -> Array:
        positive = self._positive(self._codes(X))
        return self._decide(positive)

    def _grow(self, people: People, weights: Array, settings: Settings) -> None:
        raise NotImplementedError

    def _positive(self, codes: Array) -> Array:
        raise NotImplementedError

    def _codes(self, X: Any) -> Array:
        frame = as_frame(self, X)
        return to_codes(self.bins_, frame)

    def _decide(self, positive: Array) -> Array:
        return np.asarray(self.classes_[(positive > 0.5).astype(int)])

    def _seeds(self, count: int) -> Array:
        return np.asarray(check_random_state(self.random_state).randint(2**31 - 1, size=count))

    def _rules(self, tree: Tree) -> pd.DataFrame:
        rules = dict(tree.rules(self.bins_))
        leaves = list(rules)
        return pd.DataFrame(
            {
                "rule": [rule or "always" for rule in rules.values()],
                "rows": tree.totals[leaves, ROWS].astype(int),
                "probability": tree.rates[leaves],
                "prediction": self._decide(tree.rates[leaves]),
            },
            index=pd.Index(leaves, name="leaf"),
        )


class FairDecisionTreeClassifier(_FairTrees):
    """A decision tree whose splits tell the labels apart, but not the groups.

    A split's score is (1 − `theta`) × its AUC for the label − `theta` × its AUC for the group (Pereira Barata et al.,
    2023). `X` may have text and missing values. Only `fit` needs the groups.

    Parameters:
        theta: The weight on fairness, from 0, which ignores the groups, to 1, which never splits.
        aggregate: How the groups' AUCs become one: "max" takes the largest, and "mean" their mean.
        max_depth: The most splits between the root and a leaf. With None there is no limit.
        min_samples_split: The fewest rows that a node needs to be split. A float is a share of all the rows.
        min_samples_leaf: The fewest rows in a leaf. A float is a share of all the rows. Categories with fewer rows are
            treated as one.
        min_weight_fraction_leaf: The smallest share of the total weight in a leaf, up to 0.5.
        max_features: How many features, drawn at random, to try at each split: a count, a float for a share, "sqrt",
            "log2", or None for all.
        max_leaf_nodes: The most leaves in a tree, which then makes its best splits first. With None there is no limit.
        min_impurity_decrease: The least that a split must gain. Its gain is its score above that of no split, times the
            node's share of the weight.
        class_weight: A weight for each class, as a mapping, or "balanced" to give both classes the same total. It
            multiplies `sample_weight`.
        random_state: The seed for drawing features, which matters only if `max_features` leaves some out.

    Attributes:
        classes_: The two classes, in sorted order. The second is the positive one.
        tree_: The fitted tree, as arrays. `rules()` and `export_text()` give it in words.

    Example:
        >>> from fairaudit_plugins.fair_trees import FairDecisionTreeClassifier
        >>> from fairaudit_plugins.synthetic import datasetgen_numerical
        >>> people = datasetgen_numerical(1000, random_state=0)
        >>> X, y, gender = people[["X1", "X2", "X3", "X4"]], people["Label"], people["Gender"]
        >>> model = FairDecisionTreeClassifier(theta=0.5, max_leaf_nodes=4).fit(X, y, sensitive_features=gender)
        >>> model.rules().columns.tolist()
        ['rule', 'rows', 'probability', 'prediction']
    """

    def __init__(
        self,
        theta: float = 0.5,
        *,
        aggregate: Literal["max", "mean"] = "max",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | Literal["sqrt", "log2"] | None = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: dict[Any, float] | Literal["balanced"] | None = None,
        random_state: Any = None,
    ) -> None:
        self.theta = theta
        self.aggregate = aggregate
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.class_weight = class_weight
        self.random_state = random_state

    def apply(self, X: Any) -> Array:
        """Each row's leaf, as `rules` numbers them."""
        codes = self._codes(X)
        return self.tree_.leaves(codes)

    def rules(self) -> pd.DataFrame:
        """For each leaf: its rule, its training rows, the probability of the second class, and the prediction."""
        check_is_fitted(self)
        return self._rules(self.tree_)

    def export_text(self) -> str:
        return "\n".join(
            f"{leaf.rule}: {leaf.prediction} (probability {leaf.probability:.3f}, rows {leaf.rows:,})"
            for leaf in self.rules().itertuples()
        )

    def _grow(self, people: People, weights: Array, settings: Settings) -> None:
        self.tree_ = _tree(people, weights, settings, self._seeds(1)[0], draws=None)

    def _positive(self, codes: Array) -> Array:
        return self.tree_.probabilities(codes)


class FairRandomForestClassifier(_FairTrees):
    """A random forest whose splits tell the labels apart, but not the groups.

    It averages the probabilities of many trees, each grown as a `FairDecisionTreeClassifier` is. `X` may have text and
    missing values. Only `fit` needs the groups.

    Parameters:
        theta: The weight on fairness, from 0, which ignores the groups, to 1, which never splits.
        aggregate: How the groups' AUCs become one: "max" takes the largest, and "mean" their mean.
        n_estimators: The number of trees.
        max_depth: The most splits between the root and a leaf. With None there is no limit.
        min_samples_split: The fewest rows that a node needs to be split. A float is a share of all the rows.
        min_samples_leaf: The fewest rows in a leaf. A float is a share of all the rows. Categories with fewer rows are
            treated as one.
        min_weight_fraction_leaf: The smallest share of the total weight in a leaf, up to 0.5.
        max_features: How many features, drawn at random, to try at each split: a count, a float for a share, "sqrt",
            "log2", or None for all.
        max_leaf_nodes: The most leaves in a tree, which then makes its best splits first. With None there is no limit.
        min_impurity_decrease: The least that a split must gain. Its gain is its score above that of no split, times the
            node's share of the weight.
        class_weight: A weight for each class, as a mapping, or "balanced" to give both classes the same total. It
            multiplies `sample_weight`.
        bootstrap: Whether each tree is grown on rows drawn with replacement, instead of on all the rows.
        max_samples: The rows to draw for each tree when `bootstrap` is on: a count, a float for a share, or None for as
            many as there are.
        n_jobs: The number of threads. None is one, and -1 is one for each core.
        random_state: The seed for drawing rows and features.

    Attributes:
        classes_: The two classes, in sorted order. The second is the positive one.
        trees_: The fitted trees, as arrays. `rules(0)` gives the first in words.

    Example:
        >>> from fairaudit_plugins.fair_trees import FairRandomForestClassifier
        >>> from fairaudit_plugins.synthetic import datasetgen_numerical
        >>> people = datasetgen_numerical(1000, random_state=0)
        >>> X, y, gender = people[["X1", "X2", "X3", "X4"]], people["Label"], people["Gender"]
        >>> model = FairRandomForestClassifier(theta=0.5, n_estimators=10, max_depth=4, random_state=0)
        >>> model.fit(X, y, sensitive_features=gender).predict_proba(X).shape
        (1000, 2)
    """

    def __init__(
        self,
        theta: float = 0.5,
        *,
        aggregate: Literal["max", "mean"] = "max",
        n_estimators: int = 100,
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | Literal["sqrt", "log2"] | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: dict[Any, float] | Literal["balanced"] | None = None,
        bootstrap: bool = True,
        max_samples: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.theta = theta
        self.aggregate = aggregate
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.class_weight = class_weight
        self.bootstrap = bootstrap
        self.max_samples = max_samples
        self.n_jobs = n_jobs
        self.random_state = random_state

    def rules(self, tree: int) -> pd.DataFrame:
        """The rules of one of the trees, as `FairDecisionTreeClassifier.rules` gives them."""
        check_is_fitted(self)
        return self._rules(self.trees_[tree])

    def _grow(self, people: People, weights: Array, settings: Settings) -> None:
        if self.max_samples is not None and not self.bootstrap:
            raise InputError("max_samples is the size of a bootstrap sample. Leave it out, or set bootstrap=True.")
        draws = parameters.whole(self, "max_samples", of=len(weights), default=len(weights)) if self.bootstrap else None
        if draws and draws > len(weights):
            raise InputError(f"max_samples is {draws:,}, but there are only {len(weights):,} rows. Lower it.")
        seeds = self._seeds(parameters.whole(self, "n_estimators"))
        self.trees_ = list(self._threads()(delayed(_tree)(people, weights, settings, seed, draws) for seed in seeds))

    def _positive(self, codes: Array) -> Array:
        if not self.trees_:
            raise InputError("the model is damaged: it has no trees. Fit and save it again.")
        # Summed in the trees' order, so that the number of threads does not change even the rounding.
        summed = sum(self._threads()(delayed(tree.probabilities)(codes) for tree in self.trees_))
        return np.asarray(summed / len(self.trees_))

    def _threads(self) -> Parallel:
        return Parallel(self.n_jobs, backend="threading", return_as="generator")


def _tree(people: People, weights: Array, settings: Settings, seed: int, draws: int | None) -> Tree:
    random = np.random.default_rng(seed)
    if draws is not None:
        weights = weights * np.bincount(random.integers(len(weights), size=draws), minlength=len(weights))
    # Copied, to let go of the room that was set aside for a larger tree.
    return Tree(*map(np.copy, grow(people, weights, settings, random)))
