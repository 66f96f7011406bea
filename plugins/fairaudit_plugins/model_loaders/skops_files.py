"""skops files, which hold a model without code. Only types that are named exactly may be in one."""

from contextlib import nullcontext
from io import BytesIO
from typing import Any
from zipfile import ZipFile

from fairaudit import InputError, ModelRequest
from fairaudit_plugins.model_loaders.imports import finding_own_code

#: A saved model names its classes by module. These modules have moved since version 0.1 saved models that name them.
MOVED = {"fairaudit.models.portable": "fairaudit_plugins.model_loaders.portable"}
# What ordinary models need beyond skops' own list.
TRUSTED = [
    "fairaudit.mitigation.estimators.Audited",
    "fairaudit.mitigation.estimators.Blinded",
    "fairaudit.mitigation.saved.SavedModel",
    "fairaudit.preprocessing.encoder.Encoder",
    "functools.partial",
    "numpy.dtype",
    "sklearn._loss.loss.HalfTweedieLossIdentity",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.compose._column_transformer.make_column_selector",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.feature_selection._mutual_info.mutual_info_classif",
    "sklearn.feature_selection._mutual_info.mutual_info_regression",
    "sklearn.feature_selection._univariate_selection.chi2",
    "sklearn.feature_selection._univariate_selection.f_classif",
    "sklearn.feature_selection._univariate_selection.f_regression",
    "sklearn.feature_selection._univariate_selection.r_regression",
    "sklearn.gaussian_process._gpc._BinaryGaussianProcessClassifierLaplace",
    "sklearn.gaussian_process.kernels.ConstantKernel",
    "sklearn.gaussian_process.kernels.Product",
    "sklearn.gaussian_process.kernels.RBF",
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
    "sklearn.utils._bunch.Bunch",
    "sklearn.utils._metadata_requests.MetadataRequest",
    "sklearn.utils._metadata_requests.MethodMetadataRequest",
    "sklearn.utils.validation.check_array",
]


def read_skops(request: ModelRequest) -> Any:
    import skops.io

    content = _migrated(request.path.read_bytes())
    found = skops.io.get_untrusted_types(data=content)
    if strangers := sorted(set(found) - set(request.trusted)):
        raise InputError(
            f"{request.path.name} contains types that fairaudit does not know, and loading them runs their code. "
            f"If you trust them, add: {' '.join(f'--trust {name}' for name in strangers)}"
        )
    # Only a type that the user has named can be code from their own folder.
    with finding_own_code(request) if set(found) & set(request.config.trust) else nullcontext():
        return skops.io.loads(content, trusted=found)


def _migrated(content: bytes) -> bytes:
    with ZipFile(BytesIO(content)) as stored:
        schema = current = stored.read("schema.json").decode()
        for old, new in MOVED.items():
            current = current.replace(f'"__module__": "{old}"', f'"__module__": "{new}"')
        if current == schema:
            return content
        with ZipFile(buffer := BytesIO(), "w") as copy:
            for name in stored.namelist():
                copy.writestr(name, current if name == "schema.json" else stored.read(name))
    return buffer.getvalue()
