"""Counterfactual fairness (Kusner et al., 2017): three levels of predictor, and a test for any model."""

import lazy_loader

from fairaudit_plugins.counterfactual.metrics import fairaudit_metrics as fairaudit_metrics
from fairaudit_plugins.counterfactual.mitigator import fairaudit_mitigators as fairaudit_mitigators

# pluggy reads every name that dir() lists, so the estimators, which are slow to import, are not listed.
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)
