"""The dual values of LinearPost's linear program.

The primal maximises sum(benefit * decision) over decisions in [0, 1], with the rates mean(membership * decision)
of the groups in each block within a tolerance of each other. Its solution is to decide positively where
benefit > membership @ duals, so only the duals are needed: one for each group and block. At a given volume
there is one more, a price that every positive decision pays.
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


def solve(problem: Problem, tolerance: float, volume: float | None = None) -> Array:
    """The duals, and last the price. The groups' estimates are imperfect, so the true groups' rates correct the aim."""
    offsets, duals = np.zeros(len(problem.blocks)), np.zeros(len(problem.blocks) + 1)
    duals[-1] = 0 if volume is None else np.quantile(problem.benefit, 1 - volume)
    best, best_excess = duals, np.inf
    for step in range(CORRECTIONS):
        for width in WIDTHS[-1:] if step else WIDTHS:
            duals = _minimise(problem, tolerance, volume, offsets, duals, width)
        margin = problem.benefit - problem.estimated @ duals[:-1] - duals[-1]
        decided = expit(margin / WIDTHS[-1]) / len(margin)
        rates = decided @ problem.actual
        excess = max(np.ptp(rates[problem.blocks == block]) for block in set(problem.blocks)) - tolerance
        if max(excess, 0) <= best_excess:
            best, best_excess = duals, max(excess, 0)
        offsets = rates - decided @ problem.estimated
    return best


def _minimise(
    problem: Problem, tolerance: float, volume: float | None, offsets: Array, start: Array, width: float
) -> Array:
    # The duals of a block sum to 0. Scaling each by its cell's share puts the variables on one footing.
    same_block = problem.blocks[:, None] == problem.blocks
    basis = (
        np.eye(len(offsets)) - problem.shares[:, None] * same_block / (same_block @ problem.shares)[:, None]
    ) * problem.shares

    ridge = RIDGE / (problem.shares * len(problem.benefit))

    def objective(variables: Array) -> tuple[float, Array]:
        duals, price = basis @ variables[:-1], variables[-1]
        margin = (problem.benefit - problem.estimated @ duals - price) / width
        size, decided = np.hypot(duals, 0.1 * width * problem.shares), expit(margin) / len(margin)
        value = width * np.logaddexp(0, margin).mean() + tolerance / 2 * size.sum() - offsets @ duals
        slope = -decided @ problem.estimated + tolerance / 2 * duals / size - offsets
        slopes = np.append((slope + ridge * duals) @ basis, 0 if volume is None else volume - decided.sum())
        return float(value + ridge @ duals**2 / 2 + price * (volume or 0)), slopes

    first = np.append(start[:-1] / problem.shares, start[-1])
    found = minimize(objective, first, jac=True, method="BFGS", options={"gtol": 1e-6, "maxiter": 100}).x
    return np.append(basis @ found[:-1], found[-1])
