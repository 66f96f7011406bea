"""scikit-learn's tree parameters, checked and turned into whole numbers."""

import math
from numbers import Integral, Real
from typing import Any

from fairaudit import InputError
from fairaudit_plugins.fair_trees.growth import Settings


def settings(model: Any, n_rows: int, n_features: int) -> Settings:
    if model.aggregate not in ("max", "mean"):
        raise InputError(f"aggregate must be 'max' or 'mean', not {model.aggregate!r}.")
    depth = min(whole(model, "max_depth", default=n_rows), n_rows)
    leaf = whole(model, "min_samples_leaf", of=n_rows)
    leaves = whole(model, "max_leaf_nodes", least=2, default=n_rows)
    return Settings(
        theta=_number(model, "theta", most=1),
        mean=model.aggregate == "mean",
        max_depth=depth,
        min_samples_split=max(whole(model, "min_samples_split", least=2, of=n_rows), 2 * leaf),
        min_samples_leaf=leaf,
        min_weight_share=_number(model, "min_weight_fraction_leaf", most=0.5),
        max_features=_features(model, n_features),
        max_leaves=min(leaves, n_rows, 2**depth),
        best_first=model.max_leaf_nodes is not None,
        min_gain=_number(model, "min_impurity_decrease", most=1),
    )


def whole(model: Any, name: str, least: int = 1, of: int | None = None, default: int | None = None) -> int:
    """A parameter that is a count. With `of` it may be a share of that, and with `default` it may be None."""
    value = getattr(model, name)
    if value is None and default is not None:
        return default
    if isinstance(value, Integral) and int(value) >= least:
        return int(value)
    if of is not None and _is_share(value):
        return max(math.ceil(value * of), least)
    share = ", or a share above 0 and up to 1.0" if of else ""
    raise InputError(f"{name} must be a whole number of at least {least}{share}, not {value!r}.")


def _number(model: Any, name: str, most: float) -> float:
    if not (isinstance(value := getattr(model, name), Real) and 0 <= float(value) <= most):
        raise InputError(f"{name} must be between 0 and {most}, not {value!r}.")
    return float(value)


def _is_share(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, Integral) and 0 < float(value) <= 1


def _features(model: Any, n_features: int) -> int:
    if isinstance(value := model.max_features, str):
        if value not in ("sqrt", "log2"):
            raise InputError(f"max_features must be 'sqrt', 'log2', a count, a share or None, not {value!r}.")
        return max(int(math.sqrt(n_features) if value == "sqrt" else math.log2(n_features)), 1)
    # scikit-learn rounds this share down, and those of rows up.
    return max(int(value * n_features), 1) if _is_share(value) else whole(model, "max_features", default=n_features)
