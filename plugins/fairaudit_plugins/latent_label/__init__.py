"""Latent fair labels (Choi, Dang and Van den Broeck, 2021)."""

import lazy_loader

from fairaudit_plugins.latent_label.mitigator import fairaudit_mitigators as fairaudit_mitigators

# pluggy reads every name that dir() lists, so the estimator, which is slow to import, is not listed.
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)
