from types import SimpleNamespace

import pandas as pd
import pytest
from statsmodels.stats.multitest import multipletests

import fairaudit
from support import audit_selections, measured, selections


def impact(result, group):
    return measured(result, "impact_ratio", group)


def confusion(**groups):
    """Each group is (tp, fp, fn, tn)."""
    cells = [(1, 1), (0, 1), (1, 0), (0, 0)]
    rows = [(name, *cell, n) for name, counts in groups.items() for cell, n in zip(cells, counts, strict=True)]
    return pd.DataFrame(rows, columns=["group", "label", "decision", "n"])


@pytest.mark.parametrize(
    ("low", "high", "verdict"),
    [((300, 1000), (500, 1000), "fail"), ((490, 1000), (500, 1000), "pass"), ((3, 10), (5, 10), "inconclusive")],
)
def test_three_verdicts(low, high, verdict):
    result = audit_selections(selections(a=low, b=high))
    assert result.verdict == impact(result, "a").verdict == verdict


def test_a_ratio_of_exactly_four_fifths_is_not_past_the_limit():
    assert (12 / 20) / (15 / 20) < 0.8
    found = impact(audit_selections(selections(a=(12_000, 20_000), b=(15_000, 20_000))), "a")
    assert (found.value, found.past_limit, found.verdict) == (0.8, False, "inconclusive")


def test_a_significant_gap_within_the_limit_does_not_fail():
    found = impact(audit_selections(selections(a=(9000, 20_000), b=(10_000, 20_000))), "a")
    assert found.p_holm < 1e-9
    assert found.verdict == "pass"


def test_the_reference_is_the_most_favored_large_group():
    result = audit_selections(selections(tiny=(10, 10), a=(500, 1000), b=(480, 1000)))
    assert impact(result, "b").reference == "a"
    assert impact(audit_selections(selections(a=(3, 10), b=(6, 10))), "a").reference == "b"


def test_a_lucky_small_reference_does_not_hide_a_gap():
    result = audit_selections(selections(lucky=(16, 31), big=(350, 700), low=(265, 700)))
    found = impact(result, "low")
    assert found.reference == "lucky"
    assert found.p_value > 0.05
    assert found.verdict == "fail"
    assert "low against big" in found.note


def test_with_a_named_reference_only_its_pairs_count_in_either_role():
    frame = selections(top=(5600, 10_000), middle=(5000, 10_000), low=(4300, 10_000))
    assert audit_selections(frame).verdict == "fail"
    assert audit_selections(frame, reference="group=middle").verdict == "pass"
    named_low = audit_selections(frame, reference="group=low")
    assert (named_low.verdict, impact(named_low, "low").verdict) == ("fail", "fail")


def test_an_intersection_uses_named_references_only_when_every_part_has_one():
    frame = pd.concat([selections(a=(30, 100), b=(60, 100)).assign(sex=sex) for sex in "fm"])
    frame.loc[(frame.sex == "f") & (frame.group == "b") & (frame.decision == 1), "n"] = 70

    def reference(*named):
        return audit_selections(frame, sensitive=["group", "sex"], reference=list(named)).report.attributes[2].reference

    assert (reference("group=a"), reference("group=a", "sex=m")) == ("b & f", "a & m")


def test_a_small_group_can_fail_an_audit_but_does_not_block_a_pass():
    large = {"a": (5000, 10_000), "b": (4950, 10_000)}
    passed = audit_selections(selections(**large, small=(4, 10)))
    assert (passed.verdict, passed.report.attributes[0].too_small) == ("pass", ["small"])
    assert audit_selections(selections(**large, small=(0, 25))).verdict == "fail"


def test_a_pass_needs_two_large_groups():
    assert audit_selections(selections(a=(5000, 10_000), b=(90, 100))).verdict == "inconclusive"


def test_holm_counts_each_pair_once():
    result = audit_selections(selections(a=(500, 1000), b=(450, 1000), c=(420, 1000)), reference="group=a")
    found = [impact(result, group) for group in "bc"]
    expected = multipletests([each.p_value for each in found], method="holm")[1]
    assert [each.p_holm for each in found] == pytest.approx(expected)


def test_installing_a_plugin_changes_no_verdict():
    rate = fairaudit.Rate(name="r", title="R", meaning="", of=lambda c: c.favorable, among=lambda c: c.people)
    plugin = SimpleNamespace(fairaudit_metrics=fairaudit.hookimpl(lambda: [rate, rate.ratio(), rate.difference()]))
    frame = selections(a=(52, 100), b=(37, 100))
    assert impact(audit_selections(frame, plugins=[plugin]), "b") == impact(audit_selections(frame), "b")


