"""A group within a stratum, and the group that the others are compared with."""

import numpy as np
import pandas as pd
import pytest

import fairaudit
from fairaudit import InputError
from fairaudit.evidence import rows
from support import UNCHECKED, Probe, applicants, audit_selections, measured, offering, selections

ROLES = {"sensitive": "group", "label": "label", "positive_is": "favorable", "disable": UNCHECKED}


def evidence_by_job(people, form, **options):
    if form == "file":
        people.to_csv("people.csv", index=False)
    probe = Probe()
    roles = ROLES | {"decision": "decision", "score": "score", "strata": "job", "count": "n"} | options
    fairaudit.audit("people.csv" if form == "file" else people, plugins=offering(probe), **roles)
    return probe.seen[0]


@pytest.fixture
def people():
    """Each has a score of their own. Group b has no clerks, so its strata are not numbered as a's are."""
    people = applicants(900, seed=3).assign(n=np.random.default_rng(3).integers(1, 4, 900))
    people["score"] = people["score"].rank(method="first") / 1000
    return people[(people["group"] == "a") | (people["job"] != "clerk")]


def parts(evidence):
    found = {}
    for group in evidence.attributes[0].groups:
        for part in map(group.within, range(len(group.strata[0]))):
            found[group.name, part.stratum] = part
    return found


@pytest.mark.parametrize("form", ["frame", "file"])
def test_a_group_within_a_stratum_has_that_stratums_rows_decisions_and_counts(people, form):
    found, expected = parts(evidence_by_job(people, form)), dict(list(people.groupby(["group", "job"])))
    assert found.keys() == expected.keys()
    for key, own in expected.items():
        part, own = found[key], own.sort_values("score")
        assert part.rows.score == pytest.approx(own["score"].to_numpy())
        assert (part.rows.label.tolist(), part.rows.weight.tolist()) == (own["label"].tolist(), own["n"].tolist())
        assert part.decisions == own["n"].groupby(own["decision"].astype(str)).sum().to_dict()
        assert (part.counts.people, part.counts.tp) == (own["n"].sum(), own["n"] @ (own["label"] * own["decision"]))
        assert part.scores.mean == pytest.approx(np.average(own["score"], weights=own["n"]))


def test_a_group_within_several_strata_has_their_rows_and_a_count_for_each(people):
    group = evidence_by_job(people, "frame").attributes[0].groups[0]
    part, own = group.within(np.array([0, 2])), people.query("group == 'a' and job != 'driver'")
    assert part.rows.score == pytest.approx(np.sort(own["score"]))
    assert part.counts.people.tolist() == own.groupby("job")["n"].sum().tolist()
    assert sum(part.decisions.values()) == own["n"].sum()


@pytest.mark.parametrize("form", ["frame", "file"])
def test_in_a_sample_the_rows_are_some_of_the_stratums_and_the_counts_are_exact(people, form, monkeypatch):
    monkeypatch.setattr(rows, "MAX_ROWS", 300)
    evidence = evidence_by_job(people, form)
    found = parts(evidence)
    assert sum(len(part.rows) for part in found.values()) == len(evidence.rows) < 400
    for key, own in people.groupby(["group", "job"]):
        assert set() < set(found[key].rows.score.round(3)) < set(own["score"].round(3))
        assert found[key].counts.favorable == own["n"] @ own["decision"]


def references(result):
    """For each model and attribute, the groups that impact ratios are taken against."""
    ratios = result.measurements.query("metric == 'impact_ratio'")
    return ratios.groupby(["model", "attribute"])["reference"].agg(set).to_dict()


MITIGATED = {"decision": "decision", "score": "score", "mitigate": "thresholds"}


@pytest.mark.parametrize("reference", ["group = 1", "group=1.0", "GROUP=1", {"group": 1.0}])
def test_every_spelling_of_a_reference_is_kept_on_the_held_out_people(reference):
    people = applicants(400).replace({"group": {"a": 0, "b": 1}})
    found = references(fairaudit.audit(people, reference=reference, **ROLES, **MITIGATED))
    assert found == {(model, "group"): {"1"} for model in ("audited", "unmitigated", "thresholds")}


@pytest.mark.parametrize(("share", "is_refused"), [(0.05, False), (0.051, True)])
def test_exclude_below_may_not_cover_a_named_reference(share, is_refused):
    frame, options = (
        selections(a=(200, 500), b=(300, 450), c=(25, 50)),
        {"exclude_below": share, "reference": "group=c"},
    )
    if is_refused:
        with pytest.raises(InputError, match=r"--exclude-below 0.051 would leave out c, which --reference names"):
            audit_selections(frame, **options)
    else:
        assert measured(audit_selections(frame, **options), "impact_ratio", "a").value == pytest.approx(0.8)


def test_in_an_intersection_the_named_reference_is_kept_however_small():
    sides = {"young": selections(a=(10, 20), b=(200, 500)), "old": selections(a=(300, 500), b=(5, 20))}
    frame = pd.concat([side.assign(age=age) for age, side in sides.items()])
    result = audit_selections(frame, sensitive=["group", "age"], reference=["group=a", "age=young"], exclude_below=0.1)
    both = result.report.attributes[-1]
    assert (both.reference, [group.name for group in both.groups if group.excluded]) == ("a & young", ["b & old"])
    assert measured(result, "impact_ratio", "b & young", "group & age").value == pytest.approx(0.8)


def barely_a_tenth():
    """Group c is 10.25% of the people, and under the seed of 0 only 10% of the held-out ones."""
    people = applicants(400)
    people.loc[:40, "group"] = "c"
    return people, {"reference": "group=c", "exclude_below": 0.1025}


def test_on_the_held_out_people_the_named_reference_is_kept_though_it_falls_under_the_share():
    people, options = barely_a_tenth()
    result = fairaudit.audit(people, **ROLES, **MITIGATED, **options)
    assert measured(result, "selection_rate", "c", model="unmitigated").n < 0.1025 * result.report.mitigation.held_out
    assert list(references(result).values()) == [{"c"}] * 3


def test_a_reference_models_audited_people_are_the_held_out_ones_so_there_it_is_refused_and_not_replaced():
    people, options = barely_a_tenth()
    with pytest.raises(InputError, match="would leave out c, which --reference names"):
        fairaudit.audit(people, model="logistic", features="skill", **ROLES, **options)
