import math

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import demographic_parity_difference, equal_opportunity_difference
from sklearn.metrics import log_loss

from fairaudit import InputError
from fairaudit_plugins.allocation import (
    AllocationAwareLoss,
    EqualityOfOpportunityLoss,
    GroupParityLoss,
    allocation_efficiency,
    allocation_parity,
    compute_all_metrics,
    coverage,
    equality_of_opportunity,
)
from fairaudit_plugins.allocation.metrics import get_group_fairness_scores

# Group 0 has TP 2, FP 1, FN 0, TN 1. Group 1 has TP 1, FP 0, FN 2, TN 3.
NEED = [1, 1, 0, 0, 1, 1, 1, 0, 0, 0]
GIVEN = [1, 1, 1, 0, 1, 0, 0, 0, 0, 0]
GROUPS = [0] * 4 + [1] * 6
# The groups' means are 0.7 and 0.2, and among those in need 0.9 and 0.3.
CHANCES = [1.0, 0.8, 0.6, 0.4, 0.6, 0.2, 0.1, 0.1, 0.1, 0.1]


def test_every_metric_by_arithmetic():
    assert compute_all_metrics(NEED, GIVEN, GROUPS, resource_constraint=5) == pytest.approx(
        {
            "accuracy": 0.7,
            "precision": 3 / 4,
            "recall": 3 / 5,
            "allocation_parity": 1 - (3 / 4 - 1 / 6),
            "equality_of_opportunity": 1 / 3,
            "demographic_parity": 1 - (3 / 4 - 1 / 6),
            "predictive_parity": 2 / 3,
            "false_positive_rate_parity": 1 / 2,
            "allocation_efficiency": 3 / 4,
            "coverage": 3 / 5,
            "resource_utilization": 4 / 5,
        }
    )
    assert "resource_utilization" not in compute_all_metrics(NEED, GIVEN, GROUPS)
    assert allocation_efficiency(NEED, GIVEN) == allocation_efficiency(NEED, GIVEN, resource_constraint=2) == 3 / 4
    assert coverage(NEED, GIVEN) == 3 / 5


def test_each_groups_scores_by_arithmetic():
    assert get_group_fairness_scores(NEED, GIVEN, GROUPS) == {
        "group_0": {"n_samples": 4, "accuracy": 3 / 4, "allocation_rate": 3 / 4, "tpr": 1, "fpr": 1 / 2, "ppv": 2 / 3},
        "group_1": {"n_samples": 6, "accuracy": 4 / 6, "allocation_rate": 1 / 6, "tpr": 1 / 3, "fpr": 0, "ppv": 1},
    }


def test_parity_among_five_groups_agrees_with_fairlearn():
    need, given, groups = np.random.default_rng(0).integers([2, 2, 5], size=(300, 3)).T
    assert 1 - allocation_parity(given, groups) == pytest.approx(
        demographic_parity_difference(need, given, sensitive_features=groups)
    )
    assert 1 - equality_of_opportunity(need, given, groups) == pytest.approx(
        equal_opportunity_difference(need, given, sensitive_features=groups)
    )


def test_utilization_shows_an_overrun():
    assert compute_all_metrics(NEED, GIVEN, resource_constraint=2)["resource_utilization"] == 2


def test_what_is_undefined_is_nan():
    nobody = [0] * 10
    undefined = [
        allocation_parity(GIVEN, nobody),
        equality_of_opportunity([1] * 4 + [0] * 6, GIVEN, GROUPS),
        allocation_efficiency(NEED, nobody),
        coverage(nobody, GIVEN),
        compute_all_metrics(NEED, GIVEN)["allocation_parity"],
        compute_all_metrics(NEED, nobody, GROUPS)["predictive_parity"],
        compute_all_metrics(NEED, nobody, resource_constraint=0)["resource_utilization"],
        get_group_fairness_scores(NEED, nobody, GROUPS)["group_0"]["ppv"],
        GroupParityLoss()(NEED, CHANCES, nobody),
        EqualityOfOpportunityLoss()([1] * 4 + [0] * 6, CHANCES, GROUPS),
    ]
    assert all(map(math.isnan, undefined))


def test_the_combined_loss_by_arithmetic():
    entropy = log_loss(NEED, np.clip(CHANCES, 1e-7, 1 - 1e-7))
    assert AllocationAwareLoss()(NEED, CHANCES, GROUPS) == pytest.approx(entropy + 0.5 * 0.25**2 + 0.3 * 0.1**2)
    other = AllocationAwareLoss(fairness_weight=1, efficiency_weight=0.5, target_rate=0.1)
    assert other(NEED, CHANCES, GROUPS) == pytest.approx(entropy + 0.25**2 + 0.5 * 0.3**2)
    assert other(NEED, CHANCES) == pytest.approx(entropy + 0.5 * 0.3**2)


def test_a_certain_mistake_is_clipped():
    assert AllocationAwareLoss(0, 0)([1, 0], [0, 1], ["a", "b"]) == pytest.approx(-math.log(1e-7))


def test_the_margin_losses_by_arithmetic():
    assert GroupParityLoss()(NEED, CHANCES, GROUPS) == pytest.approx(0.4**2)
    assert EqualityOfOpportunityLoss()(NEED, CHANCES, GROUPS) == pytest.approx(0.5**2)
    assert GroupParityLoss(margin=0.55)(NEED, CHANCES, GROUPS) == 0
    assert EqualityOfOpportunityLoss(margin=0)(NEED, GIVEN, GROUPS) == pytest.approx((2 / 3) ** 2)


@pytest.mark.parametrize("function", [equality_of_opportunity, EqualityOfOpportunityLoss(), AllocationAwareLoss()])
def test_series_are_aligned_or_refused(function):
    need, given, groups = map(pd.Series, (NEED, GIVEN, GROUPS))
    assert function(need[::-1], given, groups[::-1]) == function(NEED, GIVEN, GROUPS)
    with pytest.raises(InputError, match="index"):
        function(need.set_axis(range(5, 15)), given, groups)


@pytest.mark.parametrize(
    "call",
    [
        lambda: coverage(NEED, CHANCES),
        lambda: coverage(NEED, GIVEN[:5]),
        lambda: AllocationAwareLoss()(NEED, np.multiply(CHANCES, 2), GROUPS),
        lambda: AllocationAwareLoss()(NEED, np.full((10, 2), 0.5), GROUPS),
        lambda: GroupParityLoss()(CHANCES, NEED, GROUPS),
    ],
)
def test_values_of_the_wrong_kind_are_refused(call):
    with pytest.raises(InputError):
        call()
