"""Calling another estimator, whatever its kind."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from fairaudit.errors import NotApplicable
from fairaudit.stats.estimate import Array


def fit_weighted(estimator: Any, X: Any, y: Any, weights: Array | None) -> Any:
    """Fit with sample weights, which reach the last step of a pipeline, also inside a parameter search."""
    if weights is None:
        return estimator.fit(X, y)
    prefix, last = "", estimator
    while isinstance(last, Pipeline) or hasattr(last, "refit"):
        if isinstance(last, Pipeline):
            prefix, last = f"{prefix}{last.steps[-1][0]}__", last.steps[-1][1]
        elif hasattr(last, "estimator"):
            last = last.estimator
        else:
            break
    if not has_fit_parameter(last, "sample_weight"):
        raise NotApplicable(f"{type(last).__name__} does not take sample weights.")
    return estimator.fit(X, y, **{f"{prefix}sample_weight": weights})


def positive_scores(estimator: Any, X: Any) -> Array:
    """A binary classifier's score for the second of its `classes_`: a probability if it has one."""
    if hasattr(estimator, "predict_proba"):
        return np.asarray(estimator.predict_proba(X), dtype=float)[:, 1]
    if hasattr(estimator, "decision_function"):
        return np.asarray(estimator.decision_function(X), dtype=float).ravel()
    raise NotApplicable(f"{type(estimator).__name__} gives decisions but no scores.")
