"""The traps: input that would give a confident, wrong report."""

import numpy as np
import pandas as pd
import pytest

import fairaudit
from fairaudit import InputError
from support import applicants, measured, run

ROLES = {"sensitive": "group", "positive_is": "favorable"}


@pytest.fixture
def loans():
    people = applicants()
    return pd.DataFrame(
        {"group": people.group, "defaulted": 1 - people.label, "approved": people.decision, "score": people.score}
    )


@pytest.mark.parametrize("positive", [[], ["1"], ["approved=1"]])
def test_a_label_and_a_decision_that_point_opposite_ways_are_refused(loans, positive):
    with pytest.raises(InputError, match="opposite ways"):
        fairaudit.audit(loans, label="defaulted", decision="approved", positive=positive, **ROLES)


def test_stating_the_directions_lifts_the_refusal(loans):
    def accuracy(*positive):
        result = fairaudit.audit(loans, label="defaulted", decision="approved", positive=positive, **ROLES)
        return measured(result, "accuracy", attribute=None).value

    assert accuracy("defaulted=0") == pytest.approx((loans.defaulted != loans.approved).mean())
    assert accuracy("defaulted=1", "approved=1") == pytest.approx((loans.defaulted == loans.approved).mean())


def test_a_score_that_falls_as_the_label_rises_needs_its_direction(loans):
    with pytest.raises(InputError, match="--score-direction low"):
        fairaudit.audit(loans, label="defaulted", score="score", **ROLES)
    result = fairaudit.audit(loans, label="defaulted", score="score", score_direction="low", threshold=0.3, **ROLES)
    assert measured(result, "auc", attribute=None).value > 0.8
    assert measured(result, "selection_rate", attribute=None).count == (loans.score <= 0.3).sum()


def test_error_rates_are_not_assessed_when_only_the_approved_have_labels():
    people = applicants()
    people["label"] = people.label.where(people.decision == 1)
    report = fairaudit.audit(people, label="label", decision="decision", **ROLES).report
    assert not [each for each in report.measurements if each.metric in ("true_positive_rate", "accuracy", "base_rate")]
    assert {each.name for each in report.not_assessed if each.checked} == {
        "true_positive_rate_difference",
        "false_positive_rate_difference",
    }
    approved = int(people.decision.sum())
    coverage = [(each.people, each.labeled) for each in report.subject.label_coverage]
    assert coverage == [(approved, approved), (len(people) - approved, 0)]


def test_scores_given_as_decisions_ask_for_a_threshold():
    with pytest.raises(InputError, match="--threshold"):
        fairaudit.audit(pd.DataFrame({"group": list("aabb"), "d": [0.9, 0.9, 0.1, 0.1]}), decision="d", **ROLES)


def test_one_group_is_nothing_to_compare():
    pd.DataFrame({"group": ["a", "A", None], "d": [0, 1, 1]}).to_csv("one.csv", index=False)
    outcome = run("run", "--data", "one.csv", "--sensitive", "group", "--decision", "d", "--positive-is", "favorable")
    assert outcome.exit_code == 2
    assert "nothing to compare" in outcome.stderr


def test_series_are_refused_and_never_paired_by_position():
    people = applicants(50)
    with pytest.raises(InputError, match="not its values"):
        fairaudit.audit(people, decision=people.decision[::-1], **ROLES)
    with pytest.raises(InputError, match="aligns Series"):
        fairaudit.audit({"group": people.group, "d": people.decision[::-1]}, decision="d", **ROLES)


def test_counting_aligns_series_by_their_index():
    people = applicants(200)
    _, groups = fairaudit.count_by_group(
        people.label[::-1], people.decision, people.group.sample(frac=1, random_state=0)
    )
    assert groups["a"].tp == len(people.query("group == 'a' and label == 1 and decision == 1"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sensitive": "grup"}, "Did you mean 'group'"),
        ({"sensitve": "group"}, "Did you mean 'sensitive'"),
        ({"decision": "job", "positive": "nurce"}, "Did you mean 'nurse'"),
        ({"decision": "job"}, "none is marked positive"),
        ({"positive": "2"}, "never occurs"),
        ({"positive": "decison=1"}, "Did you mean 'decision'"),
        ({"positive": [0, 1]}, "every value"),
        ({"sensitive": "job", "reference": "job=clark"}, "Did you mean 'clerk'"),
        ({"sensitive": "job", "unknown": "drivr"}, "Did you mean 'driver'"),
        ({"mitigate": "unawre"}, "Did you mean 'unaware'"),
        ({"profile": "defualt"}, "Did you mean 'default'"),
        ({"decision": None, "model": "bosting"}, "Did you mean 'boosting'"),
        ({"positive_is": None}, "--positive-is favorable"),
        ({"threshold": 0.5}, "Leave one out"),
        ({"label": "decision"}, "two roles"),
        ({"sensitive": "skill"}, "too many groups"),
        ({"sensitive": "age:young"}, "must be numbers"),
        ({"count": "skill"}, "whole numbers"),
        ({"decision": None, "score": "job"}, "should hold numbers, but row 1"),
    ],
)
def test_mistakes_get_their_remedy(options, message):
    with pytest.raises(InputError, match=message):
        fairaudit.audit(applicants(), **ROLES | {"decision": "decision"} | options)


def test_an_infinite_score_is_refused():
    with pytest.raises(InputError, match="cannot be infinite"):
        fairaudit.audit(applicants().replace({"skill": {applicants().skill[0]: np.inf}}), score="skill", **ROLES)


def test_a_decision_of_0_and_1_beside_a_label_with_more_classes_is_not_guessed():
    frame = pd.DataFrame({"group": list("aaabbb"), "y": [0, 1, 2] * 2, "d": [0, 1, 1] * 2})
    with pytest.raises(InputError, match="--positive d=1"):
        fairaudit.audit(frame, label="y", decision="d", positive=2, **ROLES)


def test_the_report_never_overwrites_the_data():
    applicants().to_csv("report.csv")
    with pytest.raises(InputError, match="overwrite the data"):
        fairaudit.audit("report.csv", decision="decision", **ROLES).save(".", "csv")
