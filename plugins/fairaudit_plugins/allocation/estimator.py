"""A logistic model that trades accuracy for a smaller gap in its allocations, and keeps to a budget."""

import copy
import warnings
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d

from fairaudit import InputError, count_by_group, within_budget
from fairaudit.preprocessing import Encoder, TakesFrames, aligned, as_frame, binary_target, group_names, read_weights
from fairaudit.stats import Array
from fairaudit_plugins.allocation.metrics import FAIRNESS_METRICS, breakdown, parity, places, rates
from fairaudit_plugins.allocation.objective import Cut
from fairaudit_plugins.allocation.solver import Goal, Solver
from fairaudit_plugins.allocation.terms import number_groups

#: A number of places does not say where the cut-off will fall. The gap is then narrowed for cohorts of these sizes,
#: as multiples of the training set's.
COHORTS = (1, 1 / 2, 1 / 4)


@dataclass
class AllocationResults:
    """How accurate and how fair a set of allocations is, as `AllocationModel.evaluate` returns it.

    A figure that is undefined, such as a gap with only one group, is NaN.

    Parameters:
        predictive_accuracy: The share of people whose allocation matches their label.
        fairness_score: 1 minus the gap between groups that the model's `fairness_metric` names, so 1 is equal.
        allocation_efficiency: Of the people who get a place, the share who are in need.
        coverage: Of the people in need, the share who get a place.
        group_metrics: For each group, under "group_NAME", its `n_samples`, `accuracy`, `allocation_rate`, `tpr`, `fpr`
            and `ppv`. It is None if no groups were given.
        metadata: How the allocation was made: `threshold`, `n_samples`, `total_allocated`, `allocation_rate`, `budget`
            and `fairness_metric`.

    Example:
        >>> from fairaudit_plugins.allocation import AllocationModel
        >>> X, in_need = [[1], [2], [3], [4], [5], [6]], [0, 0, 1, 1, 1, 1]
        >>> results = AllocationModel(fairness_weight=0, resource_constraint=2).fit(X, in_need).evaluate(X, in_need)
        >>> results.allocation_efficiency, results.coverage
        (1.0, 0.5)
    """

    predictive_accuracy: float
    fairness_score: float
    allocation_efficiency: float
    coverage: float
    group_metrics: dict[str, dict[str, float]] | None = None
    metadata: dict[str, Any] | None = None


