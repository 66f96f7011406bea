"""The tree and the forest as mitigators."""

import copy
from collections.abc import Iterable
from typing import Any

import numpy as np

from fairaudit import Column, Mitigator, Table, Training, hookimpl
from fairaudit.stats import Array

#: Closer together just above a half, where the group's AUC starts to outweigh the label's.
THETAS = (0.2, 0.4, 0.5, 0.55, 0.6, 0.65, 0.7, 0.8, 0.9)
#: The fewest people in a leaf, and in a category that a rule names, so that no rule describes an individual.
LEAST_PEOPLE = 10
_PARTS = [f"fairaudit_plugins.fair_trees.{name}" for name in ("bins.CategoryBins", "bins.NumberBins", "tree.Tree")]


def _compared(training: Training) -> Array:
    """Error rates compare people who have the same label, so each label becomes an attribute, unknown for the rest."""
    from fairaudit.preprocessing import CONSTRAINT_LABELS

    # The order of the attributes decides the order of the rows, and so whom a seed's bootstrap draws.
    compared = [np.isin(training.y, labels) for labels in sorted(CONSTRAINT_LABELS[training.constraint])]
    return np.column_stack([np.where(among, training.groups, "") for among in compared])


def _fit(model: Any, training: Training, theta: float) -> Any:
    """The people are binned once for every theta."""
    if (key := type(model).__name__) not in training.shared:
        training.shared[key] = model, model._prepare(training.X, training.y, _compared(training))
    binned, prepared = training.shared[key]
    return copy.copy(binned).set_params(theta=theta)._fit_prepared(prepared)


def _fit_tree(training: Training, theta: float) -> Any:
    from fairaudit_plugins.fair_trees.estimators import FairDecisionTreeClassifier

    model = FairDecisionTreeClassifier(
        max_leaf_nodes=12, min_samples_leaf=LEAST_PEOPLE, random_state=training.config.seed
    )
    return _fit(model, training, theta)


def _fit_forest(training: Training, theta: float) -> Any:
    from fairaudit_plugins.fair_trees.estimators import FairRandomForestClassifier

    model = FairRandomForestClassifier(
        max_depth=8, min_samples_leaf=LEAST_PEOPLE, n_jobs=-1, random_state=training.config.seed
    )
    return _fit(model, training, theta)


def _explain(model: Any, training: Training) -> Iterable[Table]:
    rules = model.rules().sort_values("probability", ascending=False, kind="stable")
    yield Table(
        title="The tree's rules",
        note="Each person meets one rule and gets its score: the share of its training people with a positive label.",
        columns=[Column(title="Rule"), Column(title="People", unit="people"), Column(title="Score", unit="share")],
        rows=[[leaf.rule, leaf.rows, leaf.probability] for leaf in rules.itertuples()],
    )


@hookimpl
def fairaudit_mitigators() -> list[Mitigator]:
    return [
        Mitigator(
            name="fair-tree",
            title="Fair tree",
            meaning="Replaces the model with a few rules, chosen to tell the labels apart but not the groups.",
            fit=_fit_tree,
            uses_group="training",
            needs={"classification", "features"},
            strengths=THETAS,
            strength_name="theta",
            explain=_explain,
            types=["fairaudit_plugins.fair_trees.estimators.FairDecisionTreeClassifier", *_PARTS],
            thread_safe=True,
        ),
        Mitigator(
            name="fair-forest",
            title="Fair forest",
            meaning="Replaces the model with a random forest whose splits tell the labels apart but not the groups.",
            fit=_fit_forest,
            uses_group="training",
            needs={"classification", "features"},
            strengths=THETAS,
            strength_name="theta",
            types=["fairaudit_plugins.fair_trees.estimators.FairRandomForestClassifier", *_PARTS],
            thread_safe=True,
        ),
    ]
