"""Metrics on scores and numeric predictions."""

from fairaudit import Metric, hookimpl
from fairaudit_plugins.scores import calibration, means, ranking, thresholds


@hookimpl
def fairaudit_metrics() -> list[Metric]:
    return [*means.METRICS, *ranking.METRICS, *calibration.METRICS, *thresholds.METRICS]
