"""A column of ticks and blanks, however the groups are known."""

import pytest

from fairaudit import InputError
from support import audit_selections, measured, selections

FRAME = selections(a=(30, 100), b=(60, 100))
TICKS = FRAME.assign(decision=FRAME["decision"].map({1: "yes", 0: None}), a=(FRAME["group"] == "a").astype(float))
ESTIMATED = {"sensitive": None, "group_probability": "a"}


@pytest.mark.parametrize("role", [{}, {"decision": None, "label": "decision"}])
@pytest.mark.parametrize("groups", [{}, ESTIMATED])
def test_the_rejections_are_not_dropped(groups, role):
    with pytest.raises(InputError, match=r"only positive values, and 110 empty cells.*--negative ''"):
        audit_selections(TICKS, **groups, **role)


def test_the_remedy_counts_them_with_only_probabilities():
    result = audit_selections(TICKS, negative="", **ESTIMATED)
    assert result.report.people.audited == 200
    assert measured(result, "impact_ratio", "a", "estimated group").value == pytest.approx(0.5)
