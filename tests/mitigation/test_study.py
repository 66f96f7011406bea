from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from xgboost import XGBClassifier

import fairaudit
from fairaudit.evidence.split import split
from support import adult, applicants, measured, run, run_to_report

PEOPLE = applicants(4000)
FEATURES = ["skill", "years worked", "job"]
ROLES = {"sensitive": "group", "label": "label", "positive_is": "favorable"}
REFERENCE = ROLES | {"model": "logistic", "features": FEATURES}
BUILT_IN = ["reweighing", "correlation-remover", "quantile-repair", "thresholds", "group-blind"]


def plugin(fit, **fields):
    mitigator = fairaudit.Mitigator(
        **{"name": "mine", "title": "Mine", "meaning": "", "uses_group": "never"} | fields, fit=fit
    )
    return SimpleNamespace(fairaudit_mitigators=fairaudit.hookimpl(lambda: [mitigator]))


def alternative(result, name):
    return next(each for each in result.report.mitigation.alternatives if each.name == name)


@pytest.fixture(scope="module")
def compared():
    return fairaudit.audit(PEOPLE, mitigate=BUILT_IN, **REFERENCE)


def test_mitigating_changes_nothing_about_the_audit_itself(compared):
    plain = fairaudit.audit(PEOPLE, **REFERENCE)
    assert (compared.verdict, compared.complete) == (plain.verdict, True)
    assert [each for each in compared.report.measurements if each.model == "audited"] == plain.report.measurements


@pytest.mark.parametrize("name", BUILT_IN)
def test_the_section_agrees_with_the_ordinary_metrics(compared, name):
    found = alternative(compared, name)
    assert found.chosen.quality.value == measured(compared, "accuracy", attribute=None, model=name).value
    assert found.chosen.gap.value == pytest.approx(
        measured(compared, "demographic_parity_difference", model=name).value
    )
    for change in found.changes:
        before, after = (
            measured(compared, "selection_rate", change.group, model=each) for each in ("unmitigated", name)
        )
        assert (change.people, change.before) == (before.n, before.count)
        assert change.before + change.gained - change.lost == after.count


def test_the_recommendation_is_confirmed_and_a_profile_can_bar_the_group_at_decision_time(compared):
    mitigation = compared.report.mitigation
    assert alternative(compared, mitigation.recommended).confirmed
    assert alternative(compared, "thresholds").ruled_out is None
    Path("strict_law.toml").write_text("bars_group_at_decision = true")
    barred = fairaudit.audit(PEOPLE, mitigate=BUILT_IN, profile="strict_law.toml", **REFERENCE)
    assert alternative(barred, barred.report.mitigation.recommended).uses_group == "training"
    assert "bars" in alternative(barred, "thresholds").ruled_out


def test_nothing_is_recommended_past_the_accuracy_that_the_user_will_give_up():
    result = fairaudit.audit(PEOPLE.assign(label=PEOPLE.decision), mitigate="thresholds", max_loss=0.001, **REFERENCE)
    assert result.report.mitigation.recommended is None
    assert result.report.mitigation.conclusion.startswith("None found")


def test_one_answer_for_everyone_is_no_alternative():
    constant = plugin(lambda training, _: DummyClassifier(strategy="constant", constant=0).fit(training.X, training.y))
    result = fairaudit.audit(PEOPLE, mitigate="mine", plugins=[constant], **REFERENCE)
    assert "little better than a lottery" in alternative(result, "mine").ruled_out
    result = fairaudit.audit(PEOPLE, mitigate="mine", plugins=[constant], volume="free", **REFERENCE)
    assert result.report.mitigation.recommended is None
    assert alternative(result, "mine").confirmed
    assert alternative(result, "mine").levels_down
    (page,) = result.save(format="html")[:1]
    assert "a group is made worse off" in page.read_text(encoding="utf-8")


def test_a_mitigator_that_does_nothing_is_rarely_confirmed():
    def another_sample(training, _):
        return training.estimator.fit(training.X[::2], training.y[::2])

    results = [
        fairaudit.audit(PEOPLE[:1500], mitigate="mine", plugins=[plugin(another_sample)], seed=seed, **REFERENCE)
        for seed in range(8)
    ]
    assert sum(alternative(each, "mine").confirmed for each in results) <= 1