class AllocationModel(TakesFrames, ClassifierMixin, BaseEstimator):
    """Logistic regression that shares out a limited number of places, with a smaller gap between groups.

    A place is the positive decision, and a person with a positive label is in need. Training penalises the gap between
    groups and the places that go to people without need. Only `fit` needs the groups. Each call of `predict` gets the
    whole budget, so pass everyone who competes for it at once.

    Parameters:
        fairness_weight: The share of the gap to close on the training rows, from 0 to 1.
        resource_constraint: The budget: the most places in one call of `predict` or, below 1, a share of its rows. With
            None there is no budget.
        fairness_metric: The rates to make equal: "allocation_parity" or "demographic_parity" (allocation rates),
            "equality_of_opportunity" (true positive rates), "predictive_parity" (precision) or "equalized_odds" (true
            and false positive rates).
        efficiency_weight: The cost of giving a place to someone without need, from 0 to 1.
        allocation_threshold: The least probability that gets a place. With None, the budget alone decides or, if there
            is no budget, the threshold is 0.5.
        random_state: Has no effect, since the fit draws nothing at random.
        verbose: With 1 each fit prints its loss, and with 2 its cut-offs too.

    Attributes:
        classes_: The two classes, in sorted order. The second is the positive one.
        encoder_: The fitted `Encoder`, whose `get_feature_names_out()` names the coefficients.
        coef_: The coefficients of the encoded features, as an array with one row.
        intercept_: The intercept, as an array with one value.

    Example:
        >>> from fairaudit_plugins.allocation import AllocationModel
        >>> from fairaudit_plugins.synthetic import datasetgen_numerical
        >>> people = datasetgen_numerical(1000, random_state=0)
        >>> X, y, gender = people[["X1", "X2", "X3", "X4"]], people["Label"], people["Gender"]
        >>> model = AllocationModel(fairness_weight=0.8, resource_constraint=100).fit(X, y, sensitive_features=gender)
        >>> int(model.predict(X).sum())
        100
    """

    #: With metadata routing on, scikit-learn's tools pass the groups on without being asked.
    __metadata_request__fit: ClassVar = {"sensitive_features": True}

    def __init__(
        self,
        fairness_weight: float = 0.5,
        resource_constraint: float | None = None,
        fairness_metric: str = "allocation_parity",
        efficiency_weight: float = 0.3,
        allocation_threshold: float | None = None,
        random_state: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.fairness_weight = fairness_weight
        self.resource_constraint = resource_constraint
        self.fairness_metric = fairness_metric
        self.efficiency_weight = efficiency_weight
        self.allocation_threshold = allocation_threshold
        self.random_state = random_state
        self.verbose = verbose

    @property
    def decides_by_cohort(self) -> bool:
        """Tells the audit to pass all the rows at once, since each batch would get the whole budget."""
        return self.resource_constraint is not None

    def fit(
        self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None, *, sensitive_features: Any = None
    ) -> Self:
        """`groups` is `sensitive_features` by another name, which scikit-learn's searches keep for their splitter.

        People of unknown group count towards accuracy, waste and the budget, but not towards the gap.
        """
        self._check_parameters()
        groups = _one_of(groups=groups, sensitive_features=sensitive_features)
        frame = as_frame(self, X, fitting=True)
        self.classes_, codes = binary_target(y, frame)
        names = np.full(len(frame), "", dtype=object) if groups is None else group_names(aligned(groups, frame))
        weights = read_weights(sample_weight, frame)
        frame, codes, names, weights = (values[weights > 0] for values in (frame, codes, names, weights))
        if not np.ptp(codes):
            raise InputError("only one class has any sample_weight. Give weight to people of both classes.")
        self.encoder_ = Encoder().fit(frame)
        matrix = self.encoder_.transform(frame)
        self._solver = Solver(matrix, _scales(self.encoder_, matrix, weights), codes, number_groups(names), weights)
        return self._solve()

    def refitted(self, fairness_weight: float) -> Self:
        """A copy that is fitted on the same rows at another weight. It is much quicker than a new `fit`."""
        check_is_fitted(self)
        if not hasattr(self, "_solver"):
            raise InputError("a saved or copied model holds no training rows. Call fit again first.")
        other = copy.copy(self)
        other.fairness_weight, other._solver = fairness_weight, self._solver
        other._check_parameters()
        return other._solve()

    def predict_proba(self, X: Any) -> Array:
        """The scores that people are ranked by. With either weight above 0 they are not calibrated."""
        logits = self._logits(as_frame(self, X))
        return np.column_stack([expit(-logits), expit(logits)])

    def predict(self, X: Any) -> Array:
        """The rows are one cohort. People who tie at the budget's cut-off all go without."""
        allocated = self._allocate(self._logits(as_frame(self, X)))
        return np.asarray(self.classes_[allocated.astype(int)])

    def evaluate(self, X: Any, y: Any, groups: Any = None, *, sensitive_features: Any = None) -> AllocationResults:
        self._check_parameters()
        groups = _one_of(groups=groups, sensitive_features=sensitive_features)
        frame = as_frame(self, X)
        labels = column_or_1d(aligned(y, frame))
        if not pd.Series(labels).isin(self.classes_).all():
            raise InputError(f"y must hold only the classes that the model was fitted on: {self.classes_.tolist()}.")
        logits = self._logits(frame)
        allocated = self._allocate(logits)
        names = None if groups is None else group_names(aligned(groups, frame))
        everyone, by_group = count_by_group(labels == self.classes_[1], allocated, names)
        overall, threshold = rates(everyone), self._threshold
        budget = None if self.resource_constraint is None else places(self.resource_constraint, len(frame))
        if budget is not None:
            threshold = float(expit(logits[allocated].min())) if allocated.any() else np.nan
        return AllocationResults(
            predictive_accuracy=overall["accuracy"],
            fairness_score=parity(by_group, *FAIRNESS_METRICS[self.fairness_metric]),
            allocation_efficiency=overall["ppv"],
            coverage=overall["tpr"],
            group_metrics=None if groups is None else breakdown(by_group),
            metadata={
                "threshold": threshold,
                "n_samples": len(frame),
                "total_allocated": int(allocated.sum()),
                "allocation_rate": overall["allocation_rate"],
                "budget": budget,
                "fairness_metric": self.fairness_metric,
            },
        )

    def get_fairness_accuracy_tradeoff(
        self,
        X_val: Any,
        y_val: Any,
        groups_val: Any = None,
        weight_range: tuple[float, float] = (0.0, 1.0),
        n_steps: int = 11,
        *,
        groups: Any = None,
        sensitive_features: Any = None,
    ) -> dict[str, Array]:
        """Refit on the training rows at each weight, and measure on these. The groups go by any of three names."""
        groups = _one_of(groups=groups, groups_val=groups_val, sensitive_features=sensitive_features)
        if n_steps < 1:
            raise InputError(f"n_steps must be 1 or more, not {n_steps}.")
        weights = np.linspace(*weight_range, n_steps)
        results = [self.refitted(weight).evaluate(X_val, y_val, groups) for weight in weights.tolist()]
        return {
            "weights": weights,
            "accuracy": np.array([result.predictive_accuracy for result in results]),
            "fairness": np.array([result.fairness_score for result in results]),
        }

    def __getstate__(self) -> dict[str, Any]:
        """What is saved holds nobody's record."""
        return {name: value for name, value in super().__getstate__().items() if name != "_solver"}

    def _check_parameters(self) -> None:
        for name in ("fairness_weight", "efficiency_weight", "allocation_threshold"):
            value = getattr(self, name)
            if (value is not None or name.endswith("weight")) and not (
                isinstance(value, Real) and 0 <= float(value) <= 1
            ):
                raise InputError(f"{name} must be from 0 to 1, not {value!r}.")
        if self.fairness_metric not in FAIRNESS_METRICS:
            raise InputError(
                f"there is no fairness_metric {self.fairness_metric!r}. Choose from: {', '.join(FAIRNESS_METRICS)}."
            )
        if self.resource_constraint is not None:
            places(self.resource_constraint, 0)

    def _solve(self) -> Self:
        if self.fairness_weight and self._solver.groups.max() < 2:
            warnings.warn(
                "fit got fewer than two groups, so fairness_weight has no effect. Pass them as sensitive_features: "
                "GridSearchCV and cross_validate keep groups= for their splitter.",
                stacklevel=3,
            )
        goal = Goal(self._cuts(), FAIRNESS_METRICS[self.fairness_metric], self.efficiency_weight)
        solution = self._solver.solve(goal, self.fairness_weight)
        self.coef_, self.intercept_ = solution.coefficients[None, :-1].copy(), solution.coefficients[-1:].copy()
        if self.verbose:
            print(f"Fairness weight {self.fairness_weight:g}: loss {solution.loss:.4f} after {solution.steps} steps")
        if self.verbose > 1:
            print(goal)
        return self

    @property
    def _threshold(self) -> float | None:
        return 0.5 if self.allocation_threshold is None and not self.decides_by_cohort else self.allocation_threshold

    def _cuts(self) -> tuple[Cut, ...]:
        """Where the decisions will be made. A cut-off that serves everyone or nobody leaves no gap to narrow."""
        budget, threshold = self.resource_constraint, self._threshold
        if budget == 0 or threshold == 1:
            return ()
        floor = float(logit(threshold)) if threshold else None
        # Like a kernel's bandwidth, the step narrows as the people on it become enough to measure a gap.
        softness = self._solver.people ** (-1 / 3)
        if budget is None:
            return () if floor is None else (Cut(None, floor, softness),)
        shares = [budget] if budget < 1 else [budget / (self._solver.people * size) for size in COHORTS]
        # More places than training rows are meant for a larger cohort, so the need itself is the best guess.
        usable = [share for share in shares if share < 1] or [self._solver.weights @ self._solver.y]
        return tuple(Cut(float(share), floor, softness) for share in usable)

    def _logits(self, frame: pd.DataFrame) -> Array:
        if not len(frame):
            raise InputError("X has no rows.")
        # A matrix product rounds a row according to its position, which would break ties by the rows' order.
        logits = np.full(len(frame), self.intercept_[0])
        for column, coefficient in zip(self.encoder_.transform(frame).T, self.coef_[0], strict=True):
            logits += coefficient * column
        return logits

    def _allocate(self, logits: Array) -> Array:
        allocated = expit(logits) >= (self._threshold or 0)
        if self.resource_constraint is not None:
            # The extra half keeps rounding from costing a place.
            allocated &= within_budget(logits, (places(self.resource_constraint, len(logits)) + 0.5) / len(logits))
        return np.asarray(allocated)


def _one_of(**names: Any) -> Any:
    """The value of an argument that has several names."""
    given = [name for name, value in names.items() if value is not None]
    if len(given) > 1:
        raise InputError(f"{' and '.join(given)} are the same argument. Give only one.")
    return names[given[0]] if given else None


def _scales(encoder: Encoder, matrix: Array, weights: Array) -> Array:
    """What standardises the numeric columns by weight, so that a weight of 2 is the same as the row twice."""
    widths = [1 if categories is None else len(categories) for categories in encoder.categories_]
    scales = np.ones(matrix.shape[1])
    is_number = np.repeat([categories is None for categories in encoder.categories_], widths)
    for position in np.flatnonzero(is_number):
        column = matrix[:, position]
        if np.ptp(column):
            scales[position] = np.sqrt(np.cov(column, aweights=weights, ddof=0) / column.var())
    return scales
