"""--budget: the best scores are positive, and the budget is never overrun."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fairaudit
from fairaudit_plugins.allocation import AllocationModel
from support import applicants, measured, run, run_to_report

ROLES = ["--data", "people.csv", "--sensitive", "group", "--positive-is", "favorable"]
FEATURES = ["skill", "years worked"]
TRAINED = [*ROLES, "--label", "label", "--features", "skill", "--features", "years worked"]


def served(result, model="audited"):
    return measured(result, "selection_rate", attribute=None, model=model).count


def by_group(result):
    return [measured(result, "selection_rate", group).count for group in "ab"]


def write(scores, **more):
    groups = np.resize(["a", "b"], len(scores))
    pd.DataFrame({"group": groups, "score": scores, **more}).to_csv("people.csv", index=False)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--budget", "3"], [1, 2]),
        (["--budget", "30%"], [1, 2]),
        (["--budget", "39.9%"], [1, 2]),
        (["--budget", "3", "--score-direction", "low"], [2, 1]),
        (["--budget", "10"], [5, 5]),
        (["--budget", "100%", "--score-direction", "low"], [5, 5]),
        (["--budget", "500"], [5, 5]),
        (["--budget", "5%"], [0, 0]),
    ],
)
def test_the_best_scores_get_the_places(options, expected):
    write(range(-4, 6))
    assert by_group(run_to_report(*ROLES, "--score", "score", *options)) == expected


@pytest.mark.parametrize(("budget", "expected"), [(1, 1), (2, 1), (3, 1), (4, 4), (5, 4), (6, 6)])
def test_people_who_tie_at_the_cut_off_all_go_without(budget, expected):
    write([9, 5, 5, 5, 1, 1])
    assert served(run_to_report(*ROLES, "--score", "score", "--budget", budget)) == expected


@pytest.mark.parametrize(("budget", "expected"), [("29", [10, 0]), ("30", [10, 20]), ("60%", [40, 20])])
def test_a_counted_row_takes_a_place_for_each_person(budget, expected):
    write([4, 3, 2, 1, 9, 8], n=[10, 20, 30, 40, 0, None])
    assert by_group(run_to_report(*ROLES, "--score", "score", "--count", "n", "--budget", budget)) == expected


def test_a_share_is_of_the_people_who_have_a_score():
    write([1, 2, 3, 4, None, None, None, None])
    assert served(run_to_report(*ROLES, "--score", "score", "--budget", "50%")) == 2


def test_an_adverse_budget_limits_the_adverse_decisions():
    write(range(10))
    result = run_to_report(*ROLES[:-1], "adverse", "--score", "score", "--budget", 3)
    assert measured(result, "adverse_rate", attribute=None).count == 3


@given(
    st.lists(st.tuples(st.integers(-3, 3), st.integers(1, 4)), min_size=2, max_size=12),
    st.integers(1, 30),
    st.sampled_from(["high", "low"]),
    st.sampled_from([pd.DataFrame, pl.DataFrame]),
)
def test_it_agrees_with_serving_a_queue_one_score_at_a_time(rows, budget, direction, engine):
    scores, counts = np.transpose(rows)
    sign = 1 if direction == "high" else -1
    fits = np.array([counts[sign * scores >= sign * score].sum() <= budget for score in scores])
    frame = engine({"group": np.resize(["a", "b"], len(rows)), "score": scores, "n": counts})
    roles = {"sensitive": "group", "score": "score", "count": "n", "positive_is": "favorable"}
    result = fairaudit.audit(frame, **roles, budget=budget, score_direction=direction)
    assert served(result) == counts[fits].sum() <= budget
    in_memory = fairaudit.within_budget(sign * np.repeat(scores, counts), budget / counts.sum())
    assert in_memory.tolist() == np.repeat(fits, counts).tolist()


@pytest.mark.parametrize("budget", ["0", "-3", "0.2", "0%", "120%", "many"])
def test_a_budget_that_is_no_number_of_people_is_refused(budget):
    write(range(10))
    outcome = run("run", *ROLES, "--score", "score", "--budget", budget)
    assert outcome.exit_code == 2
    assert "20%" in outcome.output


@pytest.mark.parametrize(
    "options", [["--decision", "decision"], ["--score", "score", "--threshold", "0.5"], ["--label", "label"]]
)
def test_a_budget_needs_scores_and_no_other_rule(options):
    applicants(100).to_csv("people.csv", index=False)
    outcome = run("run", *ROLES, "--budget", 10, *options)
    assert outcome.exit_code == 2
    assert "--budget" in outcome.output


@pytest.mark.parametrize(("budget", "expected"), [("100", 100), ("20%", 120)])
def test_a_reference_model_spends_the_budget_on_the_held_out_people(budget, expected):
    applicants().to_csv("people.csv", index=False)
    assert served(run_to_report(*TRAINED, "--model", "logistic", "--budget", budget)) == expected


def test_a_users_model_is_ranked_by_its_probabilities():
    people = applicants()
    model = LogisticRegression().fit(people[FEATURES], people.label)
    result = fairaudit.audit(people, sensitive="group", model=model, budget=150, positive_is="favorable")
    top = people.group[np.argsort(-model.predict_proba(people[FEATURES])[:, 1])[:150]]
    assert by_group(result) == [np.sum(top == "a"), np.sum(top == "b")]


def test_alternatives_get_the_same_share_and_their_saved_models_keep_to_it():
    people = applicants()
    people.to_csv("people.csv", index=False)
    names = ["allocation", "reweighing", "thresholds"]
    mitigate = [word for name in names for word in ("--mitigate", name)]
    model = LogisticRegression().fit(people[FEATURES], people.label)
    result = fairaudit.audit(
        people, sensitive="group", label="label", model=model, budget=500, positive_is="favorable", mitigate=names
    )
    assert [served(result, name) for name in ["audited", "unmitigated", *names[:2]]] == [500, 150, 150, 150]
    assert "budget" in result.report.mitigation.not_applicable[0].reason

    run_to_report(*TRAINED, "--model", "logistic", "--budget", "25%", *mitigate)
    for name in names[:2]:
        path = f"fairaudit-report/models/{name}.skops"
        decisions = fairaudit.load_model(path).predict(people)
        assert decisions.sum() == 500
        assert fairaudit.load_model(path).predict(people[:40]).sum() == 10
        outcome = run("run", *ROLES, "--label", "label", "--model", path, "--format", "json", "--out", "again")
        assert outcome.exit_code == 0, outcome.output
        again = fairaudit.AuditResult.load("again/report.json")
        assert by_group(again) == [decisions[people.group == group].sum() for group in "ab"]


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: model,
        lambda model: make_pipeline(StandardScaler(), model),
        lambda model: GridSearchCV(make_pipeline(StandardScaler(), model), {}, cv=2),
    ],
)
def test_a_model_with_its_own_budget_is_not_scored_in_batches(wrap, monkeypatch):
    monkeypatch.setattr("fairaudit.tables.table.BATCH_ROWS", 100)
    people = applicants(600)
    model = wrap(AllocationModel(fairness_weight=0, resource_constraint=50)).fit(people[FEATURES], people.label)
    assert served(fairaudit.audit(people, sensitive="group", model=model, positive_is="favorable")) == 50


def test_a_model_with_its_own_budget_cannot_take_counted_rows_for_people():
    people = applicants(600).assign(n=2)
    model = AllocationModel(fairness_weight=0, resource_constraint=50).fit(people[FEATURES], people.label)
    options = {"sensitive": "group", "model": model, "count": "n", "positive_is": "favorable"}
    with pytest.raises(fairaudit.InputError, match="--budget"):
        fairaudit.audit(people, **options)
    assert served(fairaudit.audit(people, **options, budget=50)) == 50
