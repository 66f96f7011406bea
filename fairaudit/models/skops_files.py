"""skops files, which hold a model without code. Only types that are named exactly may be in one."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import skops.io

from fairaudit.errors import InputError

# What ordinary models need beyond skops' own list.
TRUSTED = {
    "fairaudit.mitigation.estimators.Audited",
    "fairaudit.mitigation.estimators.Blinded",
    "fairaudit.mitigation.saved.SavedModel",
    "fairaudit.models.portable.LightGBMModel",
    "fairaudit.models.portable.OnnxModel",
    "fairaudit.models.portable.XGBoostModel",
    "fairaudit.preprocessing.encoder.Encoder",
    "functools.partial",
    "numpy.dtype",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.compose._column_transformer.make_column_selector",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.metrics._classification.accuracy_score",
    "sklearn.metrics._classification.balanced_accuracy_score",
    "sklearn.metrics._classification.f1_score",
    "sklearn.metrics._dist_metrics.EuclideanDistance64",
    "sklearn.metrics._ranking.roc_auc_score",
    "sklearn.metrics._scorer._CurveScorer",
    "sklearn.metrics._scorer._PassthroughScorer",
    "sklearn.metrics._scorer._Scorer",
    "sklearn.model_selection._split.KFold",
    "sklearn.model_selection._split.StratifiedKFold",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
    "sklearn.tree._tree.Tree",
    "sklearn.utils._metadata_requests.MetadataRequest",
    "sklearn.utils._metadata_requests.MethodMetadataRequest",
    "sklearn.utils.validation.check_array",
}


def read_skops(path: Path, trust: Iterable[str]) -> Any:
    found = skops.io.get_untrusted_types(file=path)
    if strangers := sorted(set(found) - TRUSTED - set(trust)):
        raise InputError(
            f"{path.name} contains types that fairaudit does not know, and loading them runs their code. "
            f"If you trust them, add: {' '.join(f'--trust {name}' for name in strangers)}"
        )
    return skops.io.load(path, trusted=found)
