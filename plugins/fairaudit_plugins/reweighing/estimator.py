"""The weights, and a classifier that trains with them."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.metaestimators import available_if

from fairaudit.preprocessing import (
    Encoder,
    TakesFrames,
    as_frame,
    binary_target,
    fit_weighted,
    read_weights,
    training_groups,
)
from fairaudit.stats import Array


def reweigh(y: Array, groups: Array, sample_weight: Array | None = None) -> Array:
    """P(group) P(label) / P(group, label) for each person. Those whose group is '' keep a weight of 1."""
    known = groups != ""
    group, label = pd.factorize(groups)[0], pd.factorize(y)[0]
    joint = np.zeros((group.max() + 1, label.max() + 1))
    np.add.at(joint, (group, label), known * (1 if sample_weight is None else sample_weight))
    independent = np.outer(joint.sum(axis=1), joint.sum(axis=0)) / (joint.sum() or 1)
    return np.asarray(np.divide(independent, joint, out=np.ones_like(joint), where=joint > 0)[group, label])


class ReweighingClassifier(TakesFrames, ClassifierMixin, BaseEstimator):
    """Train a classifier with sample weights that make the label independent of the group.

    At full strength a person's weight is P(group) × P(label) / P(group, label) (Kamiran and Calders, 2012), times any
    `sample_weight`. People of unknown group are not reweighted. Only `fit` needs the groups.

    Parameters:
        estimator: The classifier that is cloned and fitted, which must take sample weights. The default is logistic
            regression.
        strength: How far to move the weights, from 0, which leaves them as they are, to 1.

    Attributes:
        classes_: The two classes, in sorted order. The second is the positive one.
        estimator_: The fitted copy of `estimator`. Its classes are 0 and 1, the positions in `classes_`.

    Example:
        >>> from fairaudit_plugins.reweighing import ReweighingClassifier
        >>> X, hired = [[1], [2], [3], [4], [5], [6]], ["no", "no", "yes", "no", "yes", "yes"]
        >>> model = ReweighingClassifier().fit(X, hired, sensitive_features=["f", "f", "f", "m", "m", "m"])
        >>> model.predict([[0], [9]]).tolist()
        ['no', 'yes']
    """

    #: With metadata routing on, scikit-learn's tools pass the groups on without being asked.
    __metadata_request__fit: ClassVar = {"sensitive_features": True}

    def __init__(self, estimator: Any = None, strength: float = 1.0) -> None:
        self.estimator = estimator
        self.strength = strength

    def fit(self, X: Any, y: Any, sensitive_features: Any = None, sample_weight: Any = None) -> Self:
        if not 0 <= self.strength <= 1:
            raise ValueError(f"strength must be between 0 and 1, not {self.strength}.")
        frame = as_frame(self, X, fitting=True)
        self.classes_, codes = binary_target(y, frame)
        given = read_weights(sample_weight, frame)
        weights = given * (1 + self.strength * (reweigh(codes, training_groups(sensitive_features, frame), given) - 1))
        self.estimator_ = fit_weighted(clone(self._base), frame, codes, weights)
        return self

    @property
    def _base(self) -> Any:
        return make_pipeline(Encoder(), LogisticRegression()) if self.estimator is None else self.estimator

    def predict(self, X: Any) -> Array:
        frame = as_frame(self, X)
        return np.asarray(self.classes_[np.asarray(self.estimator_.predict(frame), dtype=int)])

    @available_if(lambda self: not hasattr(self._base, "predict_proba") and hasattr(self._base, "decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Array:
        frame = as_frame(self, X)
        return np.asarray(self.estimator_.decision_function(frame))

    @available_if(lambda self: hasattr(self._base, "predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        frame = as_frame(self, X)
        return np.asarray(self.estimator_.predict_proba(frame))
