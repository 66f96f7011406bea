"""A repair and the model that is trained on its output."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.utils.metaestimators import available_if

from fairaudit import NotApplicable
from fairaudit.errors import listing
from fairaudit.stats import Array


class RepairedModel(BaseEstimator):
    """Like a pipeline of the two, but it raises `NotApplicable` if `estimator` cannot take the repaired values.

    A failure is put down to the repair only if the same call works on other values. Any other is passed on.
    """

    def __init__(self, repair: Any, estimator: Any) -> None:
        self.repair = repair
        self.estimator = estimator

    def fit(self, X: pd.DataFrame, y: Array) -> Self:
        self.repair_ = clone(self.repair)
        repaired = self.repair_.fit_transform(X)
        try:
            with np.errstate(invalid="ignore", divide="ignore"):
                self.estimator_ = clone(self.estimator).fit(repaired, y)
        except Exception as error:
            clone(self.estimator).fit(X[repaired.columns], y)
            raise self._refusal(X, repaired) from error
        #: For each repaired feature, a value that the estimator is known to take.
        self.medians_ = repaired[self.repair_.repaired_].quantile(0.5, interpolation="lower").to_dict()
        return self

    @property
    def classes_(self) -> Array:
        return np.asarray(self.estimator_.classes_)

    def predict(self, X: pd.DataFrame) -> Array:
        return self._call("predict", X)

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: pd.DataFrame) -> Array:
        return self._call("predict_proba", X)

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: pd.DataFrame) -> Array:
        return self._call("decision_function", X)

    def _call(self, method: str, X: pd.DataFrame) -> Array:
        call, repaired = getattr(self.estimator_, method), self.repair_.transform(X)
        try:
            with np.errstate(invalid="ignore", divide="ignore"):
                return np.asarray(call(repaired))
        except Exception as error:
            call(repaired.assign(**self.medians_))
            raise self._refusal(X, repaired) from error

    def _refusal(self, X: pd.DataFrame, repaired: pd.DataFrame) -> NotApplicable:
        if negative := [name for name in self.repair_.repaired_ if repaired[name].min() < 0 <= X[name].min()]:
            return NotApplicable(
                f"The model cannot take the repaired values. The repair makes {listing(negative)} negative for some."
            )
        return NotApplicable("The model cannot take the repaired values, which can be fractions or out of range.")
