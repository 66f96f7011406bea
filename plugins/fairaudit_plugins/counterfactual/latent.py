"""A one-factor model: K ~ N(0, 1), and observations whose linear predictor is `causes @ weights + loading * K`.

K is integrated out by adaptive Gauss-Hermite quadrature, centred on each person's posterior mode. The parameters
are their posterior mode under N(0, 1) on each weight and loading, and InverseGamma(1, 1) on each variance.
"""

import warnings
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import minimize
from scipy.special import logit, roots_hermitenorm
from sklearn.exceptions import ConvergenceWarning

from fairaudit.stats import Array

#: The nodes of the quadrature. A loading above STEEP makes a Bernoulli nearly a step in K, which takes the finer rule.
COARSE, FINE, STEEP = 15, 45, 2.5
MAX_STEPS = 2000
#: The people in a first, rough fit, and in a block whose nodes fit in the processor's cache.
PILOT, BLOCK = 3000, 1500
#: How near the mode a fit stops, in standard errors, and how near the rough one does.
CLOSE, ROUGH = 1e-3, 0.1
#: The most steps from the rough fit before a full search takes over.
MAX_REFINEMENTS = 40
#: Keeps a rate or odds finite where a line search overshoots.
MAX_LOG_RATE = 100.0


@dataclass(frozen=True, eq=False)
class Observed:
    """One column. `values` is 0 where `seen` is 0. A Gaussian's values are standardised."""

    family: str
    values: Array
    seen: Array
    #: The first column is the constant.
    causes: Array
    #: A Gaussian's standard deviation, if it is not to be fitted.
    sd: float | None = None

    def take(self, rows: slice) -> "Observed":
        return Observed(self.family, self.values[rows], self.seen[rows], self.causes[rows], self.sd)

    def mean(self, predictor: Array) -> Array:
        if self.family == "poisson":
            return np.asarray(np.exp(np.minimum(predictor, MAX_LOG_RATE)))
        # Several times as quick as scipy's expit.
        return np.asarray(1 / (1 + np.exp(np.minimum(-predictor, MAX_LOG_RATE))))

    def variance(self, mean: Array) -> Array:
        return mean if self.family == "poisson" else mean * (1 - mean)


@dataclass(frozen=True, eq=False)
class Posterior:
    mean: Array
    variance: Array
    #: Of all the people together, less a constant.
    log_likelihood: float
    #: Of that, with respect to each column's parameters.
    gradients: list[Array]


@cache
def _rule(size: int) -> tuple[Array, Array]:
    """Points, and log weights for an integrand that has its own Gaussian factor."""
    points, masses = roots_hermitenorm(size)
    return points, np.log(masses / masses.sum()) + points**2 / 2


def _is_steep(columns: list[Observed], parameters: list[Array]) -> bool:
    return any(
        column.family != "gaussian" and abs(own[-2]) > STEEP for column, own in zip(columns, parameters, strict=True)
    )


def infer(columns: list[Observed], parameters: list[Array], size: int | None = None) -> Posterior:
    """K given the columns. Each column's parameters are its weights, its loading and its log variance."""
    people = len(columns[0].values)
    if people > BLOCK and any(column.family != "gaussian" for column in columns):
        return _infer_in_blocks(columns, parameters, size)
    offsets = [column.causes @ own[:-2] for column, own in zip(columns, parameters, strict=True)]
    loadings = [own[-2] for own in parameters]
    gaussian = [index for index, column in enumerate(columns) if column.family == "gaussian"]
    others = [index for index in range(len(columns)) if index not in gaussian]

    # The prior and the Gaussian columns multiply out to one Gaussian in K.
    precision, pull, total = np.ones(len(offsets[0])), np.zeros(len(offsets[0])), 0.0
    for index in gaussian:
        column, log_variance = columns[index], parameters[index][-1]
        error, sharpness = column.values - offsets[index], column.seen * np.exp(-log_variance)
        precision += sharpness * loadings[index] ** 2
        pull += sharpness * loadings[index] * error
        total -= (sharpness @ error**2 + column.seen.sum() * log_variance) / 2
    mean, variance = pull / precision, 1 / precision

    slopes = {}
    if others:
        mode, spread = _mode([(columns[i], offsets[i], loadings[i]) for i in others], mean, precision)
        points, log_masses = _rule(size or (FINE if _is_steep(columns, parameters) else COARSE))
        nodes = mode + points[:, None] * spread
        log_mass = log_masses[:, None] + nodes * (pull - precision / 2 * nodes)
        for index in others:
            column, predictor = columns[index], offsets[index] + loadings[index] * nodes
            expected = column.mean(predictor)
            cumulant = (
                expected
                if column.family == "poisson"
                else np.maximum(predictor, 0) - np.log(np.maximum(expected, 1 - expected))
            )
            log_mass += column.values * predictor - column.seen * cumulant
            slopes[index] = column.values - column.seen * expected
        peak = log_mass.max(axis=0)
        mass = np.exp(log_mass - peak)
        area = mass.sum(axis=0)
        mass /= area
        total += np.sum(peak + np.log(area * spread))
        centre = points @ mass
        mean, variance = mode + spread * centre, spread**2 * (points**2 @ mass - centre**2)
    else:
        total += np.sum(pull * mean - np.log(precision)) / 2

    # Fisher's identity: the gradient is the posterior mean of the gradient with K known.
    gradients = []
    for index, (column, loading) in enumerate(zip(columns, loadings, strict=True)):
        if index in slopes:
            weighted = mass * slopes[index]
            slope, rest = weighted.sum(axis=0), [np.vdot(weighted, nodes), 0.0]
        else:
            sharpness = column.seen * np.exp(-parameters[index][-1])
            error = column.values - offsets[index] - loading * mean
            slope, doubt = sharpness * error, sharpness @ variance
            rest = [slope @ mean - loading * doubt, (slope @ error + loading**2 * doubt - column.seen.sum()) / 2]
        gradients.append(np.append(slope @ column.causes, rest))
    return Posterior(mean, variance, float(total), gradients)


