"""Published examples, through the command line."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fairaudit
from fairaudit.profiles import built_in
from support import applicants, measured, run, run_to_report, selections

COUNTED = ["--data", "data.csv", "--decision", "decision", "--count", "n", "--positive-is", "favorable"]
# 6 RCNY 5-301(b): selected, applicants and the published impact ratio, for everyone, for men and for women.
NEW_YORK = {
    "Hispanic": [(204, 408, 0.97), (90, 205, 0.841), (82, 190, 0.827)],
    "White": [(412, 797, 1.0), (215, 412, 1.0), (197, 385, 0.981)],
    "Black": [(170, 390, 0.84), (95, 226, 0.806), (75, 164, 0.876)],
    "Pacific Islander": [(52, 119, 0.85), (37, 87, 0.815), (15, 32, 0.898)],
    "Asian": [(302, 616, 0.95), (167, 321, 0.997), (135, 295, 0.877)],
    "Native American": [(18, 41, 0.85), (11, 24, 0.878), (7, 17, 0.789)],
    "Two or more": [(96, 213, 0.87), (52, 115, 0.866), (44, 98, 0.860)],
}


def new_york(column):
    return selections(**{race: rows[column][:2] for race, rows in NEW_YORK.items()}).rename(columns={"group": "race"})


def text(name):
    html = Path("fairaudit-report", name).read_text(encoding="utf-8")
    return " ".join(re.sub(r"<style>.*</style>|<[^>]+>", " ", html, flags=re.DOTALL).split())


def test_new_york_citys_three_tables():
    new_york(0).to_csv("data.csv")
    result = run_to_report(*COUNTED, "--sensitive", "race", "--profile", "nyc-ll144")
    for race, rows in NEW_YORK.items():
        assert measured(result, "impact_ratio", race, "race").value == pytest.approx(rows[0][2], abs=0.006)
    pd.concat([new_york(1).assign(sex="Male"), new_york(2).assign(sex="Female")]).to_csv("data.csv")
    result = run_to_report(*COUNTED, "--sensitive", "sex", "--sensitive", "race", "--profile", "nyc-ll144")
    assert measured(result, "impact_ratio", "Female", "sex").value == pytest.approx(0.979, abs=0.0006)
    for race, rows in NEW_YORK.items():
        for sex, row in zip(["Male", "Female"], rows[1:], strict=True):
            assert measured(result, "impact_ratio", f"{sex} & {race}", "sex & race").value == pytest.approx(
                row[2], abs=0.0011
            )
    women = measured(result, "impact_ratio", "Female & Native American", "sex & race")
    assert (women.past_limit, women.verdict, round(women.p_value, 4)) == (True, "inconclusive", 0.4605)


def test_a_gap_that_clears_four_fifths_and_is_significant_is_pointed_out():
    new_york(0).to_csv("data.csv")
    result = run_to_report(*COUNTED, "--sensitive", "race", "--profile", "us-employment")
    assert measured(result, "standard_deviations", "Black", "race").value == pytest.approx(-2.623, abs=5e-4)
    assert measured(result, "fisher_p_value", "Black", "race").value == pytest.approx(0.0094, abs=5e-5)
    assert any("standard deviations behind: Black" in each for each in result.report.cautions)


def test_the_uniform_guidelines_examples():
    selections(w=(60, 100), x=(45, 100), y=(48, 100), z=(51, 100)).to_csv("data.csv")
    result = run_to_report(*COUNTED, "--sensitive", "group", "--profile", "us-employment")
    found = [measured(result, "impact_ratio", group) for group in "xyz"]
    assert [(each.value, each.past_limit) for each in found] == [(0.75, True), (0.8, False), (0.85, False)]
    selections(black=(12, 40), white=(48, 80)).to_csv("data.csv")
    result = run_to_report(*COUNTED, "--sensitive", "group", "--profile", "us-employment")
    names = [
        "impact_ratio",
        "standard_deviations",
        "fisher_p_value",
        "shortfall",
        "shortfall_to_reference",
        "flip_flop",
    ]
    assert [measured(result, name, "black").value for name in names] == pytest.approx(
        [0.5, -3.0984, 0.00341, 8, 12, 0], rel=2e-3
    )


@pytest.mark.parametrize(("own", "flips"), [((1, 5), 1), ((1, 10), 0)])
def test_the_flip_flop_needs_the_higher_rate_and_not_an_equal_one(own, flips):
    selections(few=own, many=(5, 20)).to_csv("data.csv")
    result = run_to_report(*COUNTED, "--sensitive", "group", "--profile", "us-employment")
    assert measured(result, "flip_flop", "few").value == flips


def test_berkeley_admissions():
    men = [(512, 825), (353, 560), (120, 325), (138, 417), (53, 191), (22, 373)]
    women = [(89, 108), (17, 25), (202, 593), (131, 375), (94, 393), (24, 341)]
    tables = [
        selections(Men=m, Women=w).assign(department=name) for name, m, w in zip("ABCDEF", men, women, strict=True)
    ]
    pd.concat(tables).to_csv("data.csv")
    result = run_to_report(*COUNTED, "--sensitive", "group", "--strata", "department")
    names = ["impact_ratio", "stratified_impact_ratio", "mantel_haenszel_chi_square", "breslow_day"]
    found = [measured(result, name, "Women") for name in names]
    assert [each.value for each in found] == pytest.approx([0.6818, 1.0583, 1.4269, 18.8255], abs=1e-4)
    assert [each.p_value for each in found[1:]] == pytest.approx([0.2323, 0.2323, 0.00207], abs=1e-4)
    assert (found[0].verdict, found[1].verdict) == (None, "inconclusive")
    assert "direction reverses" in result.report.cautions[0]
    assert (result.report.findings[0].group, result.report.findings[0].stratum) == ("Men", "A")


def test_the_highest_category_counts_however_small_unless_it_is_excluded():
    selections(tiny=(9, 10), a=(500, 1000), b=(450, 1000)).to_csv("data.csv")
    flags = [*COUNTED, "--sensitive", "group", "--profile", "nyc-ll144"]
    assert measured(run_to_report(*flags), "impact_ratio", "b").value == pytest.approx(0.5)
    result = run_to_report(*flags, "--exclude-below", 0.02)
    assert measured(result, "impact_ratio", "b").value == pytest.approx(0.9)
    assert measured(result, "selection_rate", "tiny").count == 9
    assert "engagement.exclusion_reason" in result.report.profile.public_summary.missing
    assert "at most 0.02" in run("run", *flags, "--exclude-below", 0.05).stderr


def test_scoring_rates_are_strictly_above_the_median_of_everyone():
    pd.DataFrame({"sex": ["f", "f", "f", "m", "m", None, None], "score": [1, 4, 5, 4, 7, 2, 9]}).to_csv("data.csv")
    result = run_to_report(
        "--data",
        "data.csv",
        "--sensitive",
        "sex",
        "--score",
        "score",
        "--positive-is",
        "favorable",
        "--profile",
        "nyc-ll144",
    )
    assert [measured(result, "scoring_rate", sex, "sex").count for sex in ("f", "m", "(unknown)")] == [1, 1, 1]
    assert measured(result, "impact_ratio", "f", "sex").value == pytest.approx(2 / 3)
    assert "2 scored exactly the median" in result.report.subject.notes[0]


def test_hispanic_ethnicity_takes_precedence_over_race():
    frame = pd.DataFrame(
        {
            "Race": ["White", "White", "Hispanic", None, "Black", None],
            "Ethnicity": ["hispanic or latino", "Not Hispanic or Latino", None, "Hispanic", "Declined", "Not Hispanic"],
            "d": [1, 0, 1, 0, 1, 1],
        }
    )
    options = {"sensitive": ["Race", "Ethnicity"], "decision": "d", "positive_is": "favorable", "profile": "nyc-ll144"}
    (attribute,) = fairaudit.audit(frame, unknown="Ethnicity=Declined", **options).report.attributes
    assert {each.name: each.n for each in attribute.groups} == {
        "Hispanic or Latino": 3,
        "White": 1,
        "Black": 1,
        "(unknown)": 1,
    }
    assert fairaudit.audit(frame, **options).report.attributes[0].groups == attribute.groups
    with pytest.raises(fairaudit.InputError, match="cannot place: Sometimes"):
        fairaudit.audit(frame.replace("Declined", "Sometimes"), **options)


def test_the_public_summary_has_no_verdict_and_is_a_draft_until_it_is_filled_in():
    people = applicants().rename(columns={"group": "sex", "job": "race"}).assign(tier=lambda frame: frame.age % 3)
    options = {
        "sensitive": ["sex", "race"],
        "decision": "tier",
        "positive": 2,
        "positive_is": "favorable",
        "profile": "nyc-ll144",
    }
    details = dict.fromkeys(["organisation", "system", "auditor", "audit_date", "data_source", "data_explanation"], "x")
    fairaudit.audit(people, engagement=details | {"banner": "Privileged"}, **options).save(format="html")
    assert "DRAFT" in text("summary.html")
    assert "first_use_date" in text("summary.html")
    assert "Privileged" in text("report.html")
    assert "sets no pass mark" in text("report.html")
    fairaudit.audit(
        people, engagement=details | {"first_use_date": "2026-01-01", "banner": "Privileged"}, **options
    ).save(format="html")
    assert not re.search(r"DRAFT|Privileged|\b(Pass|Fail|Inconclusive|four-fifths)\b", text("summary.html"))
    assert text("summary.html").count("Classed as") == 3 * 3


def test_employment_bands_age_at_forty_and_lending_needs_a_named_reference():
    options = {"decision": "decision", "positive_is": "favorable"}
    attribute, *_ = fairaudit.audit(applicants(), sensitive="age", profile="us-employment", **options).report.attributes
    assert [each.name for each in attribute.groups] == ["under 40", "40 and over"]
    with pytest.raises(fairaudit.InputError, match="--reference"):
        fairaudit.audit(applicants(), sensitive="group", profile="us-lending", **options)
    result = fairaudit.audit(applicants(), sensitive="group", profile="us-lending", reference="group=b", **options)
    rates = applicants().groupby("group").decision.mean()
    assert measured(result, "impact_ratio", "a").value == pytest.approx(rates.a / rates.b)
    assert measured(result, "marginal_effect", "a").value == pytest.approx(rates.a - rates.b)


def test_representativeness_against_the_users_shares():
    options = {"population": {"shares": {"group": {"a": 0.25, "B": 0.7, "c": 0.05}}}}
    people = applicants()
    result = fairaudit.audit(
        people, sensitive="group", decision="decision", positive_is="favorable", profile="eu-ai-act", options=options
    )
    assert measured(result, "representation_ratio", "a").value == pytest.approx((people.group == "a").mean() / 0.25)
    assert any("nobody with group “c”" in each for each in result.report.cautions)


@pytest.mark.parametrize(("hidden_need", "verdict"), [(0, "pass"), (0.12, "fail")])
def test_health_care_checks_calibration_and_not_equal_rates(hidden_need, verdict):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"group": np.repeat(["a", "b"], 20_000), "patient_age": 50, "dosage": 1})
    frame["score"] = random.beta(np.where(frame.group == "b", 4, 2), 5) * 0.85
    frame["label"] = random.random(len(frame)) < frame.score + hidden_need * (frame.group == "b")
    result = fairaudit.audit(
        frame,
        sensitive="group",
        label="label",
        score="score",
        features=["patient_age", "dosage"],
        positive_is="favorable",
        profile="us-health",
    )
    found = measured(result, "calibration_difference", "a")
    assert (result.verdict, found.value) == (verdict, pytest.approx(-hidden_need, abs=0.015))
    assert "The system's inputs appear to measure protected traits: patient_age." in result.report.cautions


@pytest.mark.parametrize("name", built_in())
@pytest.mark.parametrize("system", [{"decision": "decision"}, {"score": "score", "label": "label", "strata": "job"}])
def test_every_profile_can_be_copied_and_renders(name, system):
    assert name in run("profiles").stdout
    Path("copy.toml").write_bytes(run("profiles", name).stdout_bytes)
    people = applicants(600)
    people.loc[:20, "group"] = None
    options = {"sensitive": ["group", "age:40"], "reference": ["group=a", "age=under 40"], "positive_is": "favorable"}
    result = fairaudit.audit(people, profile="copy.toml", **options | system)
    result.save(format="html")
    assert result.complete
    assert not re.search(r"\b(nan|inf|fair|compliant|None(?! of| found))\b", text("report.html"))


def test_no_law_is_named_in_the_cores_code():
    code = " ".join(path.read_text(encoding="utf-8") for path in Path(fairaudit.__file__).parent.rglob("*.py"))
    assert not re.search(r"\bCFR\b|RCNY|Local Law|EEO|Title VII|AI Act|nyc", code)
