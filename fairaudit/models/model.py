"""A model under audit, and the one way in which it is asked for predictions."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from fairaudit import spelling
from fairaudit.config import Task
from fairaudit.errors import InputError, as_input_error, listing
from fairaudit.models import structure
from fairaudit.models.calls import Calls
from fairaudit.preprocessing.categories import as_learned
from fairaudit.preprocessing.inputs import aligned, column_for, each_distinct
from fairaudit.records.classes import Classes
from fairaudit.stats.estimate import Array

#: Probabilities that are this close may be in either order, or past 0 or 1, by rounding alone.
ROUNDING = 1e-6


@dataclass(frozen=True, kw_only=True, eq=False)
class Model:
    """A model under audit.

    Attributes:
        estimator: Has scikit-learn's prediction methods, or is a function of a data frame.
        name, kind, sha256: What the report says of it.
        features: The table's columns that it takes, in its own order.
        classes: Its classes, and which are positive. None if it gives numbers.
        trained_on: For a reference model, the number of people that it was trained on.
    """

    estimator: Any
    name: str
    kind: str = ""
    sha256: str | None = None
    features: list[str] = field(default_factory=list)
    classes: Classes | None = None
    trained_on: int | None = None
    calls: Calls = field(default_factory=Calls, repr=False)

    @property
    def is_served(self) -> bool:
        return bool(getattr(self.estimator, "is_served", False))

    @property
    def own_names(self) -> list[str] | None:
        names = structure.of_inputs(self.estimator, "feature_names_in_")
        return None if names is None else [str(name) for name in names]

    @property
    def task(self) -> Task | None:
        if hasattr(self.estimator, "classes_"):
            return "classification"
        is_scikit_learn = hasattr(self.estimator, "get_params") and hasattr(self.estimator, "__sklearn_tags__")
        is_regressor = is_scikit_learn and self.estimator.__sklearn_tags__().estimator_type == "regressor"
        is_regressor |= getattr(self.estimator, "is_regressor", False)
        return "regression" if is_regressor else None

    @cached_property
    def learned_texts(self) -> set[str]:
        return structure.learned_texts(self.estimator)

    @cached_property
    def categories(self) -> dict[str, list[Any]]:
        """The values that it learned for each feature that it takes as categories. Empty if it cannot list them."""
        parts = self.estimator, getattr(self.estimator, "raw_model", None)
        own, inner = (structure.input_categories(part, self.features) for part in parts)
        return own | inner

    def choose_features(self, columns: list[str], given: list[str], otherwise: list[str]) -> list[str]:
        """Match the model's own names to the table's columns. A model with none takes the `given` ones."""
        if (names := self.own_names) is not None:
            # The only input of an ONNX model may be named for no column.
            if len(names) == len(given) == 1 and not spelling.find(names[0], columns):
                return given
            features = [column_for(name, columns, self.name) for name in names]
            if given and set(given) != set(features):
                raise InputError(f"{self.name} names its own features ({listing(names)}). Leave out --features.")
            return features
        expected = structure.of_inputs(self.estimator, "n_features_in_")
        if expected is not None and len(given) != expected:
            raise InputError(
                f"{self.name} takes {expected} features but does not name them. Give each with --features, in the "
                "order in which it was trained."
            )
        return given or otherwise

    def output(self, inputs: pd.DataFrame, method: str = "predict") -> Array:
        """What one of the estimator's methods returns, with a row for each row of `inputs`."""
        return self.calls.answer(method, inputs[self.features], partial(self._ask, method))

    def _ask(self, method: str, inputs: pd.DataFrame) -> Array:
        X = inputs.copy(deep=False) if self.categories else inputs
        for name, known in self.categories.items():
            X[name] = as_learned(inputs[name], known)
        if (names := self.own_names) is not None:
            X = X.set_axis(names, axis=1)
        elif structure.of_inputs(self.estimator, "n_features_in_") is not None:
            X = X.to_numpy()
        remedy = "Check that the columns have the types and values that it was trained on."
        with as_input_error(lambda cause: f"{self.name} could not predict from these rows ({cause}). {remedy}"):
            result = getattr(self.estimator, method, self.estimator)(X)
        values = np.asarray(aligned(result, inputs))
        values = values.ravel() if values.ndim == 2 and values.shape[1] == 1 else values
        if method == "predict" and values.ndim != 1:
            raise InputError(f"{self.name} gives several values for each row. Wrap it in a function that gives one.")
        return values

    def predict(self, inputs: pd.DataFrame) -> dict[str, Array]:
        """'decision' (1, 0 or NaN) and 'score' (higher is more positive), as far as the model gives them."""
        if self.classes is None:
            return {"score": self.output(inputs).astype(float)}
        if self._positive.size > 1 and structure.predicts_most_probable(self.estimator):
            probabilities = self.output(inputs, "predict_proba")
            return {"decision": self._most_probable(inputs, probabilities), "score": self._total(probabilities)}
        decisions, scores = self._decisions(self.output(inputs)), self.scores(inputs)
        return {"decision": decisions} | ({} if scores is None else {"score": scores})

    def scores(self, inputs: pd.DataFrame) -> Array | None:
        if self.classes is None:
            return self.output(inputs).astype(float)
        if len(self._positive) and hasattr(self.estimator, "predict_proba"):
            return self._total(self.output(inputs, "predict_proba"))
        if len(self._positive) == 2 and hasattr(self.estimator, "decision_function"):
            margins = self.output(inputs, "decision_function").astype(float)
            return margins if self._positive[1] else -margins
        return None

    @cached_property
    def _positive(self) -> Array:
        """Whether each of the estimator's `classes_` is."""
        assert self.classes is not None
        return np.array([self.classes.code(name) == 1 for name in getattr(self.estimator, "classes_", [])], dtype=bool)

    def _total(self, probabilities: Array) -> Array:
        """Of the positive classes. Margins that pose as probabilities are left as they are."""
        if probabilities.shape[1:] != self._positive.shape:
            raise InputError(
                f"{self.name} does not give one probability for each of its classes. Wrap it in a function that gives "
                "one score for each row."
            )
        total = probabilities[:, self._positive].sum(axis=1, dtype=float)
        clipped = total.clip(0, 1)
        return np.asarray(np.where(abs(total - clipped) < ROUNDING, clipped, total))

    def _most_probable(self, inputs: pd.DataFrame, probabilities: Array) -> Array:
        """The decisions without running the model again, except where it has a tie to break in its own way."""
        decisions = self._decisions(np.asarray(self.estimator.classes_))[probabilities.argmax(axis=1)]
        top = probabilities if len(self._positive) == 2 else np.sort(probabilities, axis=1)[:, -2:]
        if (is_tied := ~(abs(top[:, 1] - top[:, 0]) > ROUNDING)).any():
            decisions[is_tied] = self._decisions(self.output(inputs[is_tied]))
        return np.asarray(decisions)

    def _decisions(self, predictions: Array) -> Array:
        codes = each_distinct(pd.Series(predictions), self._code, float)
        return np.where(codes < 0, np.nan, codes)

    def _code(self, value: object) -> int:
        assert self.classes is not None
        if (code := self.classes.code(value)) < 0 and spelling.key(value) not in spelling.NO_VALUE:
            raise InputError(
                f"{self.name} predicted '{value}', which is not one of its classes "
                f"({listing(self.classes.names.values())}). Give the model a classes_ attribute that lists them all."
            )
        return code


def looks_like_scores(values: Iterable[object]) -> bool:
    """Whether the output of a model that declares no classes is numbers, and not just 0 and 1."""
    keys = {spelling.key(value) for value in values} - spelling.NO_VALUE
    return all(spelling.number(key) is not None for key in keys) and not keys <= {"0", "1"}