def test_changing_the_held_out_labels_changes_no_fitted_model(compared, monkeypatch):
    def with_wrong_labels(*arguments):
        parts = split(*arguments)
        flipped = 1 - parts.held_out.y
        records = parts.held_out.frame.assign(label=flipped.astype(int))
        return replace(parts, held_out=replace(parts.held_out, y=flipped, frame=records))

    monkeypatch.setattr("fairaudit.evidence.split.split", with_wrong_labels)
    changed = fairaudit.audit(PEOPLE, mitigate=BUILT_IN, **REFERENCE)
    assert measured(changed, "accuracy", attribute=None).value == pytest.approx(
        1 - measured(compared, "accuracy", attribute=None).value
    )
    for name in BUILT_IN:
        assert (changed.models[name].predict(PEOPLE) == compared.models[name].predict(PEOPLE)).all()


def test_strengths_are_chosen_on_people_whom_no_model_was_fitted_on():
    def memorise(training, neighbours):
        return make_pipeline(fairaudit.preprocessing.Encoder(), KNeighborsClassifier(int(neighbours))).fit(
            training.X, training.y
        )

    noise = PEOPLE.assign(label=np.random.default_rng(1).integers(0, 2, len(PEOPLE)))
    result = fairaudit.audit(
        noise,
        mitigate=["mine", "thresholds"],
        plugins=[plugin(memorise, strengths=(1, 5))],
        **REFERENCE | {"model": "boosting"},
    )
    mitigation = result.report.mitigation
    assert (
        max(
            setting.validation_quality
            for each in [mitigation.unmitigated, *mitigation.alternatives]
            for setting in each.settings
        )
        < 0.54
    )


def test_the_same_rows_in_another_order_give_the_same_models(compared):
    shuffled = fairaudit.audit(PEOPLE.sample(frac=1, random_state=1), mitigate=BUILT_IN, **REFERENCE)
    for name in BUILT_IN:
        assert (shuffled.models[name].predict(PEOPLE[::-1])[::-1] == compared.models[name].predict(PEOPLE)).all()


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_saved_model_decides_on_raw_rows_and_audits_again(name):
    raw = PEOPLE.assign(
        label=np.array(["stay", "leave"])[PEOPLE.label],
        job=" " + PEOPLE.job,
        group=PEOPLE.group.where(PEOPLE.age > 30, PEOPLE.group.str.upper()),
    )
    raw.to_csv("people.csv", index=False)
    flags = [
        "--data",
        "people.csv",
        "--sensitive",
        "age:40",
        "--sensitive",
        "group",
        "--label",
        "label",
        "--positive",
        "leave",
        "--positive-is",
        "adverse",
    ]
    features = [part for feature in FEATURES for part in ("--features", feature)]
    run_to_report(
        *flags, *features, "--model", "logistic", "--mitigate", name, "--mitigate-for", "group", "--mitigate-for", "age"
    )
    path = f"fairaudit-report/models/{name}.skops"
    rows = pd.read_csv("people.csv").drop(columns="label")
    model = fairaudit.load_model(path)
    decisions = model.predict(rows)
    assert set(decisions) == {"stay", "leave"}
    assert [model.predict(rows[index : index + 1])[0] for index in range(5)] == list(decisions[:5])
    again = run_to_report(*flags, "--model", path)
    assert measured(again, "adverse_rate", attribute=None).count == (decisions == "leave").sum()
    assert measured(again, "accuracy", attribute=None).count == (decisions == raw.label).sum()
    if name in ("reweighing", "group-blind"):
        assert (model.predict(rows[FEATURES]) == decisions).all()


def test_a_random_rule_gives_a_person_the_same_draw_however_the_file_is_read():
    coarse = PEOPLE.assign(score=(PEOPLE.score * 3).round(), person=[f"P{index:05}" for index in PEOPLE.index])
    coarse.to_csv("people.csv", index=False)
    flags = ["--data", "people.csv", "--sensitive", "group", "--label", "label", "--positive-is", "favorable"]
    for identity in ([], ["--id", "person"]):
        first = run_to_report(*flags, "--score", "score", "--threshold", 2, "--mitigate", "thresholds", *identity)
        assert "random mix" in alternative(first, "thresholds").tables[0].note
        rows = pd.read_csv("people.csv")[["person", "group", "score"] if identity else coarse.columns.drop("label")]
        decisions = fairaudit.load_model("fairaudit-report/models/thresholds.skops").predict(rows)
        again = run_to_report(*flags, "--model", "fairaudit-report/models/thresholds.skops")
        assert measured(again, "accuracy", attribute=None).count == (decisions == coarse.label).sum()
        assert measured(again, "demographic_parity_difference").value < 0.06


