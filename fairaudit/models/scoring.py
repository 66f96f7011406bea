"""Putting a model's predictions into the records."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np

from fairaudit import spelling
from fairaudit.errors import InputError
from fairaudit.models.model import Model, looks_like_scores
from fairaudit.records.classes import MODEL, Classes
from fairaudit.records.decision_rule import DecisionRule
from fairaudit.records.records import Records
from fairaudit.stats.estimate import Array
from fairaudit.tables.table import PEEK_ROWS


def with_classes(model: Model, records: Records) -> Model:
    """The user's model, knowing which of its classes are positive."""
    first = records.table.collect(records.table.frame.head(PEEK_ROWS))
    if not len(first):
        raise InputError(f"{records.table.name} has no rows below its header, so there is nothing to compare.")
    return replace(model, classes=_classes(records, model, first.filter(~_blank(records, first))))


def score(records: Records, model: Model) -> Records:
    """Ask the model about every row, a batch at a time."""
    # A model with a budget decides among all the people at once.
    table, whole = records.table, _decides_by_cohort(model.estimator)
    if whole and records.roles.count and not records.rule.is_given:
        raise InputError(
            f"{model.name} keeps to a budget of its own, and would take each row for one person. With --count, give "
            "that budget with --budget."
        )

    def scored() -> Iterator[nw.DataFrame[Any]]:
        for batch in [table.collect(table.frame)] if whole else table.batches(table.frame):
            filled = ~_blank(records, batch).to_numpy()
            if not filled.any():
                continue
            inputs = records.model_inputs(batch)
            for name, values in outputs(model, inputs if filled.all() else inputs[filled], records.rule).items():
                column = np.full(len(batch), np.nan)
                column[filled] = values
                batch = batch.with_columns(nw.new_series(name, column, backend=batch.implementation).fill_nan(None))
            yield batch

    return records.with_table(table.from_batches(scored()))


def outputs(model: Model, inputs: Any, rule: DecisionRule) -> dict[str, Array]:
    """With a threshold or a budget, the model's score decides and its own decisions are not used."""
    if not rule.is_given:
        return model.predict(inputs)
    if (scores := model.scores(inputs)) is None:
        raise InputError(f"{model.name} gives decisions but no scores. Leave out --threshold and --budget.")
    return {"score": scores}


def _decides_by_cohort(estimator: Any) -> bool:
    """A pipeline or a parameter search does if the estimator inside it does."""
    if hasattr(estimator, "named_steps"):
        return _decides_by_cohort(estimator.steps[-1][1])
    if hasattr(estimator, "best_estimator_"):
        return _decides_by_cohort(estimator.best_estimator_)
    return bool(getattr(estimator, "decides_by_cohort", False))


def _classes(records: Records, model: Model, first: nw.DataFrame[Any]) -> Classes | None:
    roles, table, positives = records.roles, records.table, records.positives
    values = list(getattr(model.estimator, "classes_", []))
    if not values and "regression" in (model.task, roles.task):
        return None
    if roles.task == "regression":
        raise InputError(f"{model.name} predicts classes, so it cannot be audited as a regression. Leave out --task.")
    label = None
    if roles.label:
        found = table.collect(table.frame.select("label").unique())["label"]
        label = positives.classify(roles.label, found.drop_nulls().to_list())
    if not values:
        values = model.output(records.model_inputs(first)).tolist()
        keys = {spelling.key(value) for value in values} - {""}
        are_whole = all(key.removeprefix("-").isdecimal() for key in keys)
        are_labels = keys <= label.names.keys() if label else positives.values and are_whole
        if looks_like_scores(values) and not are_labels:
            return None
    if records.rule.low_is_positive:
        raise InputError("a classifier's score is that of its positive class. Leave out --score-direction.")
    saved_positive = {spelling.key(value) for value in getattr(model.estimator, "positive_labels", ())}
    as_saved = saved_positive == label.positive and MODEL not in positives.values if label else not positives.values
    if saved_positive and as_saved:
        return Classes.negative_then_positive(values)
    if not hasattr(model.estimator, "classes_"):
        # The first rows need not show every class of a model that declares none.
        keys = {spelling.key(value) for value in values}
        if label and keys <= label.names.keys():
            values = list(label.names.values())
        else:
            values += [other for pair in spelling.ANSWERS if keys & set(pair) for other in pair]
    return positives.classify(MODEL, values, label)


def _blank(records: Records, batch: nw.DataFrame[Any]) -> nw.Series[Any]:
    """The rows with nothing in them, which a model would otherwise score as people."""
    unused = ("group", "band", "plugin", "id", "maybe id")
    first, *others = (column.key for column in records.columns if column.role not in unused)
    blank = batch.get_column(first).is_null()
    for key in others:
        if not blank.any():
            break
        blank &= batch.get_column(key).is_null()
    return blank
