"""The dual values of LinearPost's linear program.

The primal maximises sum(benefit * decision) over decisions in [0, 1], with the rates mean(membership * decision)
of the groups in each block within a tolerance of each other. Its solution is to decide positively where
benefit > membership @ duals, so only the duals are needed: one for each group and block.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from fairaudit.stats import Array

#: The dual's hinge is smoothed at these widths in turn, so that a quasi-Newton method can follow it. Smoothing
#: is the same as adding logistic noise of that width to each benefit, which the decisions must then add too:
#: equalized odds can leave a whole group at a near tie, which only a draw can split.
WIDTHS = (0.05, 0.01, 0.002)
CORRECTIONS = 4
#: A ridge on each dual, in units of its cell's sampling variance. It keeps the dual bounded, and keeps a handful
#: of people from bending everyone's decision to fit their noise.
RIDGE = 5.0


@dataclass(frozen=True)
class Problem:
    """A column of `estimated` is P(cell | features) / P(cell), and of `actual` the same with the true cells."""

    benefit: Array
    estimated: Array
    actual: Array
    #: Each cell's block (the label that its rate is among), and its share of the people.
    blocks: Array
    shares: Array


def solve(problem: Problem, tolerance: float) -> Array:
    """The estimates of the groups are imperfect, so the aim is corrected by the true groups' rates."""
    offsets, duals = np.zeros(len(problem.blocks)), np.zeros(len(problem.blocks))
    best, best_excess = duals, np.inf
    for step in range(CORRECTIONS):
        for width in WIDTHS[-1:] if step else WIDTHS:
            duals = _minimise(problem, tolerance, offsets, duals, width)
        decided = expit((problem.benefit - problem.estimated @ duals) / WIDTHS[-1]) / len(problem.benefit)
        rates = decided @ problem.actual
        excess = max(np.ptp(rates[problem.blocks == block]) for block in set(problem.blocks)) - tolerance
        if max(excess, 0) <= best_excess:
            best, best_excess = duals, max(excess, 0)
        offsets = rates - decided @ problem.estimated
    return best


def _minimise(problem: Problem, tolerance: float, offsets: Array, start: Array, width: float) -> Array:
    # The duals of a block sum to 0. Scaling each by its cell's share puts the variables on one footing.
    same_block = problem.blocks[:, None] == problem.blocks
    basis = (
        np.eye(len(start)) - problem.shares[:, None] * same_block / (same_block @ problem.shares)[:, None]
    ) * problem.shares

    ridge = RIDGE / (problem.shares * len(problem.benefit))

    def objective(variables: Array) -> tuple[float, Array]:
        duals = basis @ variables
        margin = (problem.benefit - problem.estimated @ duals) / width
        size = np.hypot(duals, 0.1 * width * problem.shares)
        value = width * np.logaddexp(0, margin).mean() + tolerance / 2 * size.sum() - offsets @ duals
        slope = -expit(margin) @ problem.estimated / len(margin) + tolerance / 2 * duals / size - offsets
        return float(value + ridge @ duals**2 / 2), (slope + ridge * duals) @ basis

    result = minimize(
        objective, start / problem.shares, jac=True, method="BFGS", options={"gtol": 1e-6, "maxiter": 100}
    )
    return np.asarray(basis @ result.x)