def test_the_people_needed_would_roughly_settle_it():
    needed = impact(audit_selections(selections(a=(50, 100), b=(46, 100))), "b").people_needed
    enough, too_few = (round(factor * (200 + needed) / 200) for factor in (1.2, 0.6))
    for scale, verdict in [(enough, "pass"), (too_few, "inconclusive")]:
        assert audit_selections(selections(a=(50 * scale, 100 * scale), b=(46 * scale, 100 * scale))).verdict == verdict


def test_a_rare_harm_fails_on_the_adverse_ratio():
    result = audit_selections(selections(a=(80, 1000), b=(20, 1000)), positive_is="adverse")
    assert (impact(result, "a").value, impact(result, "a").verdict) == (pytest.approx(92 / 98), "pass")
    assert (measured(result, "adverse_ratio", "a").value, result.verdict) == (4, "fail")


def test_a_harm_that_the_reference_never_suffers_fails_though_its_ratio_is_undefined():
    result = audit_selections(selections(a=(80, 1000), b=(0, 1000)), positive_is="adverse")
    found = measured(result, "adverse_ratio", "a")
    assert (found.value, found.verdict) == (None, "fail")


@pytest.mark.parametrize(("positive_is", "harmed"), [("favorable", "b"), ("adverse", "a")])
def test_an_error_rate_check_looks_only_in_the_direction_of_harm(positive_is, harmed):
    frame = confusion(a=(900, 100, 100, 900), b=(700, 100, 300, 900))
    result = audit_selections(frame, label="label", positive_is=positive_is)
    failing = [name for name in "ab" if measured(result, "true_positive_rate_difference", name).verdict == "fail"]
    assert failing == [harmed]


def test_the_reference_answers_for_an_error_rate_on_which_it_is_behind():
    result = audit_selections(
        confusion(a=(4000, 500, 1000, 4500), b=(54, 500, 6, 440)), label="label", reference="group=a"
    )
    assert measured(result, "true_positive_rate_difference", "b").verdict == "pass"
    assert measured(result, "true_positive_rate_difference", "a").verdict == "inconclusive"


def test_an_undefined_rate_is_never_a_pass():
    result = audit_selections(confusion(a=(400, 100, 100, 400), b=(0, 499, 0, 501)), label="label")
    assert measured(result, "true_positive_rate_difference", "b").verdict == "inconclusive"


@pytest.mark.parametrize("selected", [0, 1000])
def test_one_decision_for_everyone_is_flagged_and_not_praised(selected):
    result = audit_selections(selections(a=(selected, 1000), b=(selected, 1000)))
    assert result.verdict == "inconclusive"
    assert "All 2,000 people" in result.report.cautions[0]


def test_a_profile_with_no_check_trips_any_gate(tmp_path):
    (tmp_path / "empty.toml").write_text("")
    result = audit_selections(selections(a=(5, 10), b=(5, 10)), profile="empty.toml", fail_on="fail")
    assert (result.verdict, result.exit_code) == ("not-assessed", 1)


def test_a_users_profile_sets_its_own_limit(tmp_path):
    (tmp_path / "mine.toml").write_text('[[checks]]\nmetric = "impact_ratio"\nat_least = 0.95')
    assert audit_selections(selections(a=(9000, 20_000), b=(10_000, 20_000)), profile="mine.toml").verdict == "fail"


def stratified(**strata):
    return pd.concat([selections(**groups).assign(job=job) for job, groups in strata.items()])


def test_opposite_biases_do_not_cancel_across_strata():
    frame = stratified(x={"a": (300, 500), "b": (150, 500)}, y={"a": (150, 500), "b": (300, 500)})
    assert audit_selections(frame).verdict == "pass"
    result = audit_selections(frame, strata="job")
    assert measured(result, "stratified_impact_ratio", "b").value == pytest.approx(1)
    assert result.verdict == "fail"
    assert "b against a in x" in measured(result, "stratified_impact_ratio", "b").note


def test_a_gap_that_is_only_between_strata_does_not_fail():
    frame = stratified(x={"a": (6400, 8000), "b": (1600, 2000)}, y={"a": (400, 2000), "b": (1600, 8000)})
    assert (audit_selections(frame).verdict, audit_selections(frame, strata="job").verdict) == ("fail", "pass")


def test_groups_that_share_no_stratum_do_not_pass():
    frame = stratified(x={"a": (500, 1000)}, y={"b": (500, 1000)})
    assert audit_selections(frame, strata="job").verdict == "inconclusive"


def test_findings_are_ranked_by_people_and_not_repeated_for_intersections():
    frame = pd.concat(
        [
            selections(top=(600, 1000), many=(400, 1000), few=(5, 100)).assign(sex="Male"),
            selections(top=(600, 1000), many=(400, 1000), few=(5, 100)).assign(sex="Female"),
        ]
    )
    finding, second = audit_selections(frame, sensitive=["group", "sex"]).report.findings
    assert (finding.group, finding.people_affected, second.group) == ("many", 400, "few")
    assert finding.sentence.startswith("40% of many people (800 of 2,000) had decision “1”, against 60% of top")
