"""A mitigated model as it is saved: able to decide on rows as they stand in the user's file."""

from functools import partial
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.metaestimators import available_if

from fairaudit import spelling
from fairaudit.errors import InputError, did_you_mean
from fairaudit.preprocessing import is_numeric, positive_scores, row_draws
from fairaudit.preprocessing.inputs import each_distinct
from fairaudit.preprocessing.rare import RARE, pooled
from fairaudit.records.decision_rule import DecisionRule, share_budget
from fairaudit.records.sensitive import band_names
from fairaudit.stats import Array
from fairaudit.tables.notation import NumberStyle
from fairaudit.tables.numbers import NO_NUMBER, cell_text


class SavedModel(BaseEstimator):
    """`predict` gives the label's own values: `classes` is the negative one, then the positive one.

    Every parameter but `estimator` is a builtin, and saved models depend on their names and meanings.
    """

    kind = "mitigated by fairaudit"
    #: A model that was saved without these parameters gets them from the class.
    numbers: dict[str, dict[str, Any]] | None = None
    common: dict[str, list[str]] | None = None
    tie_share: float | None = None

    def __init__(
        self,
        estimator: Any,
        columns: list[str],
        groups: dict[str, dict[str, Any]],
        classes: list[Any] | None = None,
        positive_labels: tuple[str, ...] = (),
        strip: bool = False,
        codes: dict[str, list[str]] | None = None,
        threshold: float | None = None,
        budget: float | None = None,
        format_version: int = 1,
        numbers: dict[str, dict[str, Any]] | None = None,
        common: dict[str, list[str]] | None = None,
        tie_share: float | None = None,
    ) -> None:
        self.estimator = estimator
        self.columns = columns
        #: For each column of group names that is made: its source column, cuts, names by spelling, unknowns,
        #: recodes, and the style of the numbers that are cut.
        self.groups = groups
        self.classes = classes
        self.positive_labels = positive_labels
        self.strip = strip
        #: For each text feature, its values that look like numbers.
        self.codes = codes
        self.threshold = threshold
        self.budget = budget
        self.format_version = format_version
        #: For each column that was text and was read as numbers, the fields of its `NumberStyle`.
        self.numbers = numbers
        #: For each column that had rare values, the spelling keys of the others. A rare group counts as unknown.
        self.common = common
        #: Of the people whose score is the threshold itself, the share who are positive, by a draw from their row.
        self.tie_share = tie_share

    @property
    def feature_names_in_(self) -> Array:
        needed = getattr(self.estimator, "required_columns_", [*self.columns, *self.groups])
        sources = [self.groups[name]["column"] if name in self.groups else name for name in needed]
        return np.array(list(dict.fromkeys(sources)), dtype=object)

    @property
    def classes_(self) -> Array:
        if self.classes is None:
            raise AttributeError("a regression has no classes")
        return np.array(self.classes)

    @property
    def is_regressor(self) -> bool:
        return self.classes is None

    @property
    def decides_by_cohort(self) -> bool:
        return self.budget is not None

    def prepare(self, rows: Any) -> pd.DataFrame:
        """Raw rows as the estimator takes them."""
        frame = rows if isinstance(rows, pd.DataFrame) else nw.from_native(rows, eager_only=True).to_pandas()
        names = {str(name): name for name in frame.columns}
        raw = {}
        for name in self.feature_names_in_:
            if (found := spelling.find(name, names)) is None:
                raise InputError(f"the model needs the column '{name}'. {did_you_mean(name, names)}")
            raw[name] = frame[names[found]]
        made = {name: self._as_trained(name, raw[name]) for name in self.columns if name in raw}
        for name, rule in self.groups.items():
            if rule["column"] in raw:
                made[name] = pd.Series(each_distinct(raw[rule["column"]], partial(_group, **rule)), frame.index, "str")
        for name in made.keys() & (common := self.common or {}):
            made[name] = pooled(made[name], common[name], None if name in self.groups else RARE)
        return pd.DataFrame(made, index=frame.index)

    def _as_trained(self, name: str, column: pd.Series) -> pd.Series:
        if fields := (self.numbers or {}).get(name):
            return _numbers(column, name, NumberStyle(**fields))
        if is_numeric(column) and (codes := (self.codes or {}).get(name)):
            return pd.Series(each_distinct(column, lambda value: _spelt_as(value, codes, name)), column.index, "str")
        if not self.strip or is_numeric(column) or not pd.api.types.is_string_dtype(column.dropna()):
            return column
        text = column.str.strip()
        return text.where(text != "")

    def decisions(self, X: pd.DataFrame, scores: Array | None = None) -> Array:
        """0 and 1, or a quantity, for rows that `prepare` made. Their `scores` spare it working those out again."""
        rule = DecisionRule(threshold=self.threshold, budget=None if self.budget is None else share_budget(self.budget))
        if self.classes is None or not rule.is_given:
            return np.asarray(self.estimator.predict(X))
        scores = positive_scores(self.estimator, X) if scores is None else scores
        positive = rule.decide(scores)
        if self.tie_share is not None:
            positive &= (scores > self.threshold) | (row_draws(X, None) < self.tie_share)
        return positive.astype(int)

    def predict(self, rows: Any) -> Array:
        decisions = self.decisions(self.prepare(rows))
        return decisions if self.classes is None else np.asarray(self.classes_[decisions.astype(int)])

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, rows: Any) -> Array:
        return np.asarray(self.estimator.predict_proba(self.prepare(rows)))

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, rows: Any) -> Array:
        return np.asarray(self.estimator.decision_function(self.prepare(rows)))


