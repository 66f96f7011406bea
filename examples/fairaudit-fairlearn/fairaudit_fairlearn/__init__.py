"""Fairlearn's methods as a fairaudit plugin."""

import fairaudit

from .metric import PARITY_RATIO
from .mitigator import EXPONENTIATED_GRADIENT


@fairaudit.hookimpl
def fairaudit_metrics() -> list[fairaudit.Metric]:
    return [PARITY_RATIO]


@fairaudit.hookimpl
def fairaudit_mitigators() -> list[fairaudit.Mitigator]:
    return [EXPONENTIATED_GRADIENT]
