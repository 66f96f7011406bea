"""A column's name may hold = or :, in every option that names one."""

import pandas as pd
import pytest

import fairaudit
from support import UNCHECKED, applicants, audit_selections, measured, plugin, run_to_report, selections

pytestmark = pytest.mark.parametrize("name", ["Income <= 40k", "Q7: origin", "a=b=9:30"])
FRAME = selections(a=(30, 100), b=(50, 100), c=(90, 100))


def renamed(name):
    return FRAME.rename(columns={"group": name})


def test_reference(name):
    renamed(name).to_csv("d.csv", index=False)
    roles = ["--data", "d.csv", "--decision", "decision", "--count", "n", "--positive-is", "favorable"]
    result = run_to_report(*roles, "--sensitive", name, "--reference", f"{name}=b")
    assert measured(result, "impact_ratio", "a", name).value == pytest.approx(0.6)


def test_a_reference_among_bands(name):
    frame = renamed(name).replace({name: {"a": 10, "b": 20, "c": 30}})
    result = audit_selections(frame, sensitive=f"{name}:15,25", reference=f"{name}=15 to under 25")
    assert measured(result, "impact_ratio", "under 15", name).value == pytest.approx(0.6)


def test_exclude_when_the_value_has_an_equals_sign_too(name):
    frame = FRAME.assign(**{name: FRAME["group"].map({"a": "<=5", "b": "<=5", "c": ">=6"})})
    people = audit_selections(frame, exclude=f"{name}=>=6").report.people
    assert (people.read, people.audited) == (300, 200)


def test_unknown_applies_to_that_column_alone(name):
    frame = FRAME.assign(**{name: FRAME["group"]})
    report = audit_selections(frame, sensitive=["group", name], unknown=f"{name}=c").report
    unknown = {
        single.name: sum(group.n for group in single.groups if group.unknown) for single in report.attributes[:2]
    }
    assert unknown == {"group": 0, name: 100}


def test_positive(name):
    result = audit_selections(FRAME.rename(columns={"decision": name}), decision=name, positive=f"{name}=0")
    assert measured(result, "selection_rate", "a").value == pytest.approx(0.7)


@pytest.mark.parametrize("group", ["", "first="])
def test_group_probability(name, group):
    frame = FRAME.assign(**{name: (FRAME["group"] == "a").astype(float)})
    result = audit_selections(frame, sensitive=None, group_probability=group + name)
    assert measured(result, "selection_rate", group[:-1] or name, "estimated group").value == pytest.approx(0.3)


def test_mitigate_for(name):
    people = applicants(300).rename(columns={"group": name})
    roles = {"sensitive": ["job", name], "label": "label", "decision": "decision", "score": "score"}
    result = fairaudit.audit(
        people, **roles, positive_is="favorable", mitigate="thresholds", mitigate_for=name, disable=UNCHECKED
    )
    (rule,) = result.report.mitigation.alternatives[0].tables
    assert (result.report.mitigation.attribute, {row[0] for row in rule.rows}) == (name, {"a", "b", "(anyone else)"})


def dataset(frame, **defaults):
    defaults = {"decision": "decision", "count": "n", "positive_is": "favorable"} | defaults
    offer = fairaudit.Dataset(name="mine", description="Mine.", credit="Mine.", load=lambda: frame, defaults=defaults)
    return [plugin(fairaudit_datasets=lambda: [offer])]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ["b", "x"]),
        ({"reference": "{}=a"}, ["a", "x"]),
        ({"reference": "side=y"}, ["b", "y"]),
        ({"sensitive": "side"}, ["x"]),
    ],
)
def test_a_datasets_reference_gives_way_only_to_one_for_the_same_column(name, options, expected):
    frame = pd.concat([renamed(name).assign(side=side) for side in "xy"])
    plugins = dataset(frame, sensitive=[name, "side"], reference=[f"{name}=b", "side=x"])
    given = {option: value.format(name) for option, value in options.items()}
    attributes = fairaudit.audit("mine", plugins=plugins, **given).report.attributes
    assert [attribute.reference for attribute in attributes if attribute.reference_is_named][:2] == expected


def test_a_datasets_direction_lasts_until_its_label_gets_another_positive_value(name):
    frame = FRAME.rename(columns={"decision": name})
    plugins = dataset(frame, sensitive="group", decision=None, label=name, positive=f"{name}=0")
    same = fairaudit.audit("mine", plugins=plugins, positive="0")
    assert measured(same, "selection_rate", "a").value == pytest.approx(0.7)
    with pytest.raises(fairaudit.InputError, match="--positive-is"):
        fairaudit.audit("mine", plugins=plugins, positive=f"{name}=1")
