"""How well the features give away each sensitive attribute."""

from fairaudit import Metric, hookimpl
from fairaudit_plugins.proxies.metric import Proxies


@hookimpl
def fairaudit_metrics() -> list[Metric]:
    return [
        Proxies(
            name="proxies",
            title="Proxy strength",
            meaning="How well the features together tell a group from the rest, as AUC: 0.5 is guessing, 1 is certain.",
            needs={"features"},
            section="Where the disparity comes from",
            on_alternatives=False,
        )
    ]
