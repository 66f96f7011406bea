"""What the tests of sources share: people with known counts, and the counts that an audit finds."""

import pandas as pd
import pytest

import fairaudit
from support import UNCHECKED

#: 10 of 40 women and 30 of 60 men were hired.
HIRES = pd.DataFrame({"sex": ["F"] * 40 + ["M"] * 60, "hired": [1] * 10 + [0] * 30 + [1] * 30 + [0] * 30})
COUNTS = {"F": (10, 40), "M": (30, 60)}
CSV = HIRES.to_csv(index=False)
FLAGS = ["--sensitive", "sex", "--decision", "hired", "--positive-is", "favorable"]


def audit(data, **options):
    roles = {"sensitive": "sex", "decision": None if "score" in options else "hired", "positive_is": "favorable"}
    return fairaudit.audit(data, disable=UNCHECKED, **roles | options)


def counts_in(result):
    rates = [row for row in result.report.measurements if row.metric == "selection_rate" and row.group]
    return {row.group: (row.count, row.n) for row in rates}


def counts(data, **options):
    """For each group, how many were selected and of how many."""
    return counts_in(audit(data, **options))


def cautions(data, **options):
    return " ".join(audit(data, **options).report.cautions)


def refusal(data, **options):
    with pytest.raises(fairaudit.InputError) as raised:
        audit(data, **options)
    return str(raised.value)


def features_of(data, features, **options):
    """The frame that a model is given."""
    given = []

    def model(rows):
        given.append(rows)
        return [0.5] * len(rows)

    # It then gets every row, and at once.
    model.decides_by_cohort = True
    audit(data, model=model, features=features, decision=None, threshold=0.5, **options)
    return max(given, key=len)
