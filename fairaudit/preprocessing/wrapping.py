"""Calling another estimator, whatever its kind."""

from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils.validation import has_fit_parameter

from fairaudit.errors import InputError, NotApplicable
from fairaudit.preprocessing.encoder import Encoder
from fairaudit.preprocessing.inputs import aligned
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
    # With metadata routing on, a pipeline refuses a step's prefix.
    with config_context(enable_metadata_routing=False):
        return estimator.fit(X, y, **{f"{prefix}sample_weight": weights})


def positive_scores(estimator: Any, X: Any) -> Array:
    """A binary classifier's score for the second of its `classes_`: a probability if it has one."""
    if hasattr(estimator, "predict_proba"):
        return np.asarray(estimator.predict_proba(X), dtype=float)[:, 1]
    if hasattr(estimator, "decision_function"):
        return np.asarray(estimator.decision_function(X), dtype=float).ravel()
    raise NotApplicable(f"{type(estimator).__name__} gives decisions but no scores.")


def finite_scores(estimator: Any, X: Any) -> Array:
    """As `positive_scores`, for a rule that would read a missing score as a rejection."""
    scores = positive_scores(estimator, X)
    if missing := int(np.sum(~np.isfinite(scores))):
        raise InputError(f"{missing:,} of the rows have no score. Leave them out, or give them one.")
    return scores


def fit_scorer(estimator: Any, X: Any, columns: list[Any], y: Array, scores: Any) -> tuple[Any, list[Any], Array]:
    """For a post-processor: its fitted estimator, the columns that this takes, and the scores to learn from.

    The default is logistic regression on `columns`. A frozen estimator stays as it is, and takes its own columns.
    """
    fitted = make_pipeline(Encoder(), LogisticRegression()) if estimator is None else clone(estimator)
    inputs = list(getattr(fitted, "feature_names_in_", columns))
    if not inputs:
        raise InputError(f"X has {X.shape[1]} feature(s), and none is left to score people with.")
    fitted.fit(X[inputs], y)
    if scores is None:
        return fitted, inputs, finite_scores(fitted, X[inputs])
    return fitted, inputs, np.asarray(aligned(scores, X), dtype=float)