@pytest.fixture
def aware():
    columns = make_column_transformer((OneHotEncoder(), ["group"]), (StandardScaler(), ["years worked"]))
    return make_pipeline(columns, LogisticRegression()).fit(PEOPLE[["group", "years worked"]], PEOPLE.label)


def test_unaware_retrains_a_clone_that_cannot_see_the_group(aware):
    result = fairaudit.audit(PEOPLE, model=aware, mitigate=["unaware", "reweighing", "group-blind"], **ROLES)
    assert alternative(result, "unaware").retrained == "a clone of Pipeline"
    alone = LogisticRegression().fit(PEOPLE[["years worked"]], PEOPLE.label).predict(PEOPLE[["years worked"]])
    assert np.mean(result.models["unaware"].predict(PEOPLE[["years worked"]]) == alone) > 0.99
    assert [alternative(result, name).uses_group for name in ("reweighing", "group-blind")] == ["training", "decision"]


def test_with_nothing_to_clone_the_reference_model_is_retrained():
    result = fairaudit.audit(PEOPLE, decision="decision", features=FEATURES, mitigate="reweighing", **ROLES)
    assert alternative(result, "reweighing").retrained == "the reference boosting model"


@pytest.mark.parametrize(
    ("options", "name", "reason"),
    [
        (REFERENCE, "unaware", "sensitive column"),
        (ROLES | {"decision": "decision"}, "reweighing", "No features"),
        (ROLES | {"decision": "decision"}, "thresholds", "no scores"),
        (ROLES | {"label": "skill", "score": "score"}, "thresholds", "quantity"),
        (ROLES | {"label": None, "score": "score"}, "thresholds", "No true outcomes"),
    ],
)
def test_a_mitigator_that_cannot_apply_is_listed_with_the_reason(options, name, reason):
    result = fairaudit.audit(PEOPLE, mitigate=name, **options)
    assert result.complete
    assert reason in result.report.mitigation.not_applicable[0].reason
    assert reason in result.save(format="html")[0].read_text(encoding="utf-8")


def test_a_mitigator_that_raises_does_not_stop_the_rest():
    result = fairaudit.audit(PEOPLE, mitigate=["mine", "reweighing"], plugins=[plugin(lambda *_: 1 / 0)], **REFERENCE)
    assert (result.exit_code, [each.name for each in result.report.failures], list(result.models)) == (
        3,
        ["mine"],
        ["reweighing"],
    )


def test_a_handful_of_people_do_not_decide_the_gap():
    people = PEOPLE.assign(group=PEOPLE.group.mask(PEOPLE.index < 6, "rare").mask(PEOPLE.index == 7, None))
    mitigation = fairaudit.audit(people, mitigate=["thresholds", "group-blind"], **REFERENCE).report.mitigation
    assert mitigation.too_small == ["rare"]
    assert all(each.confirmed for each in mitigation.alternatives)


def test_the_post_processors_on_adult_over_five_seeds():
    rows = adult().drop(columns=["fnlwgt", "race"])
    options = {
        "sensitive": "sex",
        "label": "income",
        "positive": ">50K",
        "positive_is": "favorable",
        "model": "boosting",
    }
    results = [fairaudit.audit(rows, mitigate=["thresholds", "group-blind"], seed=seed, **options) for seed in range(5)]
    for name, gap, accuracy in [("thresholds", 0.025, 0.850), ("group-blind", 0.03, 0.845)]:
        chosen = [alternative(each, name).chosen for each in results]
        assert np.mean([each.gap.value for each in chosen]) <= gap
        assert np.mean([each.quality.value for each in chosen]) >= accuracy


def test_every_mitigator_on_a_small_dataset_through_the_command_line():
    outcome = run("run", "--data", "german", "--model", "logistic", "--mitigate", "all", "--format", "html")
    assert outcome.exit_code == 0, outcome.output
    assert "Less discriminatory alternatives" in Path("fairaudit-report/report.html").read_text(encoding="utf-8")


