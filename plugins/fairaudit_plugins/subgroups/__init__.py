"""The combinations of groups and feature values that a system treats worst."""

from fairaudit import Metric, hookimpl
from fairaudit_plugins.subgroups.metric import Subgroups


@hookimpl
def fairaudit_metrics() -> list[Metric]:
    return [
        Subgroups(
            name="subgroups",
            title="Harm overall and in subgroups",
            meaning="The share harmed, of the people who could be.",
            unit="share",
            section="Where the disparity comes from",
            on_alternatives=False,
        )
    ]
