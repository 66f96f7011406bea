"""The results of fitting a statsmodels regression. Their predictions are scores, such as a logit's probabilities."""

import ast
import re
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.discrete.discrete_model import BinaryModel
from statsmodels.genmod.families import Binomial

from fairaudit import InputError, ModelRequest
from fairaudit.preprocessing import as_learned
from fairaudit.stats import Array
from fairaudit_plugins.model_loaders.adapters import Categories, in_order, retyped

_REGRESSIONS = tuple(f"statsmodels.{package}." for package in ("regression", "discrete", "genmod", "robust"))
_OWN_FUNCTION = "Wrap it in a function of a data frame that calls its predict."


def load(request: ModelRequest) -> Any:
    results = request.spec
    if not hasattr(results, "params") or not hasattr(results, "model"):
        raise InputError(f"this {type(results).__name__} is not fitted. Give the results that its fit() returns.")
    model = results.model
    if not any(kind.__module__.startswith(_REGRESSIONS) for kind in type(model).__mro__):
        raise InputError(f"fairaudit does not know what a statsmodels {type(model).__name__} needs. {_OWN_FUNCTION}")
    for name in ("offset", "exposure"):
        if getattr(model, name, None) is not None or getattr(model, f"_has_{name}", False):
            raise InputError(f"this model has an {name}, and does not record which column that is. {_OWN_FUNCTION}")
    return FormulaResults(results) if getattr(model, "formula", None) is not None else ArrayResults(results)


class _Results:
    def __init__(self, results: Any) -> None:
        self.results = results
        model = results.model
        self.kind = f"statsmodels {type(model).__name__}"
        self.is_regressor = not (isinstance(model, BinaryModel) or isinstance(getattr(model, "family", None), Binomial))


class ArrayResults(_Results):
    """Fitted on a matrix, in which `add_constant` may have put a column that the data does not have."""

    def __init__(self, results: Any) -> None:
        super().__init__(results)
        model = results.model
        width, position = len(results.params) - getattr(model, "k_extra", 0), model.data.const_idx
        # Saving with remove_data can lose the names.
        numbered = ["const" if index == position else f"x{index}" for index in range(width)]
        names = list(map(str, model.exog_names or numbered))[:width]
        is_added = position is not None and names[position].casefold() in ("const", "constant", "intercept")
        self.constant = int(position) if is_added else None
        self.level = float(model.exog[0, position]) if is_added and model.exog is not None else 1.0
        names = [name for index, name in enumerate(names) if index != self.constant]
        self.n_features_in_ = len(names)
        # statsmodels calls an array's columns x1, x2 and so on.
        has_names = isinstance(model.data.orig_exog, pd.DataFrame | pd.Series)
        if not all(re.fullmatch(r"\d+" if has_names else r"x?\d+", name) for name in names):
            self.feature_names_in_ = names

    def predict(self, X: Any) -> Array:
        frame = in_order(X, self) if isinstance(X, pd.DataFrame) else pd.DataFrame(X)
        matrix = frame.to_numpy(dtype=float, na_value=np.nan)
        if self.constant is not None:
            matrix = np.insert(matrix, self.constant, self.level, axis=1)
        return np.asarray(self.results.predict(matrix))


class FormulaResults(_Results):
    """Fitted from a formula, which makes its own constant and indicators."""

    def __init__(self, results: Any) -> None:
        super().__init__(results)
        data = results.model.data
        factors = _factors(getattr(data, "model_spec", None) or data.design_info)
        used = {name for factor in factors for name in _variables(factor)}
        self.feature_names_in_ = [name for name in data.frame if name in used]
        levels = {_column(factor): known for factor, known in factors.items() if known is not None}
        self.input_categories_: Categories = [levels.get(name) for name in self.feature_names_in_]

    def predict(self, X: pd.DataFrame) -> Array:
        """A row with a blank gets no prediction, which statsmodels shows by the index."""
        rows = retyped(in_order(X, self).reset_index(drop=True), self.input_categories_, _levels)
        return np.asarray(self.results.predict(rows))


def _levels(column: pd.Series, known: list[Any]) -> pd.Series:
    """A pandas category would have to list exactly the levels of training."""
    return as_learned(column, known).astype(object)


def _factors(design: Any) -> dict[str, list[Any] | None]:
    """The code of each factor on the formula's right, with its levels if it has any."""
    if hasattr(design, "factor_infos"):
        found = {factor.code: info.categories for factor, info in design.factor_infos.items()}
    else:
        # formulaic, which statsmodels can use in place of patsy, gives a name without the backticks around it.
        found = {
            f"Q({factor.expr!r})" if factor.eval_method.value == "lookup" else factor.expr: (
                design.encoder_state.get(factor.expr, (None, {}))[1].get("categories")
            )
            for factor in design.factors
        }
    return {code: None if known is None else pd.Index(list(known)).tolist() for code, known in found.items()}


def _parsed(code: str) -> ast.expr:
    return ast.parse(re.sub(r"`([^`]*)`", lambda name: f"Q({name[1]!r})", code).strip(), mode="eval").body


def _variables(code: str) -> set[str]:
    nodes = list(ast.walk(_parsed(code)))
    functions = [node.func for node in nodes if isinstance(node, ast.Call)]
    return {name for node in nodes if node not in functions and (name := _name(node))}


def _column(code: str) -> str | None:
    """The column whose own values are the factor's levels, as in job or C(job)."""
    node = _parsed(code)
    return _name(node.args[0] if isinstance(node, ast.Call) and _name(node.func) == "C" else node)


def _name(node: ast.AST) -> str | None:
    match node:
        case ast.Name(id=name) | ast.Call(func=ast.Name(id="Q"), args=[ast.Constant(value=str(name))]):
            return name
    return None
