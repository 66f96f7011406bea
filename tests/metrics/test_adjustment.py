"""With --strata, every check compares like with like or is not assessed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.contingency_tables import StratifiedTable

import fairaudit
from fairaudit import Comparison, Contrast, Rate, Stratified, stats
from support import audit_selections, measured, offering, profile_checking, selections


def departments(**tables):
    return pd.concat([selections(**groups).assign(department=name) for name, groups in tables.items()])


# Equal rates in each department, but a applies mostly to the hard one: 32% against 68% in all.
CONFOUNDED = departments(easy={"a": (800, 1000), "b": (3200, 4000)}, hard={"a": (800, 4000), "b": (200, 1000)})
# The opposite: 44% of each in all, though b is far behind in both departments.
MASKED = departments(easy={"a": (920, 1000), "b": (2080, 4000)}, hard={"a": (1280, 4000), "b": (120, 1000)})
OFFERS = Rate(
    name="offers",
    title="Offers",
    meaning="Got an offer.",
    of=lambda counts: counts.favorable,
    among=lambda counts: counts.people,
    higher_is="favorable",
)


@dataclass(kw_only=True, eq=False)
class Lead(Comparison):
    """A difference of rates that knows nothing of strata."""

    def contrast(self, group, other):
        first, second = OFFERS.share(group), OFFERS.share(other)
        return Contrast(
            stats.difference(first, second), first.estimate(), second.estimate(), stats.p_value(first, second)
        )


@dataclass(kw_only=True, eq=False)
class Damning(Stratified):
    """Finds a huge and certain gap between any two groups."""

    def contrast(self, group, other):
        value = self.parity - 0.9
        estimate = stats.Estimate(value, value - 0.01, value + 0.01, group.counts.people)
        return Contrast(estimate, estimate, estimate, p_value=1e-9)


def damning(pooled):
    return Damning(name="damning", title="Damning", meaning="A gap.", unit=pooled.unit, of=pooled.of, pooled=pooled)


LEAD = Lead(name="lead", title="Lead", meaning="A lead.", unit="points", of=OFFERS, higher_is="favorable")


def checks(result):
    return {check.metric: check.verdict for check in result.report.checks}


@pytest.mark.parametrize(("frame", "pooled", "within"), [(CONFOUNDED, "fail", "pass"), (MASKED, "pass", "fail")])
@pytest.mark.parametrize(
    ("metric", "limit"),
    [("offers_ratio", {"at_least": 0.8}), ("offers_difference", {"within": 0.1}), ("marginal_effect", {"within": 0.1})],
)
def test_any_comparison_of_rates_is_checked_within_the_strata(metric, limit, frame, pooled, within):
    options = {"plugins": offering(OFFERS.ratio(), OFFERS.difference()), "profile": profile_checking(metric, **limit)}
    assert checks(audit_selections(frame, **options)) == {metric: pooled}
    result = audit_selections(frame, strata="department", **options)
    assert (result.verdict, checks(result)) == (within, {f"stratified_{metric}": within})


def test_a_plugins_ratio_within_strata_is_that_of_mantel_and_haenszel():
    result = audit_selections(MASKED, strata="department", reference="group=a", plugins=offering(OFFERS.ratio()))
    tables = StratifiedTable([[[2080, 1920], [920, 80]], [[120, 880], [1280, 2720]]])
    assert measured(result, "stratified_offers_ratio", "b").value == pytest.approx(tables.riskratio_pooled)


@pytest.mark.parametrize("frame", [CONFOUNDED, MASKED])
def test_a_comparison_with_no_like_for_like_version_is_not_assessed(frame):
    options = {"plugins": offering(LEAD), "profile": profile_checking("lead", within=0.1)}
    assert audit_selections(frame, **options).verdict in ("pass", "fail")
    result = audit_selections(frame, strata="department", fail_on="fail", **options)
    assert (result.verdict, result.report.findings, result.exit_code) == ("not-assessed", [], 1)
    (missing,) = [metric for metric in result.report.not_assessed if metric.checked]
    assert (missing.name, "like-for-like" in missing.reason) == ("lead", True)


@pytest.mark.parametrize(("frame", "verdict"), [(CONFOUNDED, "inconclusive"), (MASKED, "fail")])
def test_the_other_checks_can_then_fail_the_audit_but_not_pass_it(frame, verdict, tmp_path):
    profile = tmp_path / "both.toml"
    profile.write_text('checks = [{metric = "lead", within = 0.1}, {metric = "impact_ratio", at_least = 0.8}]')
    result = audit_selections(frame, strata="department", plugins=offering(LEAD), profile=profile)
    assert (result.verdict, list(checks(result))) == (verdict, ["stratified_impact_ratio"])


@pytest.mark.parametrize("frame", [CONFOUNDED, MASKED])
def test_the_pooled_figure_never_stands_in_for_a_version_that_is_switched_off(frame):
    result = audit_selections(frame, strata="department", disable="stratified_impact_ratio")
    assert result.verdict == "not-assessed"
    assert measured(result, "impact_ratio", "a").verdict is None
    (page,) = result.save(format="html")
    assert "no like-for-like version that is switched on" in page.read_text(encoding="utf-8")


@pytest.mark.parametrize("damning_is_first", [True, False])
def test_a_version_of_another_plugins_comparison_is_shown_but_not_checked(damning_is_first):
    ratio = OFFERS.ratio()
    plugins = offering(damning(ratio)) + offering(ratio)
    result = audit_selections(
        CONFOUNDED,
        strata="department",
        profile=profile_checking("offers_ratio", at_least=0.8),
        plugins=plugins if damning_is_first else plugins[::-1],
    )
    assert checks(result) == {"stratified_offers_ratio": "pass"}
    assert measured(result, "damning", "a").value == pytest.approx(0.1)


@pytest.mark.parametrize(("comparison", "limit"), [(LEAD, {"within": 0.1}), (OFFERS.ratio(), {"at_least": 0.8})])
def test_a_version_offered_beside_its_own_comparison_stands_in_for_it(comparison, limit):
    options = {
        "plugins": offering(comparison, damning(comparison)),
        "profile": profile_checking(comparison.name, **limit),
    }
    assert checks(audit_selections(CONFOUNDED, strata="department", **options)) == {"damning": "fail"}
    assert checks(audit_selections(MASKED, **options)) == {comparison.name: "pass"}


def patients(**clinics):
    """For each clinic and group: the patients at each score, and how far their need is above that score."""
    rows = [
        (clinic, group, score, label, round(people * (score + excess if label else 1 - score - excess)))
        for clinic, groups in clinics.items()
        for group, (people, excess) in groups.items()
        for score in (0.25, 0.5, 0.75)
        for label in (0, 1)
    ]
    return pd.DataFrame(rows, columns=["clinic", "group", "score", "label", "n"])


def audit_patients(frame, **options):
    roles = {"sensitive": "group", "label": "label", "score": "score", "count": "n", "reference": "group=b"}
    return fairaudit.audit(frame, profile="us-health", positive_is="favorable", **roles | options)


def test_calibration_that_differs_only_by_clinic_passes_within_clinics():
    frame = patients(city={"a": (4000, 0.1), "b": (1000, 0.1)}, town={"a": (1000, -0.1), "b": (4000, -0.1)})
    pooled, within = audit_patients(frame), audit_patients(frame, strata="clinic")
    assert (pooled.verdict, within.verdict) == ("fail", "pass")
    assert measured(pooled, "calibration_difference", "a").value == pytest.approx(0.06 - -0.06)
    assert measured(within, "stratified_calibration_difference", "a").value == pytest.approx(0, abs=1e-9)


def test_a_calibration_gap_that_the_clinics_mask_fails_within_clinics():
    frame = patients(city={"a": (1000, 0.16), "b": (4000, 0.04)}, town={"a": (4000, -0.04), "b": (1000, -0.16)})
    pooled, within = audit_patients(frame), audit_patients(frame, strata="clinic")
    assert (pooled.verdict, within.verdict) == ("pass", "fail")
    assert measured(within, "stratified_calibration_difference", "a").value == pytest.approx(0.12)


def test_opposite_calibration_gaps_in_two_clinics_do_not_cancel():
    frame = patients(city={"a": (2000, 0.15), "b": (2000, 0)}, town={"a": (2000, -0.15), "b": (2000, 0)})
    result = audit_patients(frame, strata="clinic")
    assert measured(result, "stratified_calibration_difference", "a").value == pytest.approx(0, abs=1e-9)
    assert (audit_patients(frame).verdict, result.verdict) == ("pass", "fail")
    failed = {(found.group, found.stratum): found.value for found in result.report.findings if found.verdict == "fail"}
    assert failed.keys() <= {("a", "city"), ("b", "town")}
    assert np.allclose(list(failed.values()), 0.15)
    assert failed
