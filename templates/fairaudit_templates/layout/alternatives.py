"""The axes and columns of the comparison of mitigators."""

from fairaudit.schema import MetricInfo
from fairaudit_templates.layout.axis import Axis
from fairaudit_templates.layout.view import View


def quality(view: View) -> MetricInfo:
    """What the comparison of mitigators trades against the gap."""
    if view.report.subject.task == "regression":
        return MetricInfo(name="rmse", title="RMSE", meaning="", unit="number")
    return MetricInfo(name="accuracy", title="Accuracy", meaning="", unit="share")


def frontier_axes(view: View) -> tuple[Axis, Axis]:
    mitigation = view.report.mitigation
    assert mitigation and mitigation.unmitigated
    settings = [setting for one in [mitigation.unmitigated, *mitigation.alternatives] for setting in one.settings]
    x = Axis.covering([0, mitigation.tolerance, *(setting.gap.value for setting in settings)], "points", steps=6)
    ends = [end for setting in settings for end in (setting.quality.low, setting.quality.high)]
    return x, Axis.covering(ends, quality(view).unit, steps=6, from_zero=False)


def ranking_columns(view: View) -> list[tuple[MetricInfo, str | None]]:
    """The further figures by which alternatives are compared: for everyone, or else by each attribute."""
    mitigation = view.report.mitigation
    models = [alternative.name for alternative in mitigation.alternatives] if mitigation else []
    columns: list[tuple[MetricInfo, str | None]] = []
    for metric in view.report.metrics:
        scopes = [
            scope
            for scope in [None, *(attribute.name for attribute in view.singles[:2])]
            if metric.ranks_models and any(view.value(metric.name, scope, None, model) for model in models)
        ]
        columns += [(metric, scope) for scope in ([None] if None in scopes else scopes)]
    return columns[:4]
