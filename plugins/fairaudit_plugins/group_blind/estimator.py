"""A classifier that shifts another's scores by what the features say of a person's group."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.special import logit
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from fairaudit.preprocessing import (
    CONSTRAINT_LABELS,
    Encoder,
    TakesFrames,
    as_frame,
    binary_target,
    check_constraint,
    finite_scores,
    fit_scorer,
    group_codes,
    row_draws,
    training_groups,
)
from fairaudit.stats import Array
from fairaudit_plugins.group_blind import duals


class GroupBlindClassifier(TakesFrames, ClassifierMixin, BaseEstimator):
    """Adjust a classifier's scores to narrow the gap between groups, without needing anyone's group to decide.

    `fit` learns to predict the group from the features. Each score is then shifted by an amount that depends on that
    prediction, chosen to lose as little accuracy as possible (Xian and Zhao, 2024).

    Parameters:
        estimator: The classifier that gives the scores, which is cloned and fitted. The default is logistic regression.
            To keep one that is already fitted, wrap it in scikit-learn's `FrozenEstimator`.
        constraint: The rates to make equal: "demographic-parity" (selection rates), "equal-opportunity" (true positive
            rates) or "equalized-odds" (true and false positive rates).
        tolerance: The gap to aim for, between the highest and the lowest group's rate on the training rows.
        volume: The share of the people who are to be positive. With None, it is whatever is most accurate.
        group_estimator: The classifier that predicts the group from the encoded features. It needs `predict_proba`. The
            default is boosted trees.
        random_state: The seed for the fit and for the draw that breaks near ties. That draw depends only on the seed
            and the row's values.
        ignore: Columns that `estimator` takes but that the group is not predicted from, such as account numbers.

    Attributes:
        classes_: The two classes, in sorted order. The second is the positive one.
        groups_: The names of the groups seen in training, in sorted order.
        estimator_: The fitted classifier that gives the scores.
        inputs_: The columns that `estimator_` takes.

    Example:
        >>> from fairaudit_plugins.group_blind import GroupBlindClassifier
        >>> from fairaudit_plugins.synthetic import datasetgen_numerical
        >>> people = datasetgen_numerical(1000, random_state=0)
        >>> X, y, gender = people[["X1", "X2", "X3", "X4"]], people["Label"], people["Gender"]
        >>> model = GroupBlindClassifier(tolerance=0.05).fit(X, y, sensitive_features=gender)
        >>> rates = people.assign(decision=model.predict(X)).groupby("Gender")["decision"].mean()
        >>> bool(rates.max() - rates.min() < 0.1)
        True
    """

    #: A model that was saved without these gets them from the class.
    ignore: Sequence[str] = ()
    volume: float | None = None
    price_: float = 0

    def __init__(
        self,
        estimator: Any = None,
        *,
        constraint: str = "demographic-parity",
        tolerance: float = 0.02,
        volume: float | None = None,
        group_estimator: Any = None,
        random_state: int | None = 0,
        ignore: Sequence[str] = (),
    ) -> None:
        self.estimator = estimator
        self.constraint = constraint
        self.tolerance = tolerance
        self.volume = volume
        self.group_estimator = group_estimator
        self.random_state = random_state
        self.ignore = ignore

    def fit(self, X: Any, y: Any, sensitive_features: Any = None, scores: Any = None) -> Self:
        """`scores`, if given, stand in for the estimator's on these rows. Pass out-of-sample ones."""
        return self.solve(self.prepare(X, y, sensitive_features, scores))

    def prepare(self, X: Any, y: Any, sensitive_features: Any = None, scores: Any = None) -> duals.Problem | None:
        """The slow half of `fit`, which is the same at every tolerance: predicting the label and the group."""
        check_constraint(self.constraint, self.tolerance)
        frame = as_frame(self, X, fitting=True)
        self.classes_, codes = binary_target(y, frame)
        self.estimator_, self.inputs_, scores = fit_scorer(self.estimator, frame, list(frame.columns), codes, scores)
        self.takes_logit_ = bool(scores.min() >= 0 and scores.max() <= 1)
        self.score_centre_, self.score_scale_ = (
            float(np.mean(self._odds(scores))),
            float(np.std(self._odds(scores))) or 1.0,
        )
        self.calibration_ = LogisticRegression(C=100).fit(self._standard(scores), codes)
        names = training_groups(sensitive_features, frame)
        self.groups_ = sorted(set(names) - {""})
        if len(self.groups_) < 2:
            return None
        group = group_codes(names, self.groups_)
        frame, scores, codes, group = frame[group >= 0], scores[group >= 0], codes[group >= 0], group[group >= 0]
        self.encoder_ = Encoder("ordered").fit(frame.drop(columns=list(self.ignore)), group)
        features = self.encoder_.transform(frame)
        default = HistGradientBoostingClassifier(
            max_iter=60,
            max_leaf_nodes=16,
            learning_rate=0.15,
            l2_regularization=10,
            min_samples_leaf=int(np.clip(len(group) / 10, 1, 100)),
            early_stopping=False,
            random_state=self.random_state,
        )
        given = self._given(features, None if self._block_labels == [None] else codes)
        # A model is too sure of the groups of the people that it was fitted on, so each half predicts the other.
        first = row_draws(frame, self.random_state) < 0.5
        halves = [first, ~first] if min(len(set(group[half])) for half in (first, ~first)) > 1 else [first | ~first] * 2
        base = default if self.group_estimator is None else self.group_estimator
        self.group_estimators_ = [clone(base).fit(given[half], group[half]) for half in halves]
        members = group[:, None] == np.arange(len(self.groups_))
        actual = np.hstack([members & (label is None or codes[:, None] == label) for label in self._block_labels])
        self.cells_ = np.flatnonzero(actual.any(axis=0))
        chance = self._chance(scores)
        from_first, from_second = (self._joint([model], features, chance) for model in self.group_estimators_)
        joint = np.where(first[:, None], from_second, from_first)
        # Each estimate is scaled by its own mean, so that deciding alike for everyone gives equal rates.
        self.scales_ = np.maximum(joint.mean(axis=0), 1e-12)
        shares = actual[:, self.cells_].mean(axis=0)
        return duals.Problem(
            benefit=2 * chance - 1,
            estimated=joint / self.scales_,
            actual=actual[:, self.cells_] / shares,
            blocks=self.cells_ // len(self.groups_),
            shares=shares,
        )

    def solve(self, problem: duals.Problem | None) -> Self:
        """The quick half of `fit`."""
        found = np.zeros(1) if problem is None else duals.solve(problem, self.tolerance, self.volume)
        self.duals_, self.price_ = found[:-1], float(found[-1])
        return self

    def decision_function(self, X: Any) -> Array:
        frame = as_frame(self, X)
        chance = self._chance(finite_scores(self.estimator_, frame[self.inputs_]))
        shift = (
            self._joint(self.group_estimators_, self.encoder_.transform(frame), chance) @ (self.duals_ / self.scales_)
            if len(self.duals_)
            else 0
        )
        noise = duals.WIDTHS[-1] * logit(row_draws(frame, self.random_state))
        # Halved, it is the adjusted probability's distance from one half.
        return np.asarray((2 * chance - 1 - shift - self.price_ + noise) / 2)

    def predict(self, X: Any) -> Array:
        positive = self.decision_function(X) > 0
        return np.asarray(self.classes_[positive.astype(int)])

    @property
    def _block_labels(self) -> list[int | None]:
        """For each rate that the constraint compares, the label of the people it is among. None is everyone."""
        return [labels[0] if len(labels) == 1 else None for labels in CONSTRAINT_LABELS[self.constraint]]

    def _odds(self, scores: Array) -> Array:
        return logit(np.clip(scores, 1e-4, 1 - 1e-4)) if self.takes_logit_ else scores

    def _standard(self, scores: Array) -> Array:
        return np.asarray((self._odds(scores)[:, None] - self.score_centre_) / self.score_scale_)

    def _chance(self, scores: Array) -> Array:
        """The probability of a positive label, whatever the scale of the score."""
        return np.asarray(self.calibration_.predict_proba(self._standard(scores))[:, 1])

    @staticmethod
    def _given(features: Array, label: Array | int | None) -> Array:
        return features if label is None else np.column_stack([features, np.broadcast_to(label, len(features))])

    def _joint(self, models: list[Any], features: Array, chance: Array) -> Array:
        """P(group, label | features) for each cell whose rate is constrained, as the mean over the models."""
        joint = np.zeros((len(features), len(self._block_labels), len(self.groups_)))
        for block, label in enumerate(self._block_labels):
            weight = 1 if label is None else (chance if label else 1 - chance)[:, None]
            for model in models:
                joint[:, block, model.classes_] += model.predict_proba(self._given(features, label)) * weight
        return np.asarray(joint.reshape(len(features), -1)[:, self.cells_] / len(models))
