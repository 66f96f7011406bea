"""Level 3: features as their causes plus an error, and predictions from the errors alone."""

import numpy as np
import pandas as pd

from fairaudit.stats import Array
from fairaudit_plugins.counterfactual.design import Design
from fairaudit_plugins.counterfactual.predictors import DECIMALS, Classifies, GraphPredictor, Regresses


class FairAdd(GraphPredictor):
    def _learn(self, X: pd.DataFrame, y: Array) -> None:
        self.parents_ = self._parents()
        design = self.design_ = Design(X, self.sensitives_, self.features_)
        matrix = design.matrix(X)
        #: A column for each term: its least-squares weights on the terms of its causes.
        self.weights_ = np.zeros((len(design.terms), len(design.terms)))
        for name, parents in self.parents_.items():
            causes, own = design.of(parents), design.positions[name]
            seen = self._seen(X, matrix, name)
            left, right = matrix[:, causes][seen], matrix[:, own][seen]
            self.weights_[np.ix_(causes, own)] = np.linalg.lstsq(left.T @ left, left.T @ right, rcond=1e-11)[0]

    def _seen(self, X: pd.DataFrame, matrix: Array, name: str) -> Array:
        """A missing number or an unseen category has no residual. Its causes' terms alone would give the group away."""
        is_number = name in self.design_.numeric
        return np.asarray(X[name].notna() if is_number else matrix[:, self.design_.positions[name]].any(axis=1))

    def _derive(self, X: pd.DataFrame) -> pd.DataFrame:
        design = self.design_
        matrix, own = design.matrix(X), design.of(self.features_)[1:]
        errors = np.round(matrix - matrix @ self.weights_, DECIMALS) * design.scales
        for name in self.features_:
            errors[np.ix_(~self._seen(X, matrix, name), np.array(design.positions[name], dtype=int))] = 0
        return pd.DataFrame(errors[:, own], X.index, [design.terms[position] for position in own])

    def coefficients(self) -> pd.DataFrame:
        """A row for each feature: how far each cause moves it, in the data's units. Groups are against the average."""
        design = self.design_
        causes = design.of(dict.fromkeys(cause for parents in self.parents_.values() for cause in parents))[1:]
        weights = [design.effects(column) for column in self.weights_.T * design.scales[:, None]]
        return pd.DataFrame(weights, design.terms, design.terms).iloc[design.of(self.features_)[1:], causes]


class FairAddRegressor(Regresses, FairAdd):
    """Level 3: predict from each feature's residual after a linear regression on its causes.

    By default the causes are the sensitive columns; `edges` and `roots` give others. A text feature has a residual
    for each category's indicator, and that of a missing number or an unseen category is 0.
    `inputs` returns the residuals.
    """


class FairAddClassifier(Classifies, FairAdd):
    """`FairAddRegressor` for two classes."""
