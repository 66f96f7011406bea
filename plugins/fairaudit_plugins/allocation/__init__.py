"""Allocating a scarce resource: a model that narrows the gap at the budget's cut-off, and metrics for the result."""

import lazy_loader

from fairaudit_plugins.allocation.mitigator import fairaudit_mitigators as fairaudit_mitigators
from fairaudit_plugins.allocation.section import fairaudit_metrics as fairaudit_metrics

# pluggy reads every name that dir() lists, so the estimators, which are slow to import, are not listed.
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)
