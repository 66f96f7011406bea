"""XGBoost's files, boosters and scikit-learn estimators."""

import json
from typing import Any

import numpy as np
import pandas as pd
import xgboost
from scipy.special import expit
from sklearn.utils.metaestimators import available_if

from fairaudit import InputError, ModelRequest
from fairaudit.preprocessing import RARE, as_learned
from fairaudit.stats import Array
from fairaudit_plugins.model_loaders.adapters import (
    Adapter,
    Categories,
    ModelFile,
    category_codes,
    retyped,
    with_last_step,
    written_by,
)

_CLASSES = ("binary:logistic", "binary:hinge", "multi:softmax", "multi:softprob")
_UNCLEAR = {
    "reg:logistic": "XGBClassifier would give 1 above 0.5, and XGBRegressor the score. Give --threshold 0.5, or "
    "--task regression.",
    "binary:logitraw": "they are log odds, which are even at 0, while XGBClassifier cuts them at 0.5. Give the "
    "cut-off that is used with --threshold.",
}


def load(request: ModelRequest) -> Any:
    if request.path:
        _refuse_unclear_rounds(content := request.path.read_bytes(), request.path.name)
        return XGBoostFile(content)
    if isinstance(request.spec, xgboost.Booster):
        return XGBoostFile(bytes(request.spec.save_raw()))
    return with_last_step(request.spec, XGBoostEstimator.of)


class XGBoostEstimator(Adapter):
    @classmethod
    def of(cls, estimator: Any) -> "XGBoostEstimator":
        booster = estimator.get_booster()
        if int(_learner(booster)["learner_model_param"]["num_target"]) > 1:
            raise InputError(
                "this XGBoost model predicts several labels for each row. Wrap it in a function that gives one."
            )
        return cls(estimator, _categories(booster))

    @property
    def _has_probabilities(self) -> bool:
        return super()._has_probabilities and not self._has_margins

    @property
    def _has_margins(self) -> bool:
        """With any other objective, a classifier's predict_proba gives the trees' sum as it is."""
        objective = self.estimator.objective
        is_other = isinstance(objective, str) and objective not in (*_CLASSES, "reg:logistic")
        return is_other and hasattr(self.estimator, "predict_proba")

    @available_if(lambda self: self._has_margins)  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Array:
        return np.asarray(self.estimator.predict_proba(self._inputs(X))[:, 1])

    def predict(self, X: Any) -> Array:
        values = super().predict(X)
        # For two classes under this objective, XGBClassifier gives an indicator for each.
        return values.argmax(axis=1) if values.ndim == 2 and self.estimator.objective == "multi:softprob" else values

    def as_file(self) -> tuple[str, bytes]:
        return written_by(self.estimator.save_model, ".json")

    def _typed(self, X: pd.DataFrame) -> pd.DataFrame:
        return retyped(X, self.categories, self._categorical)

    def _categorical(self, column: pd.Series, known: list[Any]) -> Any:
        if not known:
            return column.astype("category")
        column, known = as_learned(column, known), [value for value in known if not pd.isna(value)]
        codes = category_codes(column, known)
        if RARE not in known and len(unseen := column[(codes < 0) & column.notna().to_numpy()]):
            raise InputError(
                f"column '{column.name}' has '{unseen.iloc[0]}', and XGBoost refuses a category that it was not "
                "trained on. Empty those cells, or leave the rows out with --exclude."
            )
        return pd.Categorical.from_codes(codes, pd.Index(known, dtype=self._index_type(str(column.name))))

    def _index_type(self, name: str) -> Any:
        """XGBoost refuses whole numbers of another width than in training."""
        if not self.__sklearn_is_fitted__():
            return None
        listed = self.estimator.get_booster().get_categories(export_to_arrow=True)
        kind = dict(listed.to_arrow())[name].type
        return kind.to_pandas_dtype() if "int" in str(kind) else None


class XGBoostFile(ModelFile):
    kind = "XGBoost"

    def _open(self) -> XGBoostEstimator:
        booster = xgboost.Booster(model_file=bytearray(self.content))
        objective, wrapper = _learner(booster)["objective"]["name"], booster.attr("scikit_learn")
        if "c" in (booster.feature_types or ()) and booster.get_categories(export_to_arrow=True).empty():
            raise InputError(
                "this XGBoost model has categorical features but does not record their categories, so its codes "
                "cannot be matched to the data. Train it with XGBoost 3.1 or later, or audit its recorded scores."
            )
        if not wrapper:
            # After early stopping, the scikit-learn classes use the best round and a bare booster uses all.
            booster.set_attr(best_iteration=None)
            self.unclear_decision = _UNCLEAR.get(objective)
        classifies = self._classifies(objective, json.loads(wrapper or "{}").get("_estimator_type"))
        self.is_regressor = not classifies and objective.startswith(("reg:", "count:")) and objective != "reg:logistic"
        booster.set_attr(scikit_learn=None)
        estimator = xgboost.XGBClassifier() if classifies else xgboost.XGBRegressor()
        estimator.load_model(booster.save_raw())
        return XGBoostEstimator.of(estimator)

    def _classifies(self, objective: str, saved_as: str | None) -> bool:
        return saved_as == "classifier" if saved_as else objective in _CLASSES


class XGBoostFileByObjective(XGBoostFile):
    """As version 0.1 read a file, and so as the mitigated models that it saved expect their scores."""

    def _open(self) -> XGBoostEstimator:
        booster = xgboost.Booster(model_file=bytearray(self.content))
        if _learner(booster)["objective"]["name"] == "binary:logitraw":
            model = json.loads(booster.save_raw("json"))
            model["learner"]["objective"]["name"] = "binary:logistic"
            # The logistic objective keeps its starting score as a probability.
            settings = model["learner"]["learner_model_param"]
            settings["base_score"] = str(expit(np.atleast_1d(json.loads(settings["base_score"]))).tolist())
            self.content = json.dumps(model).encode()
        return super()._open()

    def _classifies(self, objective: str, saved_as: str | None) -> bool:
        return objective in _CLASSES


def _learner(booster: Any) -> Any:
    return json.loads(booster.save_config())["learner"]


def _categories(booster: Any) -> Categories:
    listed = booster.get_categories(export_to_arrow=True)
    if listed.empty():
        return [None] * int(booster.num_features())
    return [None if values is None else _readable(values) for _, values in listed.to_arrow()]


def _readable(values: Any) -> list[Any]:
    """They always include a blank. XGBoost cuts text that is not ASCII at the wrong places, so that is not listed."""
    try:
        known = values.to_pylist()
    except UnicodeDecodeError:
        return []
    if not all(str(value).isascii() for value in known):
        return []
    return list(known) if "" in known else [*known, np.nan]


def _refuse_unclear_rounds(content: bytes, name: str) -> None:
    booster = xgboost.Booster(model_file=bytearray(content))
    best, rounds = booster.attr("best_iteration"), booster.num_boosted_rounds()
    if best and int(best) + 1 < rounds and not booster.attr("scikit_learn"):
        raise InputError(
            f"{name} was saved from a booster after early stopping. XGBoost's Booster would use all its {rounds} "
            f"rounds, and XGBClassifier or XGBRegressor the first {int(best) + 1}. For all, call "
            "booster.set_attr(best_iteration=None) and save it again. For the first, load it into one of those classes "
            "with load_model, and save that."
        )
