"""A plugin's options may name columns, whose values stay with their rows."""

from typing import ClassVar

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import fairaudit
from fairaudit import InputError, NumberColumn, TextColumn
from fairaudit.evidence import rows
from support import UNCHECKED, Probe, applicants, mitigator, offering, plugin


class Pay(fairaudit.Options):
    section: ClassVar[str] = "pay"
    amount: NumberColumn | None = None
    factors: tuple[TextColumn, ...] = ()


# A person's skill is theirs alone, and says which pay and grade are theirs.
PEOPLE = applicants(300, seed=5).drop_duplicates("skill").reset_index(drop=True)
PEOPLE = PEOPLE.assign(
    Pay=np.where(PEOPLE.index % 10, PEOPLE.index + 0.5, np.nan),
    grade=np.array(["007", "A", None])[PEOPLE.index % 3],
    n=PEOPLE.index % 4,
)
ROLES = {"sensitive": "group", "label": "label", "positive_is": "favorable", "features": "skill"}
ROLES["disable"] = UNCHECKED
NAMED = ["pay.amount=pay", 'pay.factors=["grade", "job"]']
RECORDED = {"decision": "decision", "score": "score"}
MODEL = LogisticRegression().fit(PEOPLE[["skill"]], PEOPLE["label"])


def assert_belong(skills, pay, grade):
    expected = PEOPLE.set_index("skill").loc[skills]
    np.testing.assert_array_equal(pay, expected["Pay"])
    assert grade.tolist() == [value if isinstance(value, str) else None for value in expected["grade"]]


def assert_with_their_rows(evidence):
    for group in evidence.groups:
        assert_belong(group.rows.inputs["skill"], group.rows.column("pay"), group.rows.column("grade"))


def audit(data=PEOPLE, plugins=(), **options):
    probe = Probe(options=Pay)
    result = fairaudit.audit(data, plugins=[*offering(probe), *plugins], **ROLES | {"set": NAMED} | options)
    assert result.complete, result.report.failures
    return result, probe.seen


@pytest.fixture(params=["frame", "file"])
def data(request):
    PEOPLE.to_csv("people.csv", index=False)
    return PEOPLE if request.param == "frame" else "people.csv"


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        (RECORDED, "n >= 0"),
        (RECORDED | {"count": "n"}, "n > 0"),
        (RECORDED | {"exclude": "job=clerk"}, "job != 'clerk'"),
        ({"model": MODEL, "count": "n", "exclude": "grade=A"}, "n > 0 and grade != 'A'"),
    ],
)
def test_a_metric_gets_them_for_the_audited_rows(data, options, kept):
    _, (evidence,) = audit(data, **options)
    assert sorted(evidence.rows.inputs["skill"]) == sorted(PEOPLE.query(kept)["skill"])
    assert_with_their_rows(evidence)


def test_they_stay_with_the_rows_of_a_sample(data, monkeypatch):
    monkeypatch.setattr(rows, "MAX_ROWS", 100)
    _, (evidence,) = audit(data, **RECORDED)
    assert len(evidence.rows) < 150
    assert_with_their_rows(evidence)


@pytest.mark.parametrize("system", [RECORDED | {"count": "n"}, {"model": MODEL}, {"model": "logistic", "count": "n"}])
def test_a_mitigator_gets_them_for_the_training_people_and_a_metric_for_the_held_out_ones(data, system):
    trainings = []

    def fit(training, strength):
        trainings.append(training)
        return LogisticRegression().fit(training.X, training.y)

    result, seen = audit(data, [plugin(fairaudit_mitigators=lambda: [mitigator(fit)])], mitigate="mine", **system)
    assert [evidence.scope.model for evidence in seen] == ["audited", "unmitigated", "mine"]
    assert seen[-1].rows.people == result.report.mitigation.held_out
    assert len(trainings[-1].y) == result.report.mitigation.training
    for evidence in seen:
        assert_with_their_rows(evidence)
    for training in trainings:
        assert list(training.X) == ["skill"]
        assert_belong(training.X["skill"], training.columns["Pay"], training.columns["grade"])


def test_a_column_may_have_another_role_too(data):
    _, (evidence,) = audit(data, **RECORDED, set=["pay.amount=score", 'pay.factors=["group"]'])
    np.testing.assert_array_equal(evidence.rows.column("score"), evidence.rows.score)
    assert set(evidence.attributes[0].groups[1].rows.column("group")) == {"b"}


def test_text_goes_by_its_commonest_spelling():
    _, (evidence,) = audit(PEOPLE.assign(grade=np.where(PEOPLE.index % 5, "Senior", " senior")), **RECORDED)
    assert set(evidence.rows.column("grade")) == {"Senior"}


def test_a_metric_that_asks_for_a_column_that_is_not_named_is_not_assessed():
    probe = Probe(options=Pay, look=lambda evidence: evidence.rows.column("pay"))
    report = fairaudit.audit(PEOPLE, plugins=offering(probe), **ROLES, **RECORDED).report
    (missing,) = [metric for metric in report.not_assessed if metric.name == "probe"]
    assert ("'pay'" in missing.reason, "--set" in missing.reason, report.complete) == (True, True, True)


@pytest.mark.parametrize(
    ("text", "message"), [("pay.amount=pai", "Did you mean 'Pay'"), ("pay.amount=job", "'job' should hold numbers")]
)
def test_a_column_that_is_missing_or_holds_no_numbers_is_refused(data, text, message):
    probe = Probe(options=Pay, look=lambda evidence: evidence.rows.column(text.partition("=")[2]))
    with pytest.raises(InputError, match=message):
        fairaudit.audit(data, plugins=offering(probe), set=text, **ROLES, **RECORDED)


def test_one_plugins_column_of_text_does_not_become_anothers_column_of_numbers():
    class Grades(fairaudit.Options):
        section: ClassVar[str] = "grades"
        column: TextColumn

    probes = offering(Probe(name="pay", options=Pay), Probe(name="grades", options=Grades))
    with pytest.raises(InputError, match="both as text and as numbers"):
        fairaudit.audit(PEOPLE, plugins=probes, set=["pay.amount=age", "grades.column=AGE"], **ROLES, **RECORDED)
