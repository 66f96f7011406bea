"""The audited system in the two forms that mitigators use: frozen, and ready to be trained again."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.utils.metaestimators import available_if

from fairaudit.models.calls import Calls
from fairaudit.models.model import Model
from fairaudit.preprocessing import fit_weighted
from fairaudit.records.classes import MODEL, Classes
from fairaudit.stats import Array


class Audited(BaseEstimator):
    """The audited system's score, higher being positive. Without an `estimator` it is the one column's value.

    Like scikit-learn's FrozenEstimator, it ignores cloning and fitting.
    """

    #: During the audit, the answers that the model has already given. They are not saved.
    calls: Calls | None = None

    def __init__(self, estimator: Any, columns: list[str], positive: list[str] | None = None, sign: int = 1) -> None:
        self.estimator = estimator
        self.columns = columns
        self.positive = positive
        self.sign = sign

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "calls"}

    def __sklearn_clone__(self) -> Self:
        return self

    @property
    def feature_names_in_(self) -> list[str]:
        return self.columns

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def decision_function(self, X: pd.DataFrame) -> Array:
        if self.estimator is None:
            scores = X[self.columns[0]].to_numpy(dtype=float, na_value=np.nan)
        else:
            classes = None if self.positive is None else Classes(MODEL, {}, frozenset(self.positive))
            model = Model(estimator=self.estimator, name="the audited model", features=self.columns, classes=classes)
            scores = replace(model, calls=self.calls or Calls()).scores(X)
        return np.asarray(self.sign * scores)


class Blinded(BaseEstimator):
    """A user's estimator, trained afresh with each sensitive column held at one value.

    Its pipeline may name those columns, so they cannot simply be dropped. A constant teaches it nothing.
    """

    def __init__(
        self, estimator: Any, columns: list[str], names: list[str] | None, constants: dict[str, Any], classes: Any
    ) -> None:
        self.estimator = estimator
        self.columns = columns
        self.names = names
        self.constants = constants
        #: The estimator's own negative and positive class, which settings such as class_weight refer to.
        self.classes = classes

    def _inputs(self, X: pd.DataFrame) -> Any:
        inputs = X.assign(**self.constants)[self.columns]
        return inputs.to_numpy() if self.names is None else inputs.set_axis(self.names, axis=1)

    def fit(self, X: pd.DataFrame, y: Array, sample_weight: Array | None = None) -> Self:
        labels = y if self.classes is None else np.array(self.classes)[np.asarray(y, dtype=int)]
        self.estimator_ = fit_weighted(clone(self.estimator), self._inputs(X), labels, sample_weight)
        return self

    @property
    def classes_(self) -> Array:
        return np.arange(len(self.estimator_.classes_))

    @property
    def _positive_is_first(self) -> bool:
        return self.classes is not None and bool(self.estimator_.classes_[0] == self.classes[1])

    def predict(self, X: pd.DataFrame) -> Array:
        output = np.asarray(self.estimator_.predict(self._inputs(X)))
        return output if self.classes is None else np.asarray(output == self.classes[1], dtype=int)

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: pd.DataFrame) -> Array:
        return np.asarray(self.estimator_.predict_proba(self._inputs(X)))[:, :: -1 if self._positive_is_first else 1]

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: pd.DataFrame) -> Array:
        margins = np.asarray(self.estimator_.decision_function(self._inputs(X)))
        return -margins if self._positive_is_first else margins
