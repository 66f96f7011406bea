"""The hooks. A plugin implements any of them, and each only returns objects."""
# mypy: disable-error-code="empty-body"

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from fairaudit.datasets import Dataset
    from fairaudit.metrics.base import Metric
    from fairaudit.mitigation.base import Mitigator
    from fairaudit.models.loading import ModelLoader
    from fairaudit.tables.sources import Source

hookspec = pluggy.HookspecMarker("fairaudit")
hookimpl = pluggy.HookimplMarker("fairaudit")


@hookspec
def fairaudit_metrics() -> Iterable[Metric]:
    """Return metrics. Every audit applies all whose needs it meets."""


@hookspec
def fairaudit_mitigators() -> Iterable[Mitigator]:
    """Return mitigators, which users choose with ``--mitigate``."""


@hookspec
def fairaudit_datasets() -> Iterable[Dataset]:
    """Return datasets, which users choose with ``--data``."""


@hookspec
def fairaudit_sources() -> Iterable[Source]:
    """Return sources. The first that takes what the user gave as ``--data`` reads it."""


@hookspec
def fairaudit_model_loaders() -> Iterable[ModelLoader]:
    """Return model loaders. The first that takes what the user gave as ``--model`` loads it."""
