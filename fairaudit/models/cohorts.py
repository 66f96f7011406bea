"""Finding out that a function ranks the rows that it is given, or draws lots. It must then get them all, at once."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fairaudit.errors import InputError
from fairaudit.models.calls import Calls, exact_hashes
from fairaudit.models.model import Model
from fairaudit.stats.estimate import Array

#: This many of the rows with the lowest answers are asked about again on their own, and as many with the highest.
TRIED_AGAIN = 8


def look_for_cohorts(model: Model, inputs: pd.DataFrame, is_everyone: bool) -> bool:
    """Whether its answers have just been found to depend on the other rows. Its calls then say so, and forget them."""
    if not shows_cohorts(model, inputs, is_everyone):
        return False
    model.calls.close()
    model.calls.by_cohort = True
    return True


def shows_cohorts(model: Model, inputs: pd.DataFrame, is_everyone: bool = False) -> bool:
    """Whether the user's own code answers otherwise when it is asked about a few of these rows on their own."""
    is_own_code = bool(model.calls.capacity) and not model.is_served
    return is_own_code and not _answers_each_row_alone(model, inputs, is_everyone)


def _answers_each_row_alone(model: Model, inputs: pd.DataFrame, is_everyone: bool) -> bool:
    """Nothing is tried where `inputs` has everyone and no two rows are equal, since it then gets them all anyway."""
    hashes = exact_hashes(inputs[model.features])
    distinct = np.arange(len(inputs)) if hashes is None else np.unique(hashes, return_index=True)[1]
    if not len(inputs) or (is_everyone and len(distinct) == len(inputs)):
        return True
    method = "predict_proba" if hasattr(model.estimator, "predict_proba") else "predict"
    try:
        answers = model.output(inputs, method)
        last = pd.Series(answers.reshape(len(inputs), -1)[distinct, -1], distinct).dropna()
        ranks = pd.Series(pd.factorize(last, sort=True)[0], last.index).sort_values(kind="stable")
        middle = ranks.max() / 2
        for part in (ranks[ranks <= middle][:TRIED_AGAIN], ranks[ranks > middle][-TRIED_AGAIN:]):
            if len(part):
                few = np.resize(part.index, TRIED_AGAIN)
                model.calls.spend(len(few))
                again = replace(model, calls=Calls()).output(inputs.iloc[few].reset_index(drop=True), method)
                if not _are_alike(again, answers[few]):
                    return False
    except InputError:
        return False
    return True


def _are_alike(first: Array, second: Array) -> bool:
    """A sum in single precision may differ a little with the size of the batch."""
    if first.dtype.kind == second.dtype.kind == "f":
        return bool(np.allclose(first, second, rtol=1e-4, atol=1e-7, equal_nan=True))
    return bool(np.array_equal(first, second))
