"""Trees and forests that split by SCAFF (Pereira Barata et al., 2023)."""

import lazy_loader

from fairaudit_plugins.fair_trees.mitigator import fairaudit_mitigators as fairaudit_mitigators

# pluggy reads every name that dir() lists, so the estimators, which are slow to import, are not listed.
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)
