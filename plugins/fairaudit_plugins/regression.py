"""The errors of numeric predictions."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from fairaudit import Group, Metric, Pairs, Rows, Statistic, StatisticComparison, hookimpl
from fairaudit.stats import Array, Estimate, mean, mean_size, t_quantile


def _errors(group: Group) -> tuple[Rows, Array]:
    rows = group.rows.having("label", "score")
    return rows, rows.score - rows.label


def bias(group: Group) -> Estimate:
    rows, errors = _errors(group)
    return mean(rows.moments(errors))


def mae(group: Group) -> Estimate:
    rows, errors = _errors(group)
    # The least variation is that of normal errors: pi/2 - 1 for their sizes, and 2 for their squares.
    return mean_size(rows.moments(abs(errors)), math.pi / 2 - 1)


def rmse(group: Group) -> Estimate:
    rows, errors = _errors(group)
    squared = mean_size(rows.moments(errors**2), 2)
    value, low, high = map(math.sqrt, (squared.value, squared.low, squared.high))
    return Estimate(value, low, high, squared.n, note=squared.note)


def r2(group: Group) -> Estimate:
    """The interval is by the delta method on log(1 - R²), a ratio of two mean squares."""
    rows, errors = _errors(group)
    outcomes = rows.moments(rows.label)
    if math.isnan(outcomes.variance) or rows.label.min() == rows.label.max():
        return Estimate.undefined("The outcomes in the group do not vary.", rows.people)
    deviations = (rows.label - outcomes.mean) ** 2
    residual, total = rows.moments(errors**2).mean, rows.moments(deviations).mean
    if not residual:
        return Estimate(1, 1, 1, rows.people)
    unexplained = residual / total
    # As for the RMSE, the variation is at least what normal data would have: 4 (1 - correlation²).
    overlap = rows.moments((rows.label - outcomes.mean) * errors).mean ** 2 / (residual * total)
    variation = max(rows.moments(errors**2 / residual - deviations / total).variance, 4 * (1 - overlap))
    factor = math.exp(t_quantile(rows.size - 2) * math.sqrt(variation / rows.size))
    # A sample's spread about its own mean is too small by (n - 1) / n, which the upper bound allows for.
    return Estimate(
        1 - unexplained, 1 - unexplained * factor, 1 - unexplained * (1 - 1 / rows.size) / factor, rows.people
    )


@dataclass(kw_only=True, eq=False)
class BiasDifference(StatisticComparison):
    def scale(self, pairs: Pairs) -> float:
        """The standard deviation of everyone's outcomes."""
        rows = pairs.groups[0].rows.everyone.having("label", "score")
        return math.sqrt(rows.moments(rows.label).variance) or math.nan


def _metric(compute: Callable[[Group], Estimate], title: str, meaning: str, **more: Any) -> Statistic:
    needs: set[Any] = {"regression", "label"}
    return Statistic(name=compute.__name__, title=title, meaning=meaning, needs=needs, compute=compute, **more)


@hookimpl
def fairaudit_metrics() -> list[Metric]:
    offset = _metric(bias, "Bias", "The mean prediction less the mean outcome. Above 0, the group is overestimated.")
    error = _metric(
        mae, "Mean absolute error", "How far a prediction is from the outcome, on average.", higher_is="adverse"
    )
    return [
        offset,
        BiasDifference(
            name="bias_difference",
            title="Bias difference",
            meaning="The group's bias less the reference group's, in standard deviations of everyone's outcomes.",
            needs=offset.needs,
            of=offset,
            higher_is="score",
        ),
        error,
        error.ratio(title="Error ratio"),
        _metric(rmse, "Root mean squared error", "The typical error, with large errors counting for more."),
        _metric(
            r2,
            "R²",
            "The share of the variation in the group's outcomes that the predictions explain.",
            ranks_models=True,
        ),
    ]
