"""'approved' as favorable and 'denied' as adverse give one verdict."""

import numpy as np
import pandas as pd
import pytest

import fairaudit
from fairaudit.profiles import built_in
from support import audit_selections, public_file, selections

#: Their law names the selection rate, and they check the adverse ratio only for a decision that is itself a harm.
EMPLOYMENT = {"us-employment", "nyc-ll144"}


def verdicts(result):
    """Each check's verdict on each group, with a rate of errors named as it is when approval is positive."""
    mirror = {"true_positive_rate_difference": "false_positive_rate_difference"}
    mirror |= {"false_positive_rate_ratio": "false_negative_rate_ratio"}
    mirror |= {"false_positive_rate_difference": "true_positive_rate_difference"}
    if result.report.profile.name == "us-health":
        mirror["false_positive_rate_difference"] = "false_negative_rate_difference"
    names = mirror if result.report.subject.positive_is == "adverse" else {}
    checked = [(found.metric.removeprefix("stratified_"), found) for found in result.report.measurements]
    return {(names.get(name, name), found.group): found.verdict for name, found in checked if found.verdict}


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("profile", sorted(built_in().keys() - EMPLOYMENT))
def test_every_check_gives_the_same_verdicts(profile, seed):
    random, n = np.random.default_rng(seed), 3000
    group, job = random.choice(["a", "b", "c"], n, p=[0.6, 0.35, 0.05]), random.choice(["x", "y"], n)
    merit = random.normal(random.uniform(-1.5, 1.5), 1, n)
    score = (merit + random.normal(0, 0.7, n) - random.uniform(0, 0.5) * (group == "b")).round()
    frame = pd.DataFrame({"group": group, "job": job, "repaid": merit > 0, "approved": score >= 0, "score": score})
    frame = frame.assign(defaulted=~frame.repaid, denied=~frame.approved, risk=-score)
    options = {"sensitive": "group", "profile": profile, "reference": "group=a", "strata": "job" if seed % 2 else None}
    good = fairaudit.audit(
        frame, decision="approved", label="repaid", score="score", positive_is="favorable", **options
    )
    bad = fairaudit.audit(frame, decision="denied", label="defaulted", score="risk", positive_is="adverse", **options)
    assert (good.verdict, verdicts(good)) == (bad.verdict, verdicts(bad))
    assert verdicts(good)


def test_a_rare_harm_fails_when_the_column_records_the_benefit():
    assert audit_selections(selections(a=(980, 1000), b=(920, 1000))).verdict == "fail"


def test_lending_checks_the_denial_ratio_however_common_denials_are():
    frame = selections(a=(45_000, 100_000), b=(40_000, 100_000))
    checks = audit_selections(frame, profile="us-lending", reference="group=a").report.checks
    assert [check.metric for check in checks] == ["impact_ratio", "adverse_ratio"]


def test_the_boston_mortgage_decisions_fail_both_ways():
    options = {"profile": "us-lending", "sensitive": "afam", "reference": "afam=no", "decision": "deny"}
    options |= {"strata": ["chist", "mhist", "phist", "insurance", "selfemp"]}
    denied = fairaudit.audit(public_file("boston_hmda.csv"), positive_is="adverse", **options)
    approved = fairaudit.audit(public_file("boston_hmda.csv"), positive="no", positive_is="favorable", **options)
    assert denied.verdict == approved.verdict == "fail"
