"""Putting an audit's gaps to its model, within a bound on the work."""

import warnings
from functools import cache, partial

import numpy as np
import pandas as pd

from fairaudit import Evidence, InputError, NotApplicable
from fairaudit.stats import Array
from fairaudit_plugins.drivers import shapley
from fairaudit_plugins.drivers.gaps import Gap, Mean, has_scores

#: The cells of the rows to ask about, which are all in memory at once.
MOST_CELLS = 20_000_000
MOST_SERVED_ROWS = 20_000


def split_all(evidence: Evidence, gaps: list[Gap]) -> dict[Gap, shapley.Split]:
    """As many of the gaps as the bound allows, from the first on."""
    model, rows = evidence.model, evidence.rows
    assert model is not None
    width = len(model.features)
    most_rows = min(MOST_SERVED_ROWS if model.is_served else shapley.MOST_ROWS, MOST_CELLS // width)
    if not (gaps := gaps[: shapley.affordable_walks(width, most_rows) // shapley.LEAST_WALKS]):
        raise NotApplicable(f"The model's {width:,} features are too many to try one at a time.")
    if evidence.decides_by_cohort:
        raise NotApplicable("The model's answer for a person depends on who else it is asked about, or on chance.")
    place = np.zeros(rows.position.max() + 1, dtype=int)
    place[rows.position] = np.arange(len(rows))

    @cache
    def side(mean: Mean) -> shapley.Side:
        return shapley.Side(place[mean.rows.position], mean.rows.weight)

    contrasts = [shapley.Contrast(side(gap.own), side(gap.reference), gap.value) for gap in gaps]
    features = rows.inputs[model.features]
    splits = shapley.split_gaps(partial(_ask, evidence), features, contrasts, evidence.config.seed, most_rows)
    return dict(zip(gaps, splits, strict=True))


def _ask(evidence: Evidence, inputs: pd.DataFrame) -> Array:
    model = evidence.model
    assert model is not None
    try:
        with warnings.catch_warnings():
            # Whatever the model has to say of these values, it said when it was audited.
            warnings.simplefilter("ignore", UserWarning)
            answers = model.scores(inputs) if has_scores(evidence) else model.predict(inputs)["decision"]
    except InputError as error:
        raise NotApplicable(f"The model refused rows that mix two people's features: {error}") from error
    if answers is None or not np.isfinite(answers).all():
        raise NotApplicable("The model gave no prediction for some rows that mix two people's features.")
    return answers
