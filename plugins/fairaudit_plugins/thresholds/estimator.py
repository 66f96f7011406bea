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
    """The most accurate per-group thresholds whose gap is within `tolerance`.

    `estimator` (by default, logistic regression) is cloned and fitted. Wrap a fitted one in scikit-learn's
    FrozenEstimator. `sensitives` are the columns of X that give the group. Someone whose group is missing, or
    was not seen in training, gets the most accurate threshold for everyone.

    Where a group needs a random mix of thresholds, a person's draw comes from `random_state` and from their
    `id_column` or, without one, their whole row.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        sensitives: Sequence[str | int] = (0,),
        constraint: str = "demographic-parity",
        tolerance: float = 0.02,
        id_column: str | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.estimator = estimator
        self.sensitives = sensitives
        self.constraint = constraint
        self.tolerance = tolerance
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
        self.rules_ = solve(curves, self.constraint, self.tolerance) if curves else []
        self.rules_.append([(float(everyone.thresholds[everyone.gain.argmax()]), 1.0)])
        self.is_random_ = any(len(rule) > 1 for rule in self.rules_)
        self.identity_ = identity if self.is_random_ else []
        self.required_columns_ = list(dict.fromkeys([*self.inputs_, *self.sensitives_, *self.identity_]))
        return self

    def predict(self, X: Any) -> Array:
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
        return np.asarray(self.classes_[(scores >= thresholds).astype(int)])

    def rule(self) -> pd.DataFrame:
        """A row for each group and threshold: a score at or above it is positive, for that share of the group."""
        named = zip([*self.groups_, ANYONE_ELSE], self.rules_, strict=True)
        return pd.DataFrame(
            [(group, *part) for group, rule in named for part in rule], columns=["group", "threshold", "share"]
        )
