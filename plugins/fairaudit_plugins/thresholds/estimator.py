"""A classifier that applies each group's threshold to another's scores."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin

from fairaudit.preprocessing import (
    TakesFrames,
    as_frame,
    binary_target,
    check_constraint,
    distinct_groups,
    finite_scores,
    fit_scorer,
    group_codes,
    row_draws,
    sensitive_columns,
)
from fairaudit.stats import Array
from fairaudit_plugins.thresholds.solver import Curve, solve

ANYONE_ELSE = "(anyone else)"


class GroupThresholds(TakesFrames, ClassifierMixin, BaseEstimator):
    """Give each group its own threshold on a classifier's scores: the most accurate ones that meet a constraint.

    Where plain thresholds cannot meet the constraint, or lose too much accuracy, a group gets a random mix of
    thresholds. Predicting needs the group. Someone whose group is missing, or was not seen in training, gets the single
    threshold that is most accurate for everyone.

    Parameters:
        estimator: The classifier that gives the scores, which is cloned and fitted. The default is logistic regression.
            To keep one that is already fitted, wrap it in scikit-learn's `FrozenEstimator`.
        sensitives: The columns of `X` that give the group, by name or position. The default is the first column.
        constraint: The rates to make equal: "demographic-parity" (selection rates), "equal-opportunity" (true positive
            rates) or "equalized-odds" (true and false positive rates).
        tolerance: The widest gap allowed between the highest and the lowest group's rate on the training rows.
        volume: The share of the people who are to be positive. With None, it is whatever is most accurate.
        id_column: A column that identifies each person. Their draw from a random mix depends on it or, with None, on
            their whole row.
        random_state: The seed for those draws.

    Attributes:
        classes_: The two classes, in sorted order. The second is the positive one.
        groups_: The names of the groups seen in training, in sorted order.
        estimator_: The fitted classifier that gives the scores.
        rules_: For each of `groups_`, and last for anyone else, pairs of a threshold and the share of people who get
            it. `rule()` gives them as a table.
        is_random_: Whether any group has a random mix of thresholds.
        required_columns_: The columns that `predict` needs.

    Example:
        >>> from fairaudit_plugins.thresholds import GroupThresholds
        >>> from fairaudit_plugins.synthetic import datasetgen_numerical
        >>> people = datasetgen_numerical(1000, random_state=0)
        >>> X, y = people[["Gender", "X1", "X2", "X3", "X4"]], people["Label"]
        >>> model = GroupThresholds(sensitives=["Gender"], tolerance=0.02).fit(X, y)
        >>> rates = people.assign(decision=model.predict(X)).groupby("Gender")["decision"].mean()
        >>> bool(rates.max() - rates.min() <= 0.02)
        True
    """

    #: A model that was saved without this parameter gets it from the class.
    volume: float | None = None

    def __init__(
        self,
        estimator: Any = None,
        *,
        sensitives: Sequence[str | int] = (0,),
        constraint: str = "demographic-parity",
        tolerance: float = 0.02,
        volume: float | None = None,
        id_column: str | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.estimator = estimator
        self.sensitives = sensitives
        self.constraint = constraint
        self.tolerance = tolerance
        self.volume = volume
        self.id_column = id_column
        self.random_state = random_state

    def fit(self, X: Any, y: Any, scores: Any = None) -> Self:
        """`scores`, if given, stand in for the estimator's on these rows. Pass out-of-sample ones."""
        check_constraint(self.constraint, self.tolerance)
        frame = as_frame(self, X, fitting=True)
        self.classes_, codes = binary_target(y, frame)
        self.sensitives_ = sensitive_columns(self.sensitives, frame)
        identity = sensitive_columns([self.id_column], frame) if self.id_column else list(frame.columns)
        others = [name for name in frame.columns if name not in (*self.sensitives_, self.id_column)]
        self.estimator_, self.inputs_, scores = fit_scorer(self.estimator, frame, others, codes, scores)
        names, positions = distinct_groups(frame[self.sensitives_])
        self.groups_ = sorted(set(names) - {""})
        group = group_codes(names, self.groups_)[positions]
        members = [np.flatnonzero(group == code) for code in range(len(self.groups_))]
        curves = [Curve.of(scores[rows], codes[rows]) for rows in members]
        everyone = Curve.of(scores, codes)
        self.rules_ = solve(curves, self.constraint, self.tolerance, self.volume) if curves else []
        merit = everyone.gain if self.volume is None else -abs(everyone.tp + everyone.fp - self.volume * len(codes))
        self.rules_.append([(float(everyone.thresholds[merit.argmax()]), 1.0)])
        self.is_random_ = any(len(rule) > 1 for rule in self.rules_)
        self.identity_ = identity if self.is_random_ else []
        self.required_columns_ = list(dict.fromkeys([*self.inputs_, *self.sensitives_, *self.identity_]))
        return self

    def predict(self, X: Any) -> Array:
        positive = self.margins(X) >= 0
        return np.asarray(self.classes_[positive.astype(int)])

    def margins(self, X: Any) -> Array:
        """How far each score is above that person's threshold."""
        frame = as_frame(self, X, columns=getattr(self, "required_columns_", None))
        scores = finite_scores(self.estimator_, frame[self.inputs_])
        names, positions = distinct_groups(frame[self.sensitives_])
        group = group_codes(names, self.groups_)[positions]
        draws = row_draws(frame[self.identity_], self.random_state)
        thresholds = np.empty(len(frame))
        for code in pd.unique(group):
            choices, shares = np.array(self.rules_[code]).T
            rows = np.flatnonzero(group == code)
            thresholds[rows] = choices[np.searchsorted(np.cumsum(shares)[:-1], draws[rows], "right")]
        return np.asarray(scores - thresholds)

    def rule(self) -> pd.DataFrame:
        """A row for each group and threshold: a score at or above it is positive, for that share of the group."""
        named = zip([*self.groups_, ANYONE_ELSE], self.rules_, strict=True)
        return pd.DataFrame(
            [(group, *part) for group, rule in named for part in rule], columns=["group", "threshold", "share"]
        )
