"""Which features drive each gap in mean score, and a search that leaves them out."""

from fairaudit import Metric, Mitigator, hookimpl
from fairaudit_plugins.drivers.drop_features import drop_features
from fairaudit_plugins.drivers.metric import GapDriver


@hookimpl
def fairaudit_metrics() -> list[Metric]:
    return [
        GapDriver(
            name="gap_driver",
            title="Drivers of the gap",
            meaning="A feature's part of the gap in mean score, group less reference, in the score's units.",
            needs={"model"},
            section="Where the disparity comes from",
            drawn=False,
            on_alternatives=False,
        )
    ]


@hookimpl
def fairaudit_mitigators() -> list[Mitigator]:
    return [drop_features()]
