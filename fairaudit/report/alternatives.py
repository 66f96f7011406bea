"""The axes and columns of the comparison of mitigators."""

from fairaudit.report.axis import Axis
from fairaudit.report.view import View
from fairaudit.schema import (
    MetricInfo,
)


def quality(view: View) -> MetricInfo:
    """What the comparison of mitigators trades against the gap."""
    if view.report.subject.task == "regression":
        return MetricInfo(name="rmse", title="RMSE", meaning="", unit="number")
    return MetricInfo(name="accuracy", title="Accuracy", meaning="", unit="share")


def frontier_axes(view: View) -> tuple[Axis, Axis]:
    mitigation = view.report.mitigation
    assert mitigation and mitigation.unmitigated
    settings = [each for one in [mitigation.unmitigated, *mitigation.alternatives] for each in one.settings]
    x = Axis.covering([0, mitigation.tolerance, *(each.gap.value for each in settings)], "points", steps=6)
    ends = [end for each in settings for end in (each.quality.low, each.quality.high)]
    return x, Axis.covering(ends, quality(view).unit, steps=6, from_zero=False)


def ranking_columns(view: View) -> list[tuple[MetricInfo, str | None]]:
    """The further figures by which alternatives are compared: for everyone, or else by each attribute."""
    mitigation = view.report.mitigation
    models = [each.name for each in mitigation.alternatives] if mitigation else []
    columns: list[tuple[MetricInfo, str | None]] = []
    for metric in view.report.metrics:
        scopes = [
            scope
            for scope in [None, *(each.name for each in view.singles[:2])]
            if metric.ranks_models and any(view.value(metric.name, scope, None, model) for model in models)
        ]
        columns += [(metric, scope) for scope in ([None] if None in scopes else scopes)]
    return columns[:4]
