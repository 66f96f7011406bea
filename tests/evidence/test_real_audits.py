"""Unknown groups, weights, probabilities, exclusions and many strata."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import fairaudit
from support import applicants, audit_selections, measured, selections

ROLES = {"sensitive": "group", "decision": "decision", "positive_is": "favorable"}


def test_the_bounds_agree_with_placing_the_unknown_people_every_way():
    frame = selections(a=(30, 50), b=(25, 50), **{"": (3, 7)})
    ratios = [
        (25 + kb) / (50 + kb + nb) / ((30 + ka) / (50 + ka + na))
        for ka, kb, na, nb in product(range(4), range(4), range(5), range(5))
        if ka + kb <= 3 and na + nb <= 4
    ]
    result = audit_selections(frame)
    found = measured(result, "impact_ratio", "b")
    assert (found.unknown_low, found.unknown_high) == pytest.approx((min(ratios), max(ratios)))
    assert "could move the result for b across the limit" in result.report.cautions[0]


def test_excluded_rows_are_counted_and_take_no_part():
    people = applicants().assign(n=2, status=lambda frame: np.where(frame.age > 60, " withdrew", "Active"))
    people["score"] = people.score.astype(str).mask(people.age > 60, "no score")
    people.to_csv("data.csv", index=False)
    options = {"sensitive": "group", "score": "score", "count": "n", "positive_is": "favorable"}
    result = fairaudit.audit("data.csv", exclude="Status=Withdrew", **options)
    assert result.report.measurements == fairaudit.audit(people[people.age <= 60], **options).report.measurements
    gone = int((people.age > 60).sum())
    assert (result.report.rows.read, result.report.rows.left_out[0].count, result.report.people.left_out[0].count) == (
        2000,
        gone,
        2 * gone,
    )
    with pytest.raises(fairaudit.InputError, match="Did you mean 'withdrew'"):
        fairaudit.audit("data.csv", exclude="status=withdraw", **options)


def test_weights_move_the_estimate_and_their_scale_changes_nothing():
    people = applicants().assign(w=lambda frame: frame.age / 7)
    options = {
        "sensitive": "group",
        "score": "score",
        "label": "label",
        "strata": "job",
        "weight": "w",
        "positive_is": "favorable",
    }
    result, scaled = (
        fairaudit.audit(people.assign(w=people.w * scale), threshold=0.5, **options) for scale in (1, 1000)
    )
    pd.testing.assert_frame_equal(result.measurements, scaled.measurements, rtol=1e-6)
    rows = people[people.group == "a"]
    rate = measured(result, "selection_rate", "a")
    assert (rate.value, rate.n) == (pytest.approx(np.average(rows.score >= 0.5, weights=rows.w)), len(rows))
    rates = [measured(result, "selection_rate", group).value for group in "ab"]
    assert measured(result, "parity_score").value == pytest.approx(np.sqrt(np.prod(rates)) / np.mean(rates))
    assert measured(result, "mean_prediction", "a").value == pytest.approx(np.average(rows.score, weights=rows.w))


def test_weighted_intervals_cover_when_the_heavy_weights_fall_on_the_selected():
    """Selected people are sampled at a tenth of the others' rate, and weighted back."""
    random, groups = np.random.default_rng(0), 400
    population = pd.DataFrame(
        {"group": np.repeat(np.arange(groups), 1000), "decision": random.random(groups * 1000) < 0.3}
    )
    population["w"] = np.where(population.decision, 50, 5)
    sample = population[random.random(len(population)) < 1 / population.w]
    found = (
        fairaudit.audit(sample, weight="w", **ROLES)
        .measurements.query("metric == 'selection_rate'")
        .dropna(subset="group")
    )
    assert ((found.low <= 0.3) & (found.high >= 0.3)).mean() >= 0.93


def bisg(seed, cause, n=6000):
    """Outcomes follow the true group, or only what the probabilities were made from, or neither."""
    random = np.random.default_rng(seed)
    chances = random.dirichlet([1.2, 0.5, 0.4], n)
    true = np.eye(3)[(random.random((n, 1)) > chances.cumsum(axis=1)).sum(axis=1)]
    rate = {"group": true, "place": chances, "nothing": np.full((n, 3), 1 / 3)}[cause] @ [0.6, 0.36, 0.55]
    frame = pd.DataFrame(chances, columns=["white", "black", "other"]).assign(decision=random.random(n) < rate)
    members = true if cause == "group" else chances
    truth = rate @ members / members.sum(axis=0)
    return frame, truth[1] / truth[0]


@pytest.mark.parametrize("cause", ["group", "place", "nothing"])
def test_intervals_on_estimated_groups_cover_the_true_ratio(cause):
    covered, verdicts = [], set()
    for seed in range(40):
        frame, truth = bisg(seed, cause)
        options = {"decision": "decision", "positive_is": "favorable", "reference": "estimated group=White"}
        result = fairaudit.audit(frame, group_probability=["White=white", "Black=black"], **options)
        found = measured(result, "impact_ratio", "Black", "estimated group")
        covered.append(found.low <= truth <= found.high)
        verdicts.add(result.verdict)
    assert np.mean(covered) >= 0.93
    assert ("fail" if cause == "nothing" else "pass") not in verdicts


