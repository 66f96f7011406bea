from typing import get_args

import numpy as np
import pytest

from fairaudit.config import Constraint
from fairaudit.preprocessing import CONSTRAINT_LABELS
from fairaudit_plugins.allocation.metrics import FAIRNESS_METRICS
from fairaudit_plugins.allocation.mitigator import _METRICS
from fairaudit_plugins.allocation.terms import GroupRate
from fairaudit_plugins.thresholds.solver import Curve

Y, DECISIONS = np.array([1, 1, 1, 1, 0, 0, 0, 0]), np.array([1, 1, 1, 0, 1, 0, 0, 0])
#: Selected: 4 of the 8 people, 3 of the 4 with a positive label, and 1 of the 4 without.
RATES = {"demographic-parity": [4 / 8], "equal-opportunity": [3 / 4], "equalized-odds": [3 / 4, 1 / 4]}


def test_the_labels_are_given_for_the_constraints_that_a_user_can_name():
    assert set(CONSTRAINT_LABELS) == set(get_args(Constraint))


@pytest.mark.parametrize(("constraint", "expected"), RATES.items())
def test_a_constraint_means_the_same_rates_everywhere(constraint, expected):
    assert [DECISIONS[np.isin(Y, labels)].mean() for labels in CONSTRAINT_LABELS[constraint]] == expected
    assert [rate[1] for rate in Curve.of(DECISIONS, Y).rates(constraint)] == expected
    one_group = np.ones(len(Y), dtype=int)
    names = FAIRNESS_METRICS[_METRICS[constraint]]
    assert [GroupRate.named(name, Y, one_group, np.ones(len(Y)))(DECISIONS)[0] for name in names] == expected