def _infer_in_blocks(columns: list[Observed], parameters: list[Array], size: int | None) -> Posterior:
    blocks = []
    for start in range(0, len(columns[0].values), BLOCK):
        rows = slice(start, start + BLOCK)
        blocks.append(infer([column.take(rows) for column in columns], parameters, size))
    gradients_by_column = zip(*(block.gradients for block in blocks), strict=True)
    return Posterior(
        np.concatenate([block.mean for block in blocks]),
        np.concatenate([block.variance for block in blocks]),
        sum(block.log_likelihood for block in blocks),
        [np.sum(parts, axis=0) for parts in gradients_by_column],
    )


def _mode(terms: list[tuple[Observed, Array, float]], centre: Array, precision: Array) -> tuple[Array, Array]:
    """Each person's likeliest K, and the spread that the curvature there implies."""
    mode, steepest = centre.copy(), max(1e-9, *(abs(loading) for _, _, loading in terms))
    for _ in range(200):
        slope, curvature = precision * (centre - mode), precision.copy()
        for column, offset, loading in terms:
            expected = column.mean(offset + loading * mode)
            slope += loading * (column.values - column.seen * expected)
            curvature += loading**2 * column.seen * column.variance(expected)
        step = slope / curvature
        # Each person stops on their own, so that the batch makes no difference.
        step[step**2 * curvature < 1e-10] = 0
        if not step.any():
            break
        # The curvature changes by at most exp(steepest * step), so a step this short cannot overshoot.
        mode += np.sign(step) * np.log1p(steepest * abs(step)) / steepest
    return mode, curvature**-0.5


