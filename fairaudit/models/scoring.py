"""Putting a model's predictions into the records."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import narwhals as nw
import numpy as np

from fairaudit import spelling
from fairaudit.errors import InputError
from fairaudit.models.calls import REMEMBERED_ROWS
from fairaudit.models.cohorts import look_for_cohorts
from fairaudit.models.model import Model, looks_like_scores
from fairaudit.records.classes import MODEL, Classes
from fairaudit.records.decision_rule import DecisionRule
from fairaudit.records.records import Records
from fairaudit.stats.estimate import Array
from fairaudit.tables.table import PEEK_ROWS


def with_classes(model: Model, records: Records) -> Model:
    """The user's model, knowing which of its classes are positive, and with a memory of its answers if it needs one."""
    model.calls.by_cohort = _decides_by_cohort(model.estimator)
    table, is_remembered = records.table, _is_costly(model) and not model.calls.by_cohort
    # These are the very rows that are scored first, so that they are asked about once.
    batches = list(islice(table.batches(table.frame if is_remembered else table.frame.head(PEEK_ROWS)), 2))
    if not batches:
        raise InputError(f"{table.name} has no rows below its header, so there is nothing to compare.")
    first = batches[0].filter(~_blank(records, batches[0]))
    if is_remembered:
        model.calls.capacity = math.inf if model.is_served else REMEMBERED_ROWS
        is_whole = len(batches) == 1 and not records.roles.count
        look_for_cohorts(model, records.model_inputs(first), is_whole)
    return replace(model, classes=_classes(records, model, first))


def score(records: Records, model: Model) -> Records:
    """Ask the model about every row, a batch at a time."""
    table, whole = records.table, model.calls.by_cohort
    if whole and records.roles.count and not (records.rule.is_given and _decides_by_cohort(model.estimator)):
        raise InputError(
            f"{model.name} keeps to a budget of its own or draws lots, and would take each row for one person. Give "
            "a row for each person in place of --count, or audit its scores with --budget."
        )

    def scored() -> Iterator[nw.DataFrame[Any]]:
        for index, batch in enumerate([table.collect(table.frame)] if whole else table.batches(table.frame)):
            filled = ~_blank(records, batch).to_numpy()
            if not filled.any():
                continue
            inputs = records.model_inputs(batch)
            inputs = inputs if filled.all() else inputs[filled]
            if index and look_for_cohorts(model, inputs, is_everyone=False):
                return
            for name, values in outputs(model, inputs, records.rule).items():
                column = np.full(len(batch), np.nan)
                column[filled] = values
                batch = batch.with_columns(nw.new_series(name, column, backend=batch.implementation).fill_nan(None))
            yield batch

    result = table.from_batches(scored())
    return records.with_table(result) if model.calls.by_cohort == whole else score(records, model)


def outputs(model: Model, inputs: Any, rule: DecisionRule) -> dict[str, Array]:
    """With a threshold or a budget, the model's score decides and its own decisions are not used."""
    if not rule.is_given:
        return model.predict(inputs)
    if (scores := model.scores(inputs)) is None:
        raise InputError(f"{model.name} gives decisions but no scores. Leave out --threshold and --budget.")
    return {"score": scores}


def _is_costly(model: Model) -> bool:
    """A served model, or the user's own code. A library's model is quicker to ask again than to look up."""
    return model.is_served or not any(hasattr(model.estimator, name) for name in ("get_params", "kind"))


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
        found = first["label"].unique().drop_nulls().to_list()
        # After yes and no, the tally refuses any other value that no option names, so there is no need to look for one.
        if (
            positives.values
            or positives.negatives
            or set(map(spelling.truth, found)) != {True, False}
            or len(found) > 2
        ):
            found = table.collect(table.frame.select("label").unique())["label"].drop_nulls().to_list()
        label = positives.classify(roles.label, found)
    if not values:
        values = model.output(records.model_inputs(first))[:PEEK_ROWS].tolist()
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
