"""Putting a model's predictions into the records."""

import hashlib
import pickle
from collections.abc import Iterator
from typing import Any

import narwhals as nw
import numpy as np

from fairaudit import spelling
from fairaudit.errors import InputError
from fairaudit.evidence.rows import inputs_of
from fairaudit.evidence.tally import count
from fairaudit.models.model import Model, looks_like_scores
from fairaudit.models.reference import reference_model
from fairaudit.models.threads import threads_for
from fairaudit.records.positives import MODEL, Classes
from fairaudit.records.split import split
from fairaudit.records.system import System
from fairaudit.stats.estimate import Array
from fairaudit.tables.opening import from_batches
from fairaudit.tables.table import PEEK_ROWS

#: The classes of every model that fairaudit trains.
BINARY = Classes(MODEL, {"0": "0", "1": "1"}, frozenset(["1"]))


def apply_model(system: System, model: Model) -> None:
    """Score every row with the user's model, a batch at a time."""
    records = system.records
    first = records.collect(records.frame.head(PEEK_ROWS))
    if not len(first):
        raise InputError(f"{records.name} has no rows below its header, so there is nothing to compare.")
    model.classes = _classes(system, model, first.filter(~_blank(first)))

    # A model with a budget decides among all the people at once.
    whole = _decides_by_cohort(model.estimator)
    if whole and system.roles.count and system.config.budget is None and system.config.threshold is None:
        raise InputError(
            f"{model.name} keeps to a budget of its own, and would take each row for one person. With --count, give "
            "that budget with --budget."
        )

    def scored() -> Iterator[nw.DataFrame[Any]]:
        for batch in [records.collect(records.frame)] if whole else records.batches(records.frame):
            filled = ~_blank(batch).to_numpy()
            if not filled.any():
                continue
            inputs = inputs_of(batch)
            for name, values in decide(system, model, inputs if filled.all() else inputs[filled]).items():
                column = np.full(len(batch), np.nan)
                column[filled] = values
                batch = batch.with_columns(nw.new_series(name, column, backend=batch.implementation).fill_nan(None))
            yield batch

    system.model, system.records = model, from_batches(scored(), like=records)


def train_reference(system: System, name: str) -> None:
    """Fit a reference model on the training people. It is audited on the held-out ones."""
    roles, config = system.roles, system.config
    if not roles.label:
        raise InputError(f"training the {name} model needs the true outcomes. Give them with --label.")
    if not system.features:
        raise InputError(f"no column is left for the {name} model to learn from. Name some with --features.")
    if config.score_direction == "low":
        raise InputError("a reference model's high scores are its positive ones. Leave out --score-direction.")
    estimator = reference_model(name, roles.task, config.seed)
    whole = count(system, system.records, None)
    parts = split(system, whole, whole.counted)
    if np.ptp(parts.training.y) == 0:
        raise InputError(f"every training row has the same '{roles.label}', so there is nothing to learn.")
    with threads_for(len(parts.training)):
        estimator.fit(parts.training.inputs[system.features], parts.training.y)
    model = Model(
        estimator,
        name,
        kind="reference",
        sha256=hashlib.sha256(pickle.dumps(estimator)).hexdigest(),
        features=system.features,
        classes=BINARY if roles.task == "classification" else None,
        trained_on=len(parts.training),
    )
    system.records = parts.held_out.table(system.records, decide(system, model, parts.held_out.inputs))
    system.model, system.split, system.whole = model, parts, whole


def decide(system: System, model: Model, inputs: Any) -> dict[str, Array]:
    """With a threshold or a budget, the model's score decides and its own decisions are not used."""
    if system.config.threshold is None and system.config.budget is None:
        return model.predict(inputs)
    if (scores := model.scores(inputs)) is None:
        raise InputError(f"{model.name} gives decisions but no scores. Leave out --threshold and --budget.")
    if (threshold := system.config.threshold) is not None and abs(threshold) < 1e38:
        # In single precision, 0.7 is a little under 0.7.
        scores = np.where(scores == float(np.float32(threshold)), threshold, scores)
    return {"score": scores}


def _decides_by_cohort(estimator: Any) -> bool:
    """A pipeline or a parameter search does if the estimator inside it does."""
    if hasattr(estimator, "named_steps"):
        return _decides_by_cohort(estimator.steps[-1][1])
    if hasattr(estimator, "best_estimator_"):
        return _decides_by_cohort(estimator.best_estimator_)
    return bool(getattr(estimator, "decides_by_cohort", False))


def _classes(system: System, model: Model, first: nw.DataFrame[Any]) -> Classes | None:
    roles, records = system.roles, system.records
    values = list(getattr(model.estimator, "classes_", []))
    if not values and "regression" in (model.task, roles.task):
        return None
    if roles.task == "regression":
        raise InputError(f"{model.name} predicts classes, so it cannot be audited as a regression. Leave out --task.")
    label = None
    if roles.label:
        found = records.collect(records.frame.select("label").unique())["label"]
        label = system.positives.classify(roles.label, found.drop_nulls().to_list())
    if not values:
        values = model.output(inputs_of(first)).tolist()
        keys = {spelling.key(value) for value in values} - {""}
        are_whole = all(key.removeprefix("-").isdecimal() for key in keys)
        are_labels = keys <= label.names.keys() if label else system.config.positive and are_whole
        if looks_like_scores(values) and not are_labels:
            return None
    if system.config.score_direction == "low":
        raise InputError("a classifier's score is that of its positive class. Leave out --score-direction.")
    saved_positive = {spelling.key(value) for value in getattr(model.estimator, "positive_labels", ())}
    if saved_positive and (saved_positive == label.positive if label else not system.config.positive):
        names = {spelling.key(value): spelling.tidy(value) for value in values}
        return Classes(MODEL, names, frozenset([spelling.key(values[1])]))
    if not hasattr(model.estimator, "classes_"):
        # The first rows need not show every class of a model that declares none.
        keys = {spelling.key(value) for value in values}
        if label and keys <= label.names.keys():
            values = list(label.names.values())
        else:
            values += [other for pair in spelling.ANSWERS if keys & set(pair) for other in pair]
    return system.positives.classify(MODEL, values, label)


def _blank(batch: nw.DataFrame[Any]) -> nw.Series[Any]:
    """The rows with nothing in them, which a model would otherwise score as people."""
    empty = [nw.col(name).is_null() for name in batch.columns if not name.startswith("group ")]
    return batch.select(blank=nw.all_horizontal(*empty, ignore_nulls=False)).get_column("blank")
