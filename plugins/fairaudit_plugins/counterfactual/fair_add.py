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
        errors, own = design.matrix(X), design.of(self.features_)[1:]
        unseen = {name: ~self._seen(X, errors, name) for name in self.features_}
        causes = np.flatnonzero(self.weights_.any(axis=1))
        # In place and column by column in memory, as the matrix is, since it has a column for every category.
        errors -= (self.weights_[causes].T @ errors[:, causes].T).T
        errors.round(DECIMALS, out=errors)
        errors *= design.scales
        for name, rows in unseen.items():
            errors[np.ix_(rows, np.array(design.positions[name], dtype=int))] = 0
        return pd.DataFrame(errors[:, own], X.index, [design.terms[position] for position in own], copy=False)

    def coefficients(self) -> pd.DataFrame:
        """A row for each feature: how far each cause moves it, in the data's units. Groups are against the average."""
        design = self.design_
        causes = design.of(dict.fromkeys(cause for parents in self.parents_.values() for cause in parents))[1:]
        weights = [design.effects(column) for column in self.weights_.T * design.scales[:, None]]
        return pd.DataFrame(weights, design.terms, design.terms).iloc[design.of(self.features_)[1:], causes]


class FairAddRegressor(Regresses, FairAdd):
    """Predict a number from what is left of each feature once its causes' effects are taken out.

    This is level 3 of Kusner et al. (2017). Each feature is regressed linearly on its causes, and the model sees only
    the residuals, which `inputs` returns. A text feature has a residual for each category. That of a missing number or
    an unseen category is 0. Predicting needs the group.

    Parameters:
        sensitives: The columns of `X` that give the group, by name or position.
        estimator: The regressor that is cloned and fitted to the residuals. The default is linear regression.
        edges: The causal graph, as pairs of column names: a cause and its effect. A feature that neither `edges` nor
            `roots` mentions is taken to be caused by every sensitive column.
        roots: The features that no other column causes.
        families: A mapping from a feature's name to its family. Only "categorical" has an effect here: it reads a
            feature's numbers as categories.

    Attributes:
        parents_: For each feature, the names of its causes. `coefficients()` gives their effects.
        estimator_: The fitted copy of `estimator`.

    Example:
        >>> from fairaudit_plugins.counterfactual import FairAddRegressor
        >>> from fairaudit_plugins.synthetic import datasetgen_numerical
        >>> people = datasetgen_numerical(1000, random_state=0)
        >>> X, y = people[["Gender", "X1", "X2", "X3", "X4"]], people["X1"] + people["X3"]
        >>> model = FairAddRegressor(["Gender"]).fit(X, y)
        >>> residual_means = model.inputs(X)["X1"].groupby(X["Gender"]).mean()
        >>> residual_means.abs().round(6).to_dict()
        {'Female': 0.0, 'Male': 0.0}
    """


class FairAddClassifier(Classifies, FairAdd):
    """Predict one of two classes from what is left of each feature once its causes' effects are taken out.

    This is level 3 of Kusner et al. (2017). Each feature is regressed linearly on its causes, and the model sees only
    the residuals, which `inputs` returns. A text feature has a residual for each category. That of a missing number or
    an unseen category is 0. Predicting needs the group.

    Parameters:
        sensitives: The columns of `X` that give the group, by name or position.
        estimator: The classifier that is cloned and fitted to the residuals. The default is logistic regression.
        edges: The causal graph, as pairs of column names: a cause and its effect. A feature that neither `edges` nor
            `roots` mentions is taken to be caused by every sensitive column.
        roots: The features that no other column causes.
        families: A mapping from a feature's name to its family. Only "categorical" has an effect here: it reads a
            feature's numbers as categories.

    Attributes:
        classes_: The two classes, in sorted order. The second is the positive one.
        parents_: For each feature, the names of its causes. `coefficients()` gives their effects.
        estimator_: The fitted copy of `estimator`.

    Example:
        >>> from fairaudit_plugins.counterfactual import FairAddClassifier
        >>> from fairaudit_plugins.synthetic import datasetgen_numerical
        >>> people = datasetgen_numerical(1000, random_state=0)
        >>> X, y = people[["Gender", "X1", "X2", "X3", "X4"]], people["Label"]
        >>> model = FairAddClassifier(["Gender"]).fit(X, y)
        >>> residual_means = model.inputs(X)["X1"].groupby(X["Gender"]).mean()
        >>> residual_means.abs().round(6).to_dict()
        {'Female': 0.0, 'Male': 0.0}
    """
