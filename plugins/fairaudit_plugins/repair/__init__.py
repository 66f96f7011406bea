"""Removing the group from numeric features: linearly, or by quantiles (Feldman et al., 2015)."""

import lazy_loader

from fairaudit_plugins.repair.mitigator import fairaudit_mitigators as fairaudit_mitigators

# pluggy reads every name that dir() lists, so the estimators, which are slow to import, are not listed.
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)
