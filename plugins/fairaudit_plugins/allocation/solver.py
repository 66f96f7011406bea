"""Minimising the objective over a linear model's coefficients."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression

from fairaudit.stats import Array
from fairaudit_plugins.allocation.objective import Cut, Objective, Parity, Penalty, Starvation, sigmoid
from fairaudit_plugins.allocation.terms import GroupRate

MAX_STEPS = 200


@dataclass(frozen=True)
class Goal:
    """All that shapes a fit, apart from the rows and the fairness weight."""

    cuts: tuple[Cut, ...]
    rates: tuple[str, ...]
    efficiency_weight: float


@dataclass(frozen=True, eq=False)
class Solution:
    #: The intercept is last.
    coefficients: Array
    loss: float
    steps: int


class Solver:
    """The training rows, with the work that every fit on them shares.

    `matrix` is divided by `scales` before the ridge penalty, which is that of scikit-learn at C = 1, applies.
    """

    def __init__(self, matrix: Array, scales: Array, y: Array, groups: Array, weights: Array) -> None:
        self.y, self.groups, self.weights = y, groups, weights / weights.sum()
        self.people = max(float(weights.sum()), len(y))
        design = np.column_stack([matrix, np.ones(len(y))])
        self.design = sparse.csr_array(design) if np.count_nonzero(design) < design.size / 4 else design
        scaled = self.design[:, :-1] @ sparse.diags_array(1 / scales)
        plain = LogisticRegression(solver="newton-cholesky", tol=1e-8).fit(scaled, y, weights)
        self.plain = np.append(plain.coef_[0] / scales, plain.intercept_)
        self.ridge = np.append(scales**2, 0) / weights.sum()
        chances = sigmoid(self.design @ self.plain)
        rooted = sparse.diags_array(np.sqrt(self.weights * chances * (1 - chances))) @ self.design
        # In these coordinates the cross-entropy is a round bowl, and L-BFGS needs far fewer steps.
        factor = cholesky(rooted.T @ rooted + np.diag(self.ridge + 1e-10))
        self.basis = solve_triangular(factor, np.eye(len(factor)))
        self._starts: dict[Goal, Solution] = {}

    def solve(self, goal: Goal, fairness_weight: float) -> Solution:
        """Starts from the fit at weight 0, whose gaps the weight takes its share off."""
        if goal not in self._starts:
            self._starts[goal] = self._minimise(self.objective(goal, self.plain, 0), self.plain)
        start = self._starts[goal]
        if not fairness_weight or self.groups.max() < 2:
            return start
        return self._minimise(self.objective(goal, start.coefficients, fairness_weight), start.coefficients)

    def objective(self, goal: Goal, start: Array, fairness_weight: float) -> Objective:
        rates = [GroupRate.named(name, self.y, self.groups, self.weights) for name in goal.rates if fairness_weight]
        cuts: dict[Cut, list[Penalty]] = {}
        for cut in goal.cuts:
            decisions, _ = cut.smoothed(self.design @ start, self.weights)
            cuts[cut] = [Parity.narrowing(rate, decisions, fairness_weight, self.people) for rate in rates]
            for rate in rates:
                if rate.among_allocated:
                    places = rate.totals(decisions)
                    cuts[cut].append(Starvation(rate, np.where(places * self.people >= 1, places, 0)))
        return Objective(self.y, self.weights, goal.efficiency_weight, cuts)

    def loss(self, objective: Objective, coefficients: Array) -> tuple[float, Array]:
        value, gradient = objective(self.design @ coefficients)
        return value + self.ridge @ coefficients**2 / 2, self.design.T @ gradient + self.ridge * coefficients

    def _minimise(self, objective: Objective, start: Array) -> Solution:
        def loss(step: Array) -> tuple[float, Array]:
            value, gradient = self.loss(objective, start + self.basis @ step)
            return value, gradient @ self.basis

        options = {"maxiter": MAX_STEPS, "ftol": 1e-6, "maxcor": 20}
        found = minimize(loss, np.zeros(len(start)), jac=True, method="L-BFGS-B", options=options)
        return Solution(start + self.basis @ found.x, float(found.fun), int(found.nit))