def fit(columns: list[Observed]) -> list[Array]:
    """Each column's parameters. K's sign is such that the last column rises with it."""
    starts, scalings = zip(*map(_start, columns, _first_factor(columns)), strict=True)
    start, scaling = np.concatenate(starts), block_diag(*scalings)
    people = len(columns[0].values)
    if people > 2 * PILOT and any(column.family != "gaussian" for column in columns):
        # Quadrature is slow, so a sample finds the way and the curvature, and everyone then takes a few steps.
        pilot = [column.take(slice(None, None, people // PILOT)) for column in columns]
        wider = (people / len(pilot[0].values)) ** 0.5
        start = _search(pilot, start, scaling * wider, ROUGH)
        found = _refined(columns, start, _whitened(pilot, start, scaling * wider) / wider)
    else:
        found = _search(columns, start, scaling, CLOSE)
    if not abs(_cost(0 * found, None, columns, found, scaling)[1]).max() < 0.1 + 1e-3 * people**0.5:
        warnings.warn("The model of K did not converge. Check the features' families.", ConvergenceWarning, 2)
    parameters = _split(columns, found)
    sign = -1 if parameters[-1][-2] < 0 else 1
    for own in parameters:
        own[-2] *= sign
    return parameters


def _split(columns: list[Observed], flat: Array) -> list[Array]:
    return np.split(flat, np.cumsum([column.causes.shape[1] + 2 for column in columns])[:-1])


def _cost(point: Array, size: int | None, columns: list[Observed], start: Array, scaling: Array) -> tuple[float, Array]:
    """The negative log posterior at `start + scaling @ point`, and its gradient."""
    flat = start + scaling @ point
    log_variances = np.cumsum([column.causes.shape[1] + 2 for column in columns]) - 1
    flat[log_variances] = np.clip(flat[log_variances], -50, 50)
    posterior = infer(columns, _split(columns, flat), size)
    penalty, slope = flat**2 / 2, flat.copy()
    inverse = np.exp(-flat[log_variances])
    penalty[log_variances], slope[log_variances] = flat[log_variances] + inverse, 1 - inverse
    return penalty.sum() - posterior.log_likelihood, (slope - np.concatenate(posterior.gradients)) @ scaling


def _search(columns: list[Observed], start: Array, scaling: Array, tolerance: float) -> Array:
    """The posterior mode."""

    def is_steep(point: Array) -> bool:
        return _is_steep(columns, _split(columns, start + scaling @ point))

    def stop_if_steep(point: Array) -> None:
        if is_steep(point):
            raise StopIteration

    # The scaling makes a unit about one standard error, which gives the tolerance its meaning.
    options = {"maxiter": MAX_STEPS, "maxcor": 30, "maxls": 10, "gtol": tolerance, "ftol": 1e-15}
    search = partial(minimize, _cost, jac=True, method="L-BFGS-B", options=options)
    # The rule stays the same within a search, which a jump in the cost would mislead.
    point = np.zeros(len(start))
    if not is_steep(point):
        point = search(point, args=(COARSE, columns, start, scaling), callback=stop_if_steep).x
    if is_steep(point):
        point = search(point, args=(FINE, columns, start, scaling)).x
    return np.asarray(start + scaling @ point)


def _refined(columns: list[Observed], start: Array, scaling: Array) -> Array:
    """The posterior mode by BFGS with whole steps, from near it and under a `_whitened` scaling.

    Close to the mode, the quadrature's error outweighs what a step gains, so a line search would fail, and slowly.
    """
    point, inverse, length = np.zeros(len(start)), np.eye(len(start)), 1.0
    cost, slope = _cost(point, None, columns, start, scaling)
    for _ in range(MAX_REFINEMENTS):
        if abs(slope).max() < CLOSE:
            return np.asarray(start + scaling @ point)
        step = -length * inverse @ slope
        new_cost, new_slope = _cost(point + step, None, columns, start, scaling)
        if not new_cost < cost + 1:
            length /= 4
            continue
        if (curvature := step @ (new_slope - slope)) > 0:
            turn = np.eye(len(start)) - np.outer(step, new_slope - slope) / curvature
            inverse = turn @ inverse @ turn.T + np.outer(step, step) / curvature
        point, cost, slope, length = point + step, new_cost, new_slope, 1.0
    return _search(columns, start + scaling @ point, scaling, CLOSE)


def _whitened(columns: list[Observed], start: Array, scaling: Array) -> Array:
    """A scaling under which the cost curves alike in every direction, from finite differences of its gradient."""
    step, size = 1e-3, FINE if _is_steep(columns, _split(columns, start)) else COARSE
    slopes = np.array(
        [_cost(point, size, columns, start, scaling)[1] for point in step * np.eye(len(start) + 1, len(start))]
    )
    curvature = (slopes[:-1] - slopes[-1]) / step
    values, directions = np.linalg.eigh((curvature + curvature.T) / 2)
    return np.asarray(scaling @ directions / np.sqrt(np.maximum(values, 1e-3)))


def _first_factor(columns: list[Observed]) -> Array:
    """The columns' first principal component after their causes. All loadings at 0 would be a saddle point."""
    errors = []
    for column in columns:
        causes = column.causes * column.seen[:, None]
        error = column.values - causes @ np.linalg.lstsq(causes.T @ causes, column.values @ causes, rcond=1e-11)[0]
        errors.append(error / max(float(np.linalg.norm(error)), 1e-6))
    return np.asarray(np.linalg.eigh(np.inner(errors, errors))[1][:, -1])


def _start(column: Observed, direction: float) -> tuple[Array, Array]:
    """A first guess, and a matrix that takes steps of roughly one standard error to steps in the parameters."""
    people = column.seen.sum()
    mean = column.values.sum() / people
    start, information = np.zeros(column.causes.shape[1] + 2), 1.0
    if column.family != "gaussian":
        start[0] = np.log(mean) if column.family == "poisson" else logit(mean)
        information = float(column.variance(mean))
    start[-2] = 0.7 * direction / max(information, 1) ** 0.5
    gram = block_diag(information * (column.causes.T * column.seen) @ column.causes, information * people, people / 2)
    scaling = np.linalg.inv(np.linalg.cholesky(gram + np.eye(len(start)))).T
    if column.sd is not None:
        start[-1], scaling[-1] = 2 * np.log(column.sd), 0
    return start, scaling
