"""Survey weights."""

import numpy as np
import pytest

import fairaudit
from support import applicants


def test_weighted_rates_are_the_same_in_any_order_of_the_rows():
    people = applicants(600).assign(weight=np.random.default_rng(0).uniform(0.5, 2, 600))
    roles = {"sensitive": ["group", "job"], "decision": "decision", "weight": "weight", "positive_is": "favorable"}
    found = []
    for seed in range(3):
        people.sample(frac=1, random_state=seed).to_csv("people.csv", index=False)
        found.append(fairaudit.audit("people.csv", **roles).measurements.query("metric == 'selection_rate'"))
    # An engine adds weights in no fixed order, which moves the last bit, and is far within a limit's tolerance.
    for other in found[1:]:
        assert other["value"].tolist() == pytest.approx(found[0]["value"].tolist(), rel=1e-14, abs=0)
