"""Post-processing that needs no group to decide (LinearPost: Xian and Zhao, 2024)."""

import lazy_loader

from fairaudit_plugins.group_blind.mitigator import fairaudit_mitigators as fairaudit_mitigators

# pluggy reads every name that dir() lists, so the estimators, which are slow to import, are not listed.
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)
