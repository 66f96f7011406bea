"""What can be read off a fitted estimator, by scikit-learn's conventions and the attributes that a loader may add."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

#: scikit-learn's classifiers whose `predict` gives the most probable class. Others, such as SVC, may give another.
_MOST_PROBABLE = {
    "BaggingClassifier",
    "CalibratedClassifierCV",
    "DecisionTreeClassifier",
    "ExtraTreesClassifier",
    "GradientBoostingClassifier",
    "HistGradientBoostingClassifier",
    "KNeighborsClassifier",
    "LogisticRegression",
    "RandomForestClassifier",
}


def steps(estimator: Any) -> list[Any]:
    """What a row passes through, in order, with pipelines and parameter searches opened."""
    if hasattr(estimator, "named_steps"):
        parts = [part for _, part in estimator.steps if part is not None and not isinstance(part, str)]
        return [step for part in parts for step in steps(part)]
    return steps(estimator.best_estimator_) if hasattr(estimator, "best_estimator_") else [estimator]


def of_inputs(estimator: Any, attribute: str) -> Any:
    """Such as `feature_names_in_`, which a pipeline lacks if it starts with "passthrough"."""
    found = (getattr(part, attribute, None) for part in [estimator, *steps(estimator)[:1]])
    return next((value for value in found if value is not None), None)


def predicts_most_probable(estimator: Any) -> bool:
    if getattr(estimator, "predicts_most_probable", False):
        return True
    if not type(estimator).__module__.startswith("sklearn."):
        return False
    if hasattr(estimator, "named_steps"):
        return predicts_most_probable(estimator.steps[-1][1])
    if hasattr(estimator, "best_estimator_"):
        return predicts_most_probable(estimator.best_estimator_)
    return type(estimator).__name__ in _MOST_PROBABLE


def input_categories(estimator: Any, columns: Sequence[str]) -> dict[str, list[Any]]:
    """The values that it learned for each of its `columns` that it takes as categories. Empty if it cannot list them.

    A column is followed only as far as its values are sure to be unchanged.
    """
    blank: list[Any] = []
    for step in steps(estimator):
        kind = type(step).__name__ if type(step).__module__.startswith("sklearn.") else None
        if kind == "SimpleImputer" and pd.isna(step.missing_values):
            kept = step.keep_empty_features | (step.statistics_ == step.statistics_)
            columns, blank = [name for name, keep in zip(columns, kept, strict=False) if keep], [np.nan]
            continue
        return {name: values and values + blank for name, values in _of_step(step, kind, columns)}
    return {}


def _of_step(step: Any, kind: str | None, columns: Sequence[str]) -> Iterator[tuple[str, list[Any]]]:
    is_encoder = kind in ("OneHotEncoder", "OrdinalEncoder", "TargetEncoder")
    if (listed := getattr(step, "categories_" if is_encoder else "input_categories_", None)) is not None:
        for name, values in zip(columns, listed, strict=False):
            if values is not None:
                yield name, [value.item() if isinstance(value, np.bool_ | np.number) else value for value in values]
        return
    for part, its_columns in _branches(step, kind, columns):
        yield from input_categories(part, its_columns).items()


def _branches(step: Any, kind: str | None, columns: Sequence[str]) -> Iterator[tuple[Any, Sequence[str]]]:
    """The parts to which a step hands its columns as they are."""
    if kind == "ColumnTransformer":
        by_name = dict(zip(getattr(step, "feature_names_in_", ()), columns, strict=False))
        for _, part, chosen in step.transformers_:
            if (names := of_inputs(part, "feature_names_in_")) is not None:
                yield part, [by_name[name] for name in names]
            elif not by_name:
                yield part, np.atleast_1d(np.array(columns, dtype=object)[chosen]).tolist()
    elif kind == "FeatureUnion":
        yield from ((part, columns) for _, part in step.transformer_list)
    elif kind == "CalibratedClassifierCV":
        yield step.calibrated_classifiers_[0].estimator, columns
    elif kind and kind.startswith(("Voting", "Stacking")):
        yield from ((part, columns) for part in step.estimators_)
    elif kind and kind.startswith("HistGradientBoosting"):
        yield getattr(step, "_preprocessor", None), columns
    elif kind in ("FixedThresholdClassifier", "TunedThresholdClassifierCV", "FrozenEstimator"):
        yield (step.estimator if kind == "FrozenEstimator" else getattr(step, "estimator_", step.estimator)), columns


def learned_texts(estimator: Any) -> set[str]:
    """The categories that any part of it knows, whichever column they are of."""
    found: set[str] = set()
    seen, parts = set(), [estimator]
    while parts:
        part = parts.pop()
        if isinstance(part, list | tuple):
            parts += part
        elif id(part) not in seen and not isinstance(part, type):
            seen.add(id(part))
            state = vars(part) if hasattr(part, "get_params") else {}
            listed = [*getattr(part, "input_categories_", ()), *getattr(part, "unplaced_categories_", ())]
            listed += state.get("categories_", ())
            found |= {value for values in listed if values is not None for value in values if isinstance(value, str)}
            parts += [*state.values(), getattr(part, "raw_model", None)]
    return found
