"""What the predictors share, and the two that only choose columns."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_array

from fairaudit import InputError, NotApplicable
from fairaudit.preprocessing import (
    Encoder,
    TakesFrames,
    as_frame,
    binary_target,
    check_groups,
    group_names,
    read_target,
    sensitive_columns,
)
from fairaudit.stats import Array
from fairaudit_plugins.counterfactual.design import Design
from fairaudit_plugins.counterfactual.graph import Parents, causal_parents, non_descendants
from fairaudit_plugins.counterfactual.options import check_families

Columns = Sequence[str | int] | str
Edges = Sequence[Sequence[str]]
#: A matrix product's last bits depend on the batch, and a tree could split on them.
DECIMALS = 10


class Predictor(BaseEstimator):
    """Derives inputs from `X`, and fits `estimator` to them. A subclass says how, and a mixin for which task."""

    def __init__(self, sensitives: Columns, estimator: Any = None) -> None:
        self.sensitives = sensitives
        self.estimator = estimator

    def _learn(self, X: pd.DataFrame, y: Array) -> None:
        raise NotImplementedError

    def _derive(self, X: pd.DataFrame) -> pd.DataFrame:
        raise NotImplementedError

    def fit(self, X: Any, y: Any) -> Self:
        return self._fit(X, y)

    def _fit(self, X: Any, y: Any) -> Self:
        """Without the warnings that a report gives in its own words."""
        frame = as_frame(self, X, fitting=True)
        target = self._target(y, frame)
        self.sensitives_ = [str(name) for name in dict.fromkeys(sensitive_columns(self.sensitives, frame))]
        frame = self._typed(frame)
        self.features_ = [name for name in frame.columns if name not in self.sensitives_]
        if not self.sensitives_:
            raise InputError("sensitives is empty. Name the columns of X that hold the groups.")
        if not self.features_:
            raise InputError(f"X has {frame.shape[1]} feature(s), all of them sensitive. Add one that is not.")
        check_groups(*(group_names(frame[name].drop_duplicates()) for name in self.sensitives_))
        self._learn(frame, target)
        self.estimator_ = clone(self._final).fit(self._derive(frame), target)
        return self

    def _typed(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.rename(columns=str)

    def _read(self, X: Any) -> pd.DataFrame:
        return self._typed(as_frame(self, X, columns=getattr(self, "required_columns_", None)))

    def inputs(self, X: Any) -> pd.DataFrame:
        """What the final estimator is given for these rows."""
        return self._derive(self._read(X))


class GraphPredictor(Predictor):
    def __init__(
        self,
        sensitives: Columns,
        estimator: Any = None,
        edges: Edges = (),
        roots: Sequence[str] = (),
        families: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(sensitives, estimator)
        self.edges = edges
        self.roots = roots
        self.families = families

    @property
    def _families(self) -> dict[str, str]:
        return {str(name): family for name, family in (self.families or {}).items()}

    def _typed(self, X: pd.DataFrame) -> pd.DataFrame:
        X = super()._typed(X)
        return X.astype({name: object for name in X.columns if self._families.get(name) == "categorical"})

    def _parents(self) -> Parents:
        check_families(self._families, self.features_)
        roots = [self.roots] if isinstance(self.roots, str) else [str(name) for name in self.roots]
        return causal_parents(self.sensitives_, self.features_, self.edges, roots)


class Regresses(TakesFrames, RegressorMixin, Predictor):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # Whatever the sensitive columns explain is given up on purpose.
        tags.regressor_tags.poor_score = isinstance(self, GraphPredictor)
        return tags

    @property
    def _final(self) -> Any:
        return make_pipeline(Encoder(), LinearRegression()) if self.estimator is None else self.estimator

    def _target(self, y: Any, X: pd.DataFrame) -> Array:
        return np.asarray(check_array(read_target(y, X), ensure_2d=False, dtype=float, input_name="y"))

    def predict(self, X: Any) -> Array:
        inputs = self.inputs(X)
        return np.asarray(self.estimator_.predict(inputs))


class Classifies(TakesFrames, ClassifierMixin, Predictor):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = isinstance(self, GraphPredictor)
        return tags

    @property
    def _final(self) -> Any:
        linear = make_pipeline(Encoder(), LogisticRegression(solver="newton-cholesky"))
        return linear if self.estimator is None else self.estimator

    def _target(self, y: Any, X: pd.DataFrame) -> Array:
        self.classes_, codes = binary_target(y, X)
        return codes

    def predict(self, X: Any) -> Array:
        inputs = self.inputs(X)
        return np.asarray(self.classes_[np.asarray(self.estimator_.predict(inputs), dtype=int)])

    @available_if(lambda self: hasattr(self._final, "predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        inputs = self.inputs(X)
        return np.asarray(self.estimator_.predict_proba(inputs))

    @available_if(lambda self: hasattr(self._final, "decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Array:
        inputs = self.inputs(X)
        return np.asarray(self.estimator_.decision_function(inputs))


class Full(Predictor):
    def _learn(self, X: pd.DataFrame, y: Array) -> None:
        self.design_ = Design(X, self.sensitives_, [])

    def _derive(self, X: pd.DataFrame) -> pd.DataFrame:
        groups = pd.DataFrame(self.design_.matrix(X), X.index, self.design_.terms)
        return pd.concat([X[self.features_], groups.iloc[:, 1:]], axis=1)


class FullRegressor(Regresses, Full):
    """Predict a number from the features and the groups themselves.

    This model makes no attempt to be fair. It is the baseline that the counterfactually fair predictors are compared
    with.

    Parameters:
        sensitives: The columns of `X` that give the group, by name or position.
        estimator: The regressor that is cloned and fitted to the features and an indicator for each group. The default
            is linear regression.

    Attributes:
        sensitives_: The names of the sensitive columns.
        features_: The names of the other columns.
        estimator_: The fitted copy of `estimator`.

    Example:
        >>> from fairaudit_plugins.counterfactual import FullRegressor
        >>> from fairaudit_plugins.synthetic import datasetgen_numerical
        >>> people = datasetgen_numerical(1000, random_state=0)
        >>> X, y = people[["Gender", "X1", "X2", "X3", "X4"]], people["X1"] + people["X3"]
        >>> model = FullRegressor(["Gender"]).fit(X, y)
        >>> model.inputs(X).columns.tolist()
        ['X1', 'X2', 'X3', 'X4', 'Gender=Female', 'Gender=Male']
    """


class FullClassifier(Classifies, Full):
    """Predict one of two classes from the features and the groups themselves.

    This model makes no attempt to be fair. It is the baseline that the counterfactually fair predictors are compared
    with.

    Parameters:
        sensitives: The columns of `X` that give the group, by name or position.
        estimator: The classifier that is cloned and fitted to the features and an indicator for each group. The default
            is logistic regression.

    Attributes:
        classes_: The two classes, in sorted order. The second is the positive one.
        sensitives_: The names of the sensitive columns.
        features_: The names of the other columns.
        estimator_: The fitted copy of `estimator`.

    Example:
        >>> from fairaudit_plugins.counterfactual import FullClassifier
        >>> from fairaudit_plugins.synthetic import datasetgen_numerical
        >>> people = datasetgen_numerical(1000, random_state=0)
        >>> X, y = people[["Gender", "X1", "X2", "X3", "X4"]], people["Label"]
        >>> model = FullClassifier(["Gender"]).fit(X, y)
        >>> model.inputs(X).columns.tolist()
        ['X1', 'X2', 'X3', 'X4', 'Gender=Female', 'Gender=Male']
    """


class NonDescendants(GraphPredictor):
    def _learn(self, X: pd.DataFrame, y: Array) -> None:
        self.non_descendants_ = non_descendants(self._parents(), self.sensitives_)
        if not self.non_descendants_:
            raise NotApplicable(
                "In the causal graph every feature descends from a sensitive column, so none is left to predict "
                "from. If some do not, say so with edges or roots ([options.counterfactual] in audit.toml)."
            )
        self.required_columns_ = self.non_descendants_

    def _derive(self, X: pd.DataFrame) -> pd.DataFrame:
        return X[self.non_descendants_]


class NonDescendantsRegressor(Regresses, NonDescendants):
    """Predict a number from only the features that no sensitive column affects.

    This is level 1 of Kusner et al. (2017). A feature is left out if the causal graph has a path to it from a sensitive
    column, so `edges` or `roots` must free at least one. Predicting does not need the group.

    Parameters:
        sensitives: The columns of `X` that give the group, by name or position.
        estimator: The regressor that is cloned and fitted to the features that are left. The default is linear
            regression.
        edges: The causal graph, as pairs of column names: a cause and its effect. A feature that neither `edges` nor
            `roots` mentions is taken to be caused by every sensitive column.
        roots: The features that no other column causes.
        families: A mapping from a feature's name to its family. Only "categorical" has an effect here: it reads a
            feature's numbers as categories.

    Attributes:
        non_descendants_: The names of the features that the model uses.
        estimator_: The fitted copy of `estimator`.

    Example:
        >>> from fairaudit_plugins.counterfactual import NonDescendantsRegressor
        >>> from fairaudit_plugins.synthetic import datasetgen_numerical
        >>> people = datasetgen_numerical(1000, random_state=0)
        >>> X, y = people[["Gender", "X1", "X2", "X3", "X4"]], people["X1"] + people["X3"]
        >>> model = NonDescendantsRegressor(["Gender"], roots=["X3", "X4"]).fit(X, y)
        >>> model.non_descendants_
        ['X3', 'X4']
    """


class NonDescendantsClassifier(Classifies, NonDescendants):
    """Predict one of two classes from only the features that no sensitive column affects.

    This is level 1 of Kusner et al. (2017). A feature is left out if the causal graph has a path to it from a sensitive
    column, so `edges` or `roots` must free at least one. Predicting does not need the group.

    Parameters:
        sensitives: The columns of `X` that give the group, by name or position.
        estimator: The classifier that is cloned and fitted to the features that are left. The default is logistic
            regression.
        edges: The causal graph, as pairs of column names: a cause and its effect. A feature that neither `edges` nor
            `roots` mentions is taken to be caused by every sensitive column.
        roots: The features that no other column causes.
        families: A mapping from a feature's name to its family. Only "categorical" has an effect here: it reads a
            feature's numbers as categories.

    Attributes:
        classes_: The two classes, in sorted order. The second is the positive one.
        non_descendants_: The names of the features that the model uses.
        estimator_: The fitted copy of `estimator`.

    Example:
        >>> from fairaudit_plugins.counterfactual import NonDescendantsClassifier
        >>> from fairaudit_plugins.synthetic import datasetgen_numerical
        >>> people = datasetgen_numerical(1000, random_state=0)
        >>> X, y = people[["Gender", "X1", "X2", "X3", "X4"]], people["Label"]
        >>> model = NonDescendantsClassifier(["Gender"], roots=["X3", "X4"]).fit(X, y)
        >>> model.non_descendants_
        ['X3', 'X4']
    """