def test_a_group_with_nobody_held_out_does_not_shift_the_other_groups_names():
    people = applicants(1200).replace({"group": {"a": "b", "b": "c"}})
    people.loc[0, "group"] = "a"
    seen = []

    def fit(training, strength):
        seen.append(pd.Series(training.groups).value_counts())
        return clone(training.estimator).fit(training.X, training.y)

    spy = fairaudit.Mitigator(name="spy", title="Spy", meaning="Looks.", fit=fit, uses_group="training")
    plugin = SimpleNamespace(fairaudit_mitigators=fairaudit.hookimpl(lambda: [spy]))
    roles = {"sensitive": "group", "label": "label", "features": "skill", "positive_is": "favorable"}
    report = fairaudit.audit(people, **roles, model="logistic", mitigate="spy", plugins=[plugin]).report
    assert [group.name for group in report.attributes[0].groups] == ["b", "c"]
    # A group of one counts as unknown to a mitigator.
    assert (report.complete, seen[-1][""], sorted(seen[-1].index)) == (True, 1, ["", "b", "c"])
    assert [each.group for each in report.mitigation.alternatives[0].changes] == ["b", "c"]


def test_a_saved_model_knows_a_code_that_a_reader_turned_into_a_number():
    PEOPLE.replace({"group": {"a": "007", "b": "012"}}).to_csv("people.csv", index=False)
    model = fairaudit.audit("people.csv", score="score", threshold=0.5, mitigate="thresholds", **ROLES).models[
        "thresholds"
    ]
    assert (
        model.predict(pd.read_csv("people.csv")) == model.predict(pd.read_csv("people.csv", dtype={"group": str}))
    ).all()


def test_a_clone_keeps_its_own_classes_and_the_users_threshold():
    frame = PEOPLE.assign(label=np.array(["denied", "approved"])[PEOPLE.label], group=np.arange(len(PEOPLE)) % 2)
    model = LinearSVC(class_weight={"approved": 4, "denied": 1}).fit(frame[["skill"]], frame.label)
    result = fairaudit.audit(frame, model=model, positive="approved", threshold=0.5, mitigate="reweighing", **ROLES)
    assert alternative(result, "reweighing").retrained == "a clone of LinearSVC"
    before, after = (
        measured(result, "selection_rate", attribute=None, model=name).value for name in ("unmitigated", "reweighing")
    )
    assert after == pytest.approx(before, abs=0.02)


def test_an_estimator_that_cannot_be_trained_again_gives_way_to_the_reference_model():
    X = PEOPLE[["skill"]]
    model = XGBClassifier(n_estimators=5, early_stopping_rounds=2).fit(
        X, PEOPLE.label, eval_set=[(X, PEOPLE.label)], verbose=False
    )
    result = fairaudit.audit(PEOPLE, model=model, mitigate="reweighing", **ROLES)
    assert alternative(result, "reweighing").retrained == "the reference boosting model"


def test_labels_that_mostly_the_approved_have_cannot_support_a_comparison():
    people = PEOPLE.assign(label=PEOPLE.label.where((PEOPLE.decision == 1) | (PEOPLE.index % 100 == 0)))
    mitigation = fairaudit.audit(people, score="score", threshold=0.5, mitigate="thresholds", **ROLES).report.mitigation
    assert "do not stand for everyone" in mitigation.conclusion


@pytest.mark.parametrize("sign", [1, -1])
def test_scores_without_a_threshold_are_compared_at_their_best_one(sign):
    people = PEOPLE.assign(label=PEOPLE.skill > 1.5, skill=sign * PEOPLE.skill)
    result = fairaudit.audit(
        people, score="skill", score_direction="high" if sign > 0 else "low", mitigate="thresholds", **ROLES
    )
    assert result.report.mitigation.assumed_threshold == pytest.approx(1.5 * sign, abs=0.02)
    assert measured(result, "accuracy", attribute=None, model="unmitigated").value > 0.99


def test_a_saved_models_text_feature_may_arrive_as_numbers():
    people = PEOPLE.assign(code=np.where(PEOPLE.index % 5, np.where(PEOPLE.skill > 0, "01", "02"), "X"))
    people.to_csv("all.csv", index=False)
    model = fairaudit.audit("all.csv", mitigate="reweighing", **REFERENCE | {"features": "code"}).models["reweighing"]
    digits = people[people.code != "X"]
    assert (model.predict(digits.astype({"code": int})) == model.predict(digits)).all()


def test_a_rare_outcome_with_no_threshold_asks_for_one():
    people = PEOPLE.assign(label=np.random.default_rng(1).random(len(PEOPLE)) < 0.15 * PEOPLE.score)
    assert (
        "--threshold"
        in fairaudit.audit(people, score="score", mitigate="thresholds", **ROLES).report.mitigation.conclusion
    )
