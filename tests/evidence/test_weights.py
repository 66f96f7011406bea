"""Survey weights."""

import numpy as np
import pytest

import fairaudit
from support import applicants


@pytest.mark.xfail(strict=True, reason="The sums of weights keep the last bits, which depend on the order of adding.")
def test_weighted_rates_are_the_same_in_any_order_of_the_rows():
    people = applicants(600).assign(weight=np.random.default_rng(0).uniform(0.5, 2, 600))
    roles = {"sensitive": ["group", "job"], "decision": "decision", "weight": "weight", "positive_is": "favorable"}
    found = []
    for seed in range(3):
        people.sample(frac=1, random_state=seed).to_csv("people.csv", index=False)
        found.append(fairaudit.audit("people.csv", **roles).measurements.query("metric == 'selection_rate'"))
    assert found[0]["value"].tolist() == found[1]["value"].tolist() == found[2]["value"].tolist()