def test_certain_probabilities_give_the_estimates_of_known_groups():
    people = applicants().assign(a=lambda frame: (frame.group == "a") * 1.0, b=lambda frame: 1 - frame.a)
    people.loc[:9, ["group", "a", "b"]] = None
    options = {"score": "score", "threshold": 0.5, "label": "label", "positive_is": "favorable"}
    result = fairaudit.audit(people, sensitive="group", group_probability=["a", "b"], **options)
    assert result.complete
    for metric in ("impact_ratio", "false_positive_rate", "standardized_mean_difference"):
        assert measured(result, metric, "b", "estimated group").value == pytest.approx(
            measured(result, metric, "b").value
        )
    assert measured(result, "selection_rate", "(unknown)", "estimated group").n == 10
    result.save(format="html")
    with pytest.raises(fairaudit.InputError, match="divide them by 100"):
        fairaudit.audit(people.assign(a=people.a * 100), group_probability=["a", "b"], **options)


@pytest.mark.parametrize(("effect", "verdict"), [(1, "pass"), (0.6, "fail")])
def test_thousands_of_sparse_strata(effect, verdict):
    random, n = np.random.default_rng(0), 40_000
    job = random.integers(0, 8000, n)
    ease = random.uniform(0.1, 0.9, 8000)[job]
    group = np.where(random.random(n) < ease, "a", "b")
    frame = pd.DataFrame(
        {"job": job, "group": group, "decision": random.random(n) < ease * np.where(group == "b", effect, 1)}
    )
    result = fairaudit.audit(frame, strata="job", **ROLES)
    found = measured(result, "stratified_impact_ratio", "b")
    assert measured(result, "impact_ratio", "b").value < 0.7
    assert found.low < effect < found.high
    assert result.verdict == verdict


def test_a_group_with_no_decisions_is_named_and_blocks_a_pass():
    frame = selections(a=(5000, 10_000), b=(5000, 10_000), c=(900, 2000))
    result = audit_selections(frame.assign(decision=frame.decision.mask(frame.group == "c")))
    assert result.verdict == "inconclusive"
    assert (
        "2,000 people have nothing to audit and were left out, most often in c (2,000 of 2,000)"
        in result.report.cautions[0]
    )


def test_a_like_for_like_pass_cannot_rest_on_a_minority_of_the_people():
    parts = {"x": {"a": (300, 600), "b": (300, 600)}, "y": {"a": (900, 1000)}, "z": {"b": (100, 1000)}}
    result = audit_selections(
        pd.concat([selections(**groups).assign(job=job) for job, groups in parts.items()]), strata="job"
    )
    assert result.verdict == "inconclusive"
    assert any("could not be compared like with like" in each for each in result.report.cautions)


def test_like_for_like_bounds_are_the_pooled_ones_in_a_single_stratum():
    result = audit_selections(selections(a=(30, 50), b=(25, 50), **{"": (3, 7)}).assign(job="x"), strata="job")
    pooled, within = (measured(result, name, "b") for name in ("impact_ratio", "stratified_impact_ratio"))
    assert (within.unknown_low, within.unknown_high) == pytest.approx((pooled.unknown_low, pooled.unknown_high))


def test_an_unknown_value_can_be_tied_to_one_column():
    frame = selections(**{"1": (30, 50), "2": (25, 50), "9": (3, 7)}).assign(race=list("198888"))
    report = audit_selections(frame, sensitive=["group", "race"], unknown="Group=9").report
    assert [[each.name for each in one.groups] for one in report.attributes[:2]] == [
        ["1", "2", "(unknown)"],
        ["1", "8", "9"],
    ]
    with pytest.raises(fairaudit.InputError, match="Did you mean 'group'"):
        audit_selections(frame, unknown="grup=9")


def test_an_estimated_group_with_few_decisions_blocks_a_pass():
    rows = [(1, 0, 1, 400), (1, 0, 0, 400), (1, 0, None, 9000), (0, 1, 1, 4000), (0, 1, 0, 4000)]
    frame = pd.DataFrame(rows, columns=["b", "w", "decision", "n"])
    assert audit_selections(frame, sensitive=[], group_probability=["b", "w"]).verdict == "inconclusive"


@pytest.mark.parametrize("unknown", ["age=999", "age:40=999"])
def test_an_unknown_code_in_a_banded_column(unknown):
    people = applicants().assign(age=lambda frame: frame.age.mask(frame.index < 31, 999))
    result = fairaudit.audit(people, unknown=unknown, **ROLES | {"sensitive": "age:40"})
    assert measured(result, "selection_rate", "(unknown)", "age").n == 31


def test_a_label_of_ticks_and_blanks():
    people = applicants()
    ticks = people.assign(**{name: people[name].map({1: "yes"}) for name in ("label", "decision")})
    with pytest.raises(fairaudit.InputError, match="--negative"):
        fairaudit.audit(ticks.assign(decision=people.decision), label="label", **ROLES)
    expected = fairaudit.audit(people, label="label", **ROLES).report.measurements
    assert fairaudit.audit(ticks, label="label", negative="", **ROLES).report.measurements == expected