def serialise(model: Any) -> bytes:
    import skops.io

    return bytes(skops.io.dumps(model, compression=8, compresslevel=1))


def _spelt_as(value: object, known: list[str], column: str) -> str | None:
    """A reader turns the code 007 into the number 7 wherever a column happens to hold only digits."""
    number = spelling.number(value)
    alike = [name for name in known if number is not None and spelling.number(name) == number]
    if len(alike) > 1:
        raise InputError(f"in column '{column}', {value} could be {' or '.join(alike)}. Read the column as text.")
    return alike[0] if alike else spelling.tidy(value) or None


def _numbers(column: pd.Series, name: str, style: NumberStyle) -> pd.Series:
    if is_numeric(column) and style.group != ".":
        return column
    return pd.Series(each_distinct(column, lambda value: _number(value, name, style), float), column.index)


def _number(value: object, column: str, style: NumberStyle) -> float:
    if (text := cell_text(value)) is None or text in NO_NUMBER:
        return np.nan
    number = style.value(text) if isinstance(value, str) else spelling.number(text)
    if number is None:
        raise InputError(
            f"column '{column}' should hold numbers in the style of training, but has '{value}'. Correct or empty it."
        )
    if style.group == "." and not style.has_decimals and isinstance(value, float) and not value.is_integer():
        raise InputError(
            f"column '{column}' had whole numbers with points between the thousands, so {value} was probably misread. "
            "Read the column as text, or with thousands='.' and decimal=','."
        )
    return number


def _group(
    value: object,
    column: str,
    cuts: list[float],
    names: dict[str, str],
    unknown: list[str],
    style: dict[str, Any] | None = None,
    recode: dict[str, str] | None = None,
) -> str | None:
    value = (recode or {}).get(spelling.key(value), value)
    key = spelling.key(value)
    if not key or key in unknown or (cuts and key in spelling.NO_VALUE):
        return None
    if not cuts:
        return names.get(key) or _spelt_as(value, list(names.values()), column)
    if np.isnan(number := _number(value, column, NumberStyle(**style or {}))):
        return None
    return band_names(cuts)[sum(number >= cut for cut in cuts)]
