"""Training a reference model, and how many threads any training may use."""

import hashlib
import pickle
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from fairaudit.errors import InputError
from fairaudit.models.model import Model
from fairaudit.models.reference import reference_model
from fairaudit.records.classes import Classes
from fairaudit.records.records import Records
from fairaudit.records.roles import Roles
from fairaudit.stats.estimate import Array

MANY_ROWS = 200_000


def refuse_untrainable(name: str, records: Records) -> None:
    if not records.roles.label:
        raise InputError(f"training the {name} model needs the true outcomes. Give them with --label.")
    if not records.inputs.features:
        raise InputError(f"no column is left for the {name} model to learn from. Name some with --features.")
    if records.rule.low_is_positive:
        raise InputError("a reference model's high scores are its positive ones. Leave out --score-direction.")


def train_reference(name: str, X: pd.DataFrame, y: Array, roles: Roles, seed: int) -> Model:
    estimator = reference_model(name, roles.task, seed)
    if np.ptp(y) == 0:
        raise InputError(f"every training row has the same '{roles.label}', so there is nothing to learn.")
    with threads_for(len(y)):
        estimator.fit(X, y)
    return Model(
        estimator=estimator,
        name=name,
        kind="reference",
        sha256=hashlib.sha256(pickle.dumps(estimator)).hexdigest(),
        features=list(X.columns),
        classes=Classes.negative_then_positive([0, 1]) if roles.task == "classification" else None,
        trained_on=len(y),
    )


def threads_for(rows: float) -> Any:
    """One thread for small data, where more gain little and, on a busy machine, can be forty times slower."""
    return threadpool_limits(1 if rows < MANY_ROWS else None)
