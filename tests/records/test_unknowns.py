"""'Not known' is not a group, and nor is a value that only one person has."""

import numpy as np
import pandas as pd
import pytest

import fairaudit
from fairaudit.records.unknowns import means_unknown
from support import applicants, audit_selections, selections


def with_third(name):
    return selections(Female=(520, 1000), Male=(500, 1000), **{name: (150, 500)})


@pytest.mark.parametrize("name", ["Sex Not Available", "UNKNOWN", "Declined", "Prefer not to say", "?", "NULL", "N/A"])
def test_a_plain_phrase_is_unknown_and_page_one_says_which(name):
    report = audit_selections(with_third(name)).report
    assert (report.verdict, report.attributes[0].unknown_values) == ("pass", [name])
    assert any(f"500 of the people (20.0%) is not known, counting “{name}”" in caution for caution in report.cautions)
    assert audit_selections(with_third(name), known=name.lower()).verdict == "fail"


@pytest.mark.parametrize(
    "name",
    [
        "I don't wish to answer",
        "Decline To Self Identify",
        "I do not want to answer",
        "Information not provided by applicant in mail, Internet, or telephone application",
        "Unknown/Not Reported",
        "not_specified",
        "Religion not stated",
        "Patient Refused",
        "Don’t know",
    ],
)
def test_other_ways_to_say_it(name):
    assert means_unknown(name, "religion")


@pytest.mark.parametrize(
    "name",
    [
        "None",
        "No",
        "Other",
        "Other or unknown",
        "Not Hispanic",
        "Prefer to self-describe",
        "Not a veteran",
        "0",
        "X",
        "UK",
    ],
)
def test_real_answers_stay_groups(name):
    assert not means_unknown(name, "group")


def test_na_is_refused_until_it_is_settled():
    with pytest.raises(fairaudit.InputError, match="--unknown group=NA or --known group=NA"):
        audit_selections(with_third("NA"))
    assert audit_selections(with_third("NA"), unknown="group=NA").verdict == "pass"
    assert audit_selections(with_third("NA"), known="group=NA").verdict == "fail"
    with pytest.raises(fairaudit.InputError, match="both --known and --unknown"):
        audit_selections(with_third("NA"), known="NA", unknown="na")
    with pytest.raises(fairaudit.InputError, match="Did you mean 'Declined'"):
        audit_selections(with_third("Declined"), known="Declned")


def test_a_non_answer_among_ages_is_unknown_too():
    frame = applicants(3000).astype({"age": str})
    frame.loc[2900:, "age"] = "Prefer not to say"
    frame.to_csv("data.csv")
    (age,) = fairaudit.audit(
        "data.csv", sensitive="age:40", decision="decision", positive_is="favorable"
    ).report.attributes
    assert (age.groups[-1].n, age.unknown_values) == (100, ["Prefer not to say"])


def test_a_saved_model_takes_the_same_values_for_unknown():
    frame = applicants(3000)
    frame.loc[::10, "group"] = "Declined"
    roles = {"sensitive": "group", "label": "label", "score": "score", "threshold": 0.5, "positive_is": "favorable"}
    model = fairaudit.audit(frame, mitigate="thresholds", **roles).models["thresholds"]
    assert model.prepare(frame[:2])["group"].isna().tolist() == [True, False]


def test_a_column_in_which_most_people_are_alone_is_refused():
    born = pd.Timestamp("1970-01-01") + pd.to_timedelta(np.random.default_rng(0).integers(0, 9000, 300), "D")
    frame = applicants(300).assign(born=born.strftime("%Y-%m-%d"))
    with pytest.raises(fairaudit.InputError, match=r"of its 300 people a value of their own.*date of birth"):
        fairaudit.audit(frame, sensitive="born", decision="decision", positive_is="favorable")


def test_the_functions_on_arrays_take_every_name_for_a_group():
    assert list(fairaudit.count_by_group(None, [1, 0, 1], ["NA", "Unknown", "b"])[1]) == ["b", "NA", "Unknown"]
