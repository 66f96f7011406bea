"""A threshold is reached by its own single-precision twin, and by no other score that is short of it."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import BaseEstimator

import fairaudit
from support import UNCHECKED, measured, mitigator, plugin

ROLES = {"sensitive": "group", "positive_is": "favorable", "disable": UNCHECKED}
TENTHS = np.tile(np.arange(1, 10), 20)
PEOPLE = pd.DataFrame({"group": ["a", "b"] * 90, "score": np.float32(TENTHS / 10), "label": (TENTHS > 4).astype(int)})
#: Each threshold, and the least number of tenths that reaches it. In single precision 0.7 falls and 0.3 rises.
THRESHOLDS = pytest.mark.parametrize(("threshold", "least"), [(0.7, 7), (0.3, 3), (0.5, 5), (0.50000001, 6)])


class SinglePrecision(BaseEstimator):
    classes_ = np.array([0, 1])
    feature_names_in_ = np.array(["score"])

    def predict_proba(self, X):
        scores = X["score"].to_numpy("float32")
        return np.column_stack([1 - scores, scores])

    def predict(self, X):
        return np.zeros(len(X), dtype=int)


def selected(result):
    return measured(result, "selection_rate", attribute=None).count


def as_parquet(people):
    people.to_parquet("people.parquet")
    return "people.parquet"


@THRESHOLDS
@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, as_parquet])
def test_in_a_column(convert, threshold, least):
    assert selected(fairaudit.audit(convert(PEOPLE), score="score", threshold=threshold, **ROLES)) == 20 * (10 - least)


@pytest.mark.parametrize(("threshold", "most"), [(0.3, 3), (0.7, 7), (0.49999999, 4)])
def test_when_low_scores_are_positive(threshold, most):
    result = fairaudit.audit(PEOPLE, score="score", threshold=threshold, score_direction="low", **ROLES)
    assert selected(result) == 20 * most


@THRESHOLDS
@pytest.mark.parametrize("model", [SinglePrecision(), lambda rows: rows["score"].to_numpy("float32")])
def test_from_a_model(model, threshold, least):
    assert selected(fairaudit.audit(PEOPLE, model=model, threshold=threshold, **ROLES)) == 20 * (10 - least)


@THRESHOLDS
def test_in_a_saved_model(threshold, least):
    same = mitigator(lambda training, strength: SinglePrecision())
    plugins = [plugin(fairaudit_mitigators=lambda: [same])]
    options = {"model": SinglePrecision(), "label": "label", "mitigate": "mine"}
    result = fairaudit.audit(PEOPLE, threshold=threshold, plugins=plugins, **options, **ROLES)
    result.save("out", "json")
    saved = fairaudit.load_model("out/models/mine.skops", trust=[f"{__name__}.SinglePrecision"])
    assert saved.predict(PEOPLE).tolist() == (least <= TENTHS).astype(int).tolist()
