"""The axes and columns of the comparison of mitigators."""

from fairaudit.schema import Candidates, MetricInfo
from fairaudit_templates.layout.axis import Axis
from fairaudit_templates.layout.view import View

_QUALITIES = [
    MetricInfo(name="accuracy", title="Accuracy", meaning="", unit="share"),
    MetricInfo(name="auc", title="AUC", meaning="", unit="number"),
    MetricInfo(name="rmse", title="RMSE", meaning="", unit="number"),
]


def quality(of: View | Candidates) -> MetricInfo:
    """What a comparison of mitigators or of candidates trades against the gap."""
    compared = of.report.mitigation if isinstance(of, View) else of
    return next(info for info in _QUALITIES if compared and info.name == compared.quality)


def frontier_axes(view: View) -> tuple[Axis, Axis]:
    mitigation = view.report.mitigation
    assert mitigation and mitigation.unmitigated
    settings = [setting for one in [mitigation.unmitigated, *mitigation.alternatives] for setting in one.settings]
    settings = [setting for setting in settings if setting.quality.value is not None]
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
