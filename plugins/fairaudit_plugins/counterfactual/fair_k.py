"""Level 2: one hidden quantity, K, behind the features and the outcome, and predictions from K alone."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from fairaudit import InputError, NotApplicable
from fairaudit.preprocessing import aligned, group_codes, group_names
from fairaudit.stats import Array
from fairaudit_plugins.counterfactual import latent
from fairaudit_plugins.counterfactual.design import Design, levels
from fairaudit_plugins.counterfactual.graph import non_descendants
from fairaudit_plugins.counterfactual.predictors import DECIMALS, Classifies, Columns, Edges, GraphPredictor, Regresses

#: In brackets, so as not to be taken for a feature.
OUTCOME, K = "(outcome)", "(K)"


class Equation:
    """How one column depends on K and on its other causes."""

    parameters: Array

    def __init__(self, name: str, values: pd.Series, family: str, causes: list[int], sd: float | None = None) -> None:
        self.name, self.family, self.causes, self.sd = name, family, causes, sd
        self.levels: list[str] = []
        self.centre, self.scale = 0.0, 1.0
        if family == "bernoulli":
            self.levels = levels(values)
            if len(self.levels) != 2:
                raise InputError(f"'{name}' has {len(self.levels)} values, so it is not bernoulli. Change its family.")
        elif family == "gaussian":
            numbers = self._numbers(values)
            self.centre, self.scale = float(np.nanmean(numbers)), float(np.nanstd(numbers)) or 1.0

    def _numbers(self, values: pd.Series) -> Array:
        if self.family == "bernoulli":
            codes = group_codes(group_names(values), self.levels)
            return np.where(codes < 0, np.nan, codes)
        try:
            numbers: Array = values.to_numpy(dtype=float, na_value=np.nan)
        except (TypeError, ValueError):
            raise InputError(f"'{self.name}' is {self.family}, so it must hold numbers. Correct it.") from None
        if np.isinf(numbers).any():
            raise InputError(f"'{self.name}' has infinite values. Correct them, or leave them empty.")
        if self.family == "poisson" and (numbers < 0).any():
            raise InputError(f"'{self.name}' has negative values, so it is not poisson. Change its family.")
        return numbers

    def observe(self, values: pd.Series, matrix: Array) -> latent.Observed:
        numbers = (self._numbers(values) - self.centre) / self.scale
        sd = self.sd and self.sd / self.scale
        return latent.Observed(self.family, np.nan_to_num(numbers), 1.0 - np.isnan(numbers), matrix[:, self.causes], sd)


def _family(values: pd.Series) -> str:
    if pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values):
        return "gaussian"
    return "bernoulli" if len(levels(values)) == 2 else "categorical"


class FairK(GraphPredictor):
    def _outcome(self, y: pd.Series, causes: list[int]) -> Equation:
        raise NotImplementedError

    def fit(self, X: Any, y: Any) -> Self:
        if self._fit(X, y).left_out_:
            warnings.warn(f"Left out, as constant or categorical: {', '.join(self.left_out_)}.", stacklevel=2)
        return self

    def _learn(self, X: pd.DataFrame, y: Array) -> None:
        given = self._families
        parents = self.parents_ = self._parents()
        self.non_descendants_ = non_descendants(parents, self.sensitives_)
        families = {name: given.get(name) or _family(X[name]) for name in self.features_ if X[name].nunique() > 1}
        families = {name: family for name, family in families.items() if family != "categorical"}
        if not families:
            raise NotApplicable(
                f"K is inferred from features that vary and are numeric or have two values. With {len(X):,} "
                "sample(s), there is none."
            )
        self.left_out_ = [name for name in self.features_ if name not in [*families, *self.non_descendants_]]
        causes = [name for name in self.features_ if any(name in parents[child] for child in families)]
        design = self.design_ = Design(X, self.sensitives_, causes)
        self.equations_ = [
            Equation(name, X[name], family, design.of(parents[name])) for name, family in families.items()
        ]
        self.equations_.append(self._outcome(pd.Series(y), design.of(self.sensitives_)))
        for equation, parameters in zip(self.equations_, latent.fit(self._observe(X, y)), strict=True):
            equation.parameters = parameters

    def _observe(self, X: pd.DataFrame, y: Array | None) -> list[latent.Observed]:
        matrix = self.design_.matrix(X)
        *features, outcome = self.equations_
        columns = [equation.observe(X[equation.name], matrix) for equation in features]
        return columns if y is None else [*columns, outcome.observe(pd.Series(y), matrix)]

    def _posterior(self, X: pd.DataFrame, y: Array | None = None) -> pd.DataFrame:
        columns = self._observe(X, y)
        found = latent.infer(columns, [equation.parameters for equation in self.equations_[: len(columns)]])
        return pd.DataFrame({"mean": found.mean, "sd": np.sqrt(found.variance)}, X.index).round(DECIMALS)

    def _derive(self, X: pd.DataFrame) -> pd.DataFrame:
        return X[self.non_descendants_].assign(**{K: self._posterior(X)["mean"].to_numpy()})

    def posterior(self, X: Any, y: Any = None) -> pd.DataFrame:
        """The mean and standard deviation of each person's K. Predictions use the mean, and never `y`."""
        frame = self._read(X)
        if y is not None:
            y = np.ravel(aligned(y, frame))
            y = pd.Index(self.classes_).get_indexer(y) if hasattr(self, "classes_") else y
        return self._posterior(frame, y)

    def coefficients(self) -> pd.DataFrame:
        """A row for each equation: the weights of K and the other causes, and a Gaussian's noise as `sd`.

        They are in the data's units for a Gaussian, and on the log or logit scale otherwise. Groups are against
        the average person, whose value at K = 0 is the intercept.
        """
        rows = {}
        for equation in self.equations_:
            weights = np.zeros(len(self.design_.terms))
            weights[equation.causes] = equation.parameters[:-2] * equation.scale
            weights = self.design_.effects(weights)
            weights[0] += equation.centre
            noise = np.exp(equation.parameters[-1] / 2) * equation.scale if equation.family == "gaussian" else np.nan
            rows[equation.name] = {
                "family": equation.family,
                "K": equation.parameters[-2] * equation.scale,
                "sd": noise,
            }
            rows[equation.name] |= {self.design_.terms[term]: weights[term] for term in equation.causes}
        return pd.DataFrame.from_dict(rows, orient="index")


