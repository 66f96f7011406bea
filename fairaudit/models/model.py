"""A model under audit, and the one way in which it is asked for predictions."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fairaudit import spelling
from fairaudit.config import Task
from fairaudit.errors import InputError, as_input_error, listing
from fairaudit.models.calls import Calls
from fairaudit.preprocessing.inputs import aligned, column_for, each_distinct
from fairaudit.records.classes import Classes
from fairaudit.stats.estimate import Array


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
        names = getattr(self.estimator, "feature_names_in_", None)
        return None if names is None else [str(name) for name in names]

    @property
    def task(self) -> Task | None:
        if hasattr(self.estimator, "classes_"):
            return "classification"
        is_scikit_learn = hasattr(self.estimator, "get_params") and hasattr(self.estimator, "__sklearn_tags__")
        is_regressor = is_scikit_learn and self.estimator.__sklearn_tags__().estimator_type == "regressor"
        is_regressor |= getattr(self.estimator, "is_regressor", False)
        return "regression" if is_regressor else None

    @property
    def learned_padded_text(self) -> bool:
        """Whether an encoder inside it knows categories such as ' Private', as pandas reads 'a, Private'."""
        seen, parts = set(), [self.estimator]
        while parts:
            part = parts.pop()
            if isinstance(part, list | tuple):
                parts += part
            elif hasattr(part, "get_params") and id(part) not in seen:
                seen.add(id(part))
                known = [value for kind in vars(part).get("categories_", ()) if kind is not None for value in kind]
                if any(isinstance(value, str) and value != value.strip() for value in known):
                    return True
                parts += vars(part).values()
        return False

    def choose_features(self, columns: list[str], given: list[str], otherwise: list[str]) -> list[str]:
        """Match the model's own names to the table's columns. A model with none takes the `given` ones."""
        if (names := self.own_names) is not None:
            features = [column_for(name, columns, self.name) for name in names]
            if given and set(given) != set(features):
                raise InputError(f"{self.name} names its own features ({listing(names)}). Leave out --features.")
            return features
        expected = getattr(self.estimator, "n_features_in_", None)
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
        X = inputs
        if (names := self.own_names) is not None:
            X = X.set_axis(names, axis=1)
        elif hasattr(self.estimator, "n_features_in_"):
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
        codes = each_distinct(pd.Series(self.output(inputs)), self._code, float)
        scores = self.scores(inputs)
        return {"decision": np.where(codes < 0, np.nan, codes)} | ({} if scores is None else {"score": scores})

    def scores(self, inputs: pd.DataFrame) -> Array | None:
        if self.classes is None:
            return self.output(inputs).astype(float)
        positive = np.array([self.classes.code(name) == 1 for name in getattr(self.estimator, "classes_", [])])
        if len(positive) and hasattr(self.estimator, "predict_proba"):
            return np.asarray(np.minimum(self.output(inputs, "predict_proba")[:, positive].sum(axis=1, dtype=float), 1))
        if len(positive) == 2 and hasattr(self.estimator, "decision_function"):
            margins = self.output(inputs, "decision_function").astype(float)
            return margins if positive[1] else -margins
        return None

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
