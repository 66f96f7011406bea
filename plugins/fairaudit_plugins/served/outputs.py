"""From a model's predictions, as they stand in JSON, to the one value for each row that is audited."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from fairaudit import InputError
from fairaudit.errors import did_you_mean, listing
from fairaudit.stats import Array


def by_row(predictions: Any, rows: int) -> list[Any]:
    """Predictions come as a list with an entry for each row, or as such lists by name."""
    if isinstance(predictions, dict) and predictions:
        columns = [by_row(column, rows) for column in predictions.values()]
        return [dict(zip(predictions, cells, strict=True)) for cells in zip(*columns, strict=True)]
    if not isinstance(predictions, list):
        raise InputError("the model's predictions are not a list. It must give one for each row.")
    if len(predictions) != rows:
        raise InputError(
            f"the model gave {len(predictions):,} predictions for {rows:,} rows, so they cannot be matched to people. "
            "It must give one for each row, in order, and null where it has none."
        )
    return predictions


def chosen(predictions: Sequence[Any], output: str | None) -> Array:
    """The value named `output` in each row's prediction, or else its only one. A null is no prediction."""
    records = [None if prediction is None else _flattened(prediction) for prediction in predictions]
    names = list(dict.fromkeys(name for record in records for name in record or ()))
    if output is None and len(names) > 1:
        choices = listing([name or "(no name)" for name in names], most=20)
        raise InputError(
            f"the model gives several values for each row: {choices}. Name the one to audit, with "
            "--set served.output=NAME. A list's values are numbered from 0."
        )
    if output is not None and names and output not in names:
        hint = "It gives one value for each row, so leave that out." if names == [""] else did_you_mean(output, names)
        raise InputError(f"the model has no output '{output}', which served.output names. {hint}")
    name = next(iter(names), "") if output is None else output
    if lacking := sum(record is not None and name not in record for record in records):
        raise InputError(
            f"the model gave no {name!r} for {lacking:,} of {len(records):,} rows. It must answer every row in one "
            "form, with null where it has no value."
        )
    return np.asarray(pd.Series([None if record is None else record[name] for record in records]))


def _flattened(value: Any, path: tuple[str, ...] = ()) -> dict[str, Any]:
    """{"label": "yes", "scores": [0.2, 0.8]} has label, scores.0 and scores.1. A bare value's name is empty."""
    if not isinstance(value, dict | list):
        return {".".join(path): value}
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    return {name: cell for key, part in parts for name, cell in _flattened(part, (*path, str(key))).items()}