class FairKRegressor(Regresses, FairK):
    """Predict a number from an estimate of a hidden quantity, K, that does not depend on the group.

    This is level 2 of Kusner et al. (2017). It assumes that a standard normal K, such as ability, and a person's groups
    together drive their features and outcome. A higher K goes with a higher outcome. The model sees each person's
    expected K, given their features and groups, and any features that no sensitive column affects. Predicting needs the
    group.

    Parameters:
        sensitives: The columns of `X` that give the group, by name or position.
        estimator: The regressor that is cloned and fitted to K and the unaffected features. The default is linear
            regression.
        edges: The causal graph, as pairs of column names: a cause and its effect. A feature that neither `edges` nor
            `roots` mentions is taken to be caused by every sensitive column.
        roots: The features that no other column causes.
        families: A mapping from a feature's name to its distribution: "gaussian" (the default for a number), "poisson",
            "bernoulli" (the default for a boolean or for text with two values) or "categorical" (the default for other
            text). A categorical feature is not used as a measure of K.
        outcome_sd: The standard deviation of the outcome's noise. With None it is fitted.

    Attributes:
        parents_: For each feature, the names of its causes. `coefficients()` gives their effects, and those of K.
        non_descendants_: The names of the features that no sensitive column affects.
        left_out_: The names of the affected features that do not measure K, because they are constant or categorical.
        estimator_: The fitted copy of `estimator`.

    Example:
        >>> import numpy as np
        >>> import pandas as pd
        >>> from fairaudit_plugins.counterfactual import FairKRegressor
        >>> random = np.random.default_rng(0)
        >>> group, ability = random.integers(2, size=500), random.normal(size=500)
        >>> grade, exam, outcome = random.normal(ability + group, 0.5, size=(3, 500))
        >>> X = pd.DataFrame({"group": group, "grade": grade, "exam": exam})
        >>> model = FairKRegressor(["group"]).fit(X, outcome)
        >>> round(float(np.corrcoef(model.posterior(X)["mean"], ability)[0, 1]), 1)
        0.9
    """

    def __init__(
        self,
        sensitives: Columns,
        estimator: Any = None,
        edges: Edges = (),
        roots: Sequence[str] = (),
        families: Mapping[str, str] | None = None,
        outcome_sd: float | None = None,
    ) -> None:
        super().__init__(sensitives, estimator, edges, roots, families)
        self.outcome_sd = outcome_sd

    def _outcome(self, y: pd.Series, causes: list[int]) -> Equation:
        if self.outcome_sd is not None and not 0 < self.outcome_sd < np.inf:
            raise InputError(f"outcome_sd must be above 0, or None to fit it, not {self.outcome_sd}.")
        return Equation(OUTCOME, y, "gaussian", causes, self.outcome_sd)


class FairKClassifier(Classifies, FairK):
    """Predict one of two classes from an estimate of a hidden quantity, K, that does not depend on the group.

    This is level 2 of Kusner et al. (2017). It assumes that a standard normal K, such as ability, and a person's groups
    together drive their features and outcome. A higher K goes with the positive class. The model sees each person's
    expected K, given their features and groups, and any features that no sensitive column affects. Predicting needs the
    group.

    Parameters:
        sensitives: The columns of `X` that give the group, by name or position.
        estimator: The classifier that is cloned and fitted to K and the unaffected features. The default is logistic
            regression.
        edges: The causal graph, as pairs of column names: a cause and its effect. A feature that neither `edges` nor
            `roots` mentions is taken to be caused by every sensitive column.
        roots: The features that no other column causes.
        families: A mapping from a feature's name to its distribution: "gaussian" (the default for a number), "poisson",
            "bernoulli" (the default for a boolean or for text with two values) or "categorical" (the default for other
            text). A categorical feature is not used as a measure of K.

    Attributes:
        classes_: The two classes, in sorted order. The second is the positive one.
        parents_: For each feature, the names of its causes. `coefficients()` gives their effects, and those of K.
        non_descendants_: The names of the features that no sensitive column affects.
        left_out_: The names of the affected features that do not measure K, because they are constant or categorical.
        estimator_: The fitted copy of `estimator`.

    Example:
        >>> import numpy as np
        >>> import pandas as pd
        >>> from fairaudit_plugins.counterfactual import FairKClassifier
        >>> random = np.random.default_rng(0)
        >>> group, ability = random.integers(2, size=500), random.normal(size=500)
        >>> grade, exam, outcome = random.normal(ability + group, 0.5, size=(3, 500))
        >>> X = pd.DataFrame({"group": group, "grade": grade, "exam": exam})
        >>> model = FairKClassifier(["group"]).fit(X, outcome > 0.5)
        >>> round(float(np.corrcoef(model.posterior(X)["mean"], ability)[0, 1]), 1)
        0.9
    """

    def _outcome(self, y: pd.Series, causes: list[int]) -> Equation:
        return Equation(OUTCOME, y, "bernoulli", causes)
