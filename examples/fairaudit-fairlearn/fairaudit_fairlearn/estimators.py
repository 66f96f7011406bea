"""What a saved model is made of."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone

from fairaudit.preprocessing import fit_weighted, row_draws
from fairaudit.stats import Array


class Weighted(BaseEstimator):
    """Takes Fairlearn's sample weights to the last step of any pipeline."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: pd.DataFrame, y: Any, sample_weight: Any) -> Self:
        self.estimator_ = fit_weighted(clone(self.estimator), X, np.asarray(y), np.asarray(sample_weight))
        return self

    def predict(self, X: pd.DataFrame) -> Array:
        return np.asarray(self.estimator_.predict(X))


class Mixture:
    """Fitted classifiers, and the chance of using each.

    It has no predict_proba: cutting the chance at a threshold would undo the constraint.
    """

    def __init__(
        self, classifiers: list[Any], weights: Array, features: list[str], identity: list[str], seed: int
    ) -> None:
        self.classifiers = classifiers
        self.weights = weights
        self.features = features
        self.identity = identity
        self.seed = seed

    def chance(self, X: pd.DataFrame) -> Array:
        """Each person's chance of the positive decision."""
        return np.asarray(self.weights @ [classifier.predict(X[self.features]) for classifier in self.classifiers])

    def predict(self, X: pd.DataFrame) -> Array:
        return (row_draws(X[self.identity], self.seed) < self.chance(X)).astype(int)
