"""ONNX files, run by ONNX Runtime."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import pandas as pd
from onnx.external_data_helper import ExternalDataInfo, load_external_data_for_model, uses_external_data
from sklearn.utils.metaestimators import available_if

from fairaudit import InputError, ModelRequest, spelling
from fairaudit.preprocessing import as_learned
from fairaudit.stats import Array
from fairaudit_plugins.model_loaders.adapters import ModelFile, in_order

_TYPES = {"float": np.float32, "double": np.float64, "string": object, "bool": bool}
#: What exporters call the whole matrix, which may be one column wide.
_MATRIX = re.compile(r"X|features|(\w+_)?inputs?(_?\d+)?")

Feed = dict[str, Array]


def load(request: ModelRequest) -> Any:
    folder, graph = request.path.parent, onnx.load_from_string(request.path.read_bytes())
    apart = {ExternalDataInfo(tensor).location for tensor in graph.graph.initializer if uses_external_data(tensor)}
    if missing := sorted(name for name in apart if not (folder / name).is_file()):
        raise InputError(f"{request.path.name} keeps its weights in {missing[0]}. Put that file beside it.")
    load_external_data_for_model(graph, str(folder))
    model = OnnxFile(graph.SerializeToString())
    model.further_files = [folder / name for name in sorted(apart)]
    says_width = hasattr(model, "feature_names_in_") or hasattr(model, "n_features_in_")
    if request.config.model is not None and not says_width and not request.config.features:
        raise InputError(
            f"{request.path.name} neither names nor counts its features. Give each with --features, in the order in "
            "which it was trained."
        )
    return model


class OnnxFile(ModelFile):
    kind = "ONNX"
    further_files: Sequence[Path] = ()

    def _open(self) -> "_Graph":
        graph = _Graph(self.content)
        self.is_regressor = graph.is_regressor
        return graph


class _Graph:
    """A classifier's outputs are its labels and then its scores, or else one table of probabilities."""

    def __init__(self, content: bytes) -> None:
        options = onnxruntime.SessionOptions()
        # Its errors are raised as well as logged.
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
        self._inputs = self._session.get_inputs()
        self._last: tuple[Feed, list[Array]] | None = None
        graph = onnx.load_from_string(content).graph
        self._words = _words(graph)
        self._find_features()
        self._find_outputs(graph)

    def _find_features(self) -> None:
        first, *others = self._inputs
        if not others and len(first.shape) > 1 and (first.shape[-1] != 1 or _MATRIX.fullmatch(first.name)):
            if isinstance(first.shape[-1], int):
                self.n_features_in_ = first.shape[-1]
                self.input_categories_ = [self._categories(first)] * self.n_features_in_
            return
        if wide := [tensor.name for tensor in self._inputs if isinstance(_width(tensor), int) and _width(tensor) > 1]:
            raise InputError(
                f"this ONNX model has several inputs, and does not say which columns make up '{wide[0]}'. Wrap it in "
                "a function, or export it with one input for each column."
            )
        self.feature_names_in_ = [tensor.name for tensor in self._inputs]
        self.input_categories_ = list(map(self._categories, self._inputs))

    def _categories(self, tensor: Any) -> list[Any] | None:
        # The empty text may be another input's, so blanks are left to `_text`.
        return list(filter(None, self._words)) if _element(tensor) == "string" else None

    def _find_outputs(self, graph: Any) -> None:
        operators, outputs = {node.op_type for node in graph.node}, self._session.get_outputs()
        self._has_labels = not outputs[0].type.startswith(("tensor(float", "tensor(double", "seq")) or len(outputs) > 1
        classes = _classes(graph) if self._has_labels or "ZipMap" in operators else []
        if len(set(classes)) < len(classes):
            raise InputError("this ONNX model was exported without its classes. Export it again without 'nocl'.")
        self.is_regressor = not classes and any(name.endswith("Regressor") for name in operators)
        self._has_labels &= bool(classes)
        self._keys = classes
        sample = None if self.is_regressor else self._sample()
        if not classes and len(outputs) == 1 and _ends_in_softmax(graph):
            width = outputs[0].shape[-1] if sample is None else sample.shape[1]
            classes = list(range(width)) if isinstance(width, int) else []
        if classes:
            self.classes_ = np.array(classes)
        are_margins = any(map(_gives_margins, graph.node)) if sample is None else not _are_probabilities(sample)
        has_scores = bool(classes) and len(outputs) > self._has_labels
        self._has_probabilities = has_scores and not are_margins
        self._has_margins = has_scores and are_margins and len(classes) == 2
        # Unlike the other operators, an SVM has the second class's margin in its first column.
        self._margin_column = 0 if "SVMClassifier" in operators else -1

    def _sample(self) -> Array | None:
        """The scores of a made-up row: the graph does not say whether they are probabilities."""
        feed = {}
        for tensor in self._inputs:
            shape = [size if isinstance(size, int) else 1 for size in tensor.shape]
            kind = _element(tensor)
            feed[tensor.name] = np.full(shape, "" if kind == "string" else 0, _TYPES.get(kind, kind))
        try:
            scores = self._table(self._run(feed))
        except Exception:
            # Such as an encoder that refuses the row's unknown category.
            return None
        return scores if np.isfinite(scores).all() else None

    def predict(self, X: Any) -> Array:
        outputs = self._outputs(X)
        if self._has_labels or not hasattr(self, "classes_"):
            return outputs[0]
        return np.asarray(self.classes_[self._table(outputs).argmax(axis=1)])

    @available_if(lambda self: self._has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        return self._table(self._outputs(X))

    @available_if(lambda self: self._has_margins)  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Array:
        return self._table(self._outputs(X))[:, self._margin_column]

    def _table(self, outputs: list[Array]) -> Array:
        """The scores, which are one output or else one for each class."""
        scores = outputs[self._has_labels :]
        return scores[0] if scores[0].ndim == 2 else np.column_stack(scores)

    def _outputs(self, X: Any) -> list[Array]:
        """One run gives both the labels and the scores, so the last is kept."""
        feed, last = self._feed(X), self._last
        if last is None or not all(_same(values, last[0][name]) for name, values in feed.items()):
            self._last = last = feed, self._run(feed)
        return last[1]

    def _feed(self, X: Any) -> Feed:
        is_named = hasattr(self, "feature_names_in_")
        frame = in_order(X, self) if isinstance(X, pd.DataFrame) else pd.DataFrame(X)
        feed = {}
        for position, tensor in enumerate(self._inputs):
            kind, columns = _element(tensor), frame.iloc[:, [position]] if is_named else frame
            if kind == "string":
                values = np.column_stack([self._text(column) for _, column in columns.items()])
            elif kind.startswith("float") or kind == "double":
                values = columns.to_numpy(dtype=float, na_value=np.nan)
            elif columns.isna().any(axis=None) or ((values := columns.to_numpy()) != values.astype(kind)).any():
                raise ValueError(f"'{tensor.name}' must hold {'True or False' if kind == 'bool' else 'whole numbers'}")
            feed[tensor.name] = (values if len(tensor.shape) > 1 else values.ravel()).astype(_TYPES.get(kind, kind))
        return feed

    def _text(self, column: pd.Series) -> Array:
        """A tensor of text has no missing value. An encoder that learned one is exported with the word for it."""
        blank, *others = [word for word in ("", "nan", "None") if word in self._words] or [""]
        if others and column.isna().any():
            raise InputError(
                f"column '{column.name}' has empty cells, and this ONNX model knows both '{blank}' and '{others[0]}' "
                "for them. Give a data frame in which they hold the text that the model is sent."
            )
        codes, cells = pd.factorize(as_learned(column, self._words))
        texts = [cell if isinstance(cell, str) else spelling.tidy(cell) for cell in cells.tolist()]
        return np.asarray(np.array([*texts, blank], dtype=object)[codes])

    def _run(self, feed: Feed) -> list[Array]:
        rows = len(next(iter(feed.values())))
        size = next(iter(self._inputs[0].shape), None)
        if not isinstance(size, int) or size < 1:
            return self._run_batch(feed)
        # The model takes exactly that many rows, so the last batch is filled up with the first rows again.
        batches = np.resize(np.arange(rows), (-(-rows // size), size))
        parts = [self._run_batch({name: values[batch] for name, values in feed.items()}) for batch in batches]
        return [np.concatenate(list(map(np.atleast_1d, output)))[:rows] for output in zip(*parts, strict=True)]

    def _run_batch(self, feed: Feed) -> list[Array]:
        """An output that is a map for each row becomes a table, in the order of the classes."""
        outputs = self._session.run(None, feed)
        return [
            np.array([[row[name] for name in self._keys] for row in output]) if isinstance(output, list) else output
            for output in outputs
        ]


def _element(tensor: Any) -> str:
    return str(tensor.type).removeprefix("tensor(").removesuffix(")")


def _width(tensor: Any) -> Any:
    return tensor.shape[-1] if len(tensor.shape) > 1 else 1


def _same(first: Array, second: Array) -> bool:
    return np.array_equal(first, second, equal_nan=first.dtype.kind == "f")


def _words(graph: Any) -> list[str]:
    """The categories of all its encoders. The graph does not say which input each belongs to."""
    names = ("cats_strings", "keys_strings")
    settings = [setting for node in graph.node for setting in node.attribute if setting.name in names]
    return sorted({text.decode() for setting in settings for text in setting.strings})


def _classes(graph: Any) -> list[Any]:
    """Those of the last node that has any: a classifier, a map of probabilities, or a look-up of the best class."""
    constants, classes, has_chosen = {tensor.name: tensor for tensor in graph.initializer}, [], False
    for node in graph.node:
        has_chosen |= node.op_type == "ArgMax"
        if has_chosen and node.op_type == "ArrayFeatureExtractor" and node.input[0] in constants:
            classes = onnx.numpy_helper.to_array(constants[node.input[0]]).ravel().tolist()
        for setting in node.attribute:
            if setting.name.startswith("classlabels_"):
                classes = [text.decode() for text in setting.strings] or list(setting.ints) or classes
    return classes


def _ends_in_softmax(graph: Any) -> bool:
    return bool([node.op_type for node in graph.node if node.op_type not in ("Identity", "Cast")][-1:] == ["Softmax"])


def _are_probabilities(scores: Array) -> bool:
    return bool(scores.shape[1] > 1 and (scores > -1e-3).all() and np.allclose(scores.sum(axis=1), 1, atol=1e-3))


def _gives_margins(node: Any) -> bool:
    """An SVM or ridge classifier without calibration gives margins under the name of probabilities."""
    if node.op_type == "SVMClassifier":
        return all(setting.name != "prob_a" for setting in node.attribute)
    return node.op_type == "LinearClassifier" and all(setting.s in (b"", b"NONE") for setting in node.attribute)
