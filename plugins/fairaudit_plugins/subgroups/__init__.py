"""The combinations of groups and feature values that a system treats worst."""

from fairaudit import Metric, hookimpl
from fairaudit_plugins.subgroups.metric import Subgroups


@hookimpl
def fairaudit_metrics() -> list[Metric]:
    return [
        Subgroups(
            name="subgroups",
            title="Harm overall and in subgroups",
            meaning="The share of people who were harmed.",
            unit="share",
            section="Where the disparity comes from",
            on_alternatives=False,
        )
    ]
