"""No file that an audit writes names a person, and no saved model keeps what only a few people have."""

import pickle
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.svm import SVC

import fairaudit
from fairaudit.testing import check_mitigator
from support import UNCHECKED, applicants, mitigator, run

ROLES = {"sensitive": "group", "label": "label", "positive_is": "favorable"}
QUICK = ROLES | {"disable": UNCHECKED}


def people(n=400):
    """Everything that is planted has 'zqxj' in it, or is an account number."""
    frame = applicants(n).drop(columns=["score", "decision"])
    frame["Full name"] = [f"Zqxj{row} Example" for row in range(n)]
    frame["contact"] = [f"zqxj{row}@example.org" for row in range(n)]
    frame["Account No"] = 7_310_000 + 17 * np.arange(n)
    frame["reference"] = np.random.default_rng(0).permutation(n) * 1_000_003 + 4_000_000_000
    frame.loc[:59, "job"] = [f"zqxj trade {row // 4}" for row in range(60)]
    return frame


def content(path):
    if not zipfile.is_zipfile(path):
        return path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        return b"".join(map(archive.read, archive.namelist()))


def names_someone(data):
    return any("zqxj".encode(code) in data.lower() for code in ("utf-8", "utf-32-le"))


def saved(result, name):
    (found,) = [one for one in result.report.mitigation.alternatives if one.name == name]
    return found.not_saved or result.files[found.file]


def unzipped(data, tmp_path):
    (tmp_path / "model.skops").write_bytes(data)
    return content(tmp_path / "model.skops")


def skill(rows):
    return 1 / (1 + np.exp(-2 * rows["skill"]))


@pytest.mark.parametrize("model", [["logistic"], [f"{__name__}:skill", "--threshold", "0.5"]], ids=["reference", "own"])
def test_no_written_file_has_a_planted_identifier(model, tmp_path):
    (frame := people()).to_csv("people.csv", index=False)
    roles = ["--sensitive", "group", "--label", "label", "--positive-is", "favorable", "--model", *model]
    outcome = run("run", "--data", "people.csv", *roles, "--mitigate", "all", "--format", "html,json,csv,junit")
    assert outcome.exit_code == 0, outcome.output
    report = fairaudit.AuditResult.load("fairaudit-report/report.json").report
    assert report.subject.identifiers == ["Full name", "contact", "Account No", "reference"]
    assert [one.not_saved for one in report.mitigation.alternatives if one.not_saved] == []
    files = [path for path in (tmp_path / "fairaudit-report").rglob("*") if path.is_file()]
    assert len([path for path in files if path.suffix == ".skops"]) >= 8
    numbers = [*frame["Account No"], *frame["reference"]]
    spelt = [way for n in numbers for way in (str(n).encode(), np.float64(n).tobytes(), np.int64(n).tobytes())]
    for path in files:
        data = content(path)
        assert not names_someone(data), path.name
        # As text, a number may be a part of some long decimal.
        assert not [way for way in spelt if way in data and not way.isdigit()], path.name
        assert not {way for way in spelt if way.isdigit()} & set(re.findall(rb"(?<![\d.])\d{7,10}\b", data)), path.name
    page = (tmp_path / "fairaudit-report/report.html").read_text(encoding="utf-8")
    assert "Full name, contact, Account No and reference, which identify people" in page


def test_ordinary_columns_stay_features_whatever_their_names():
    random, frame = np.random.default_rng(1), applicants(300)[["group", "label"]]
    frame["income"] = random.choice(np.arange(20_000, 90_000), 300, replace=False)
    frame["price"] = [f"${amount:,}.50" for amount in frame["income"] * 3]
    frame["telephone"] = random.choice(["yes", "none"], 300)
    frame["school name"] = random.choice([f"school {index}" for index in range(30)], 300)
    frame["loan number"] = random.integers(1, 5, 300)
    subject = fairaudit.audit(frame.assign(line=np.arange(300) + 5), model="logistic", **QUICK).report.subject
    assert (subject.model.features, subject.identifiers) == (list(frame.columns[2:]), ["line"])


@pytest.mark.parametrize("dtype", [object, "category"])
def test_a_value_is_rare_by_its_people_and_not_its_rows(dtype, tmp_path):
    frame = people().astype({"job": dtype}).assign(person=np.arange(400))
    frame = frame.loc[frame.index.repeat(12)]
    options = {"model": "boosting", "id": "person", "features": ["skill", "job", "Full name"], **QUICK}
    result = fairaudit.audit(frame, mitigate=["reweighing", "fair-tree", "group-blind"], **options)
    assert len(result.files) == 3
    assert not any(names_someone(unzipped(data, tmp_path)) for data in result.files.values())


def test_a_group_of_a_few_people_is_not_in_a_saved_model(tmp_path):
    frame = applicants(600)
    frame.loc[:3, "group"] = "zqxj"
    result = fairaudit.audit(frame, score="score", threshold=0.5, mitigate="thresholds", **QUICK)
    assert not names_someone(unzipped(saved(result, "thresholds"), tmp_path))
    model = result.models["thresholds"]
    assert model.predict(frame.assign(group="zqxj")).tolist() == model.predict(frame.assign(group=None)).tolist()


def pipeline(frame, *steps, last=None):
    columns = make_column_transformer(*steps, ("passthrough", ["skill"]))
    names = ["skill", *(name for _, own in steps for name in ([own] if isinstance(own, str) else own))]
    return make_pipeline(columns, last or LogisticRegression()).fit(frame[names], frame["label"])


def test_a_clone_of_the_users_pipeline_does_not_learn_rare_values(tmp_path):
    frame = people()
    result = fairaudit.audit(frame, model=pipeline(frame, (OneHotEncoder(), ["job"])), mitigate="reweighing", **QUICK)
    assert not names_someone(unzipped(saved(result, "reweighing"), tmp_path))
    assert len(fairaudit.load_model(tmp_path / "model.skops").predict(frame)) == len(frame)


def day(rows):
    return pd.to_datetime(rows["applied"]).dt.dayofyear.to_frame() / 365


def test_a_column_that_the_users_pipeline_parses_reaches_its_clone_whole():
    frame = people().assign(applied=pd.date_range("2026-01-01", periods=400).astype(str))
    model = pipeline(frame, (FunctionTransformer(day), ["applied"]))
    result = fairaudit.audit(frame, model=model, mitigate="reweighing", **QUICK)
    assert result.report.mitigation.alternatives[0].retrained == "a clone of Pipeline"
    assert isinstance(saved(result, "reweighing"), bytes)


@pytest.mark.parametrize(
    ("steps", "last", "name", "reason"),
    [
        ([], KNeighborsClassifier(), "quantile-repair", "KNeighborsClassifier holds the rows"),
        ([], KNeighborsClassifier(), "thresholds", "KNeighborsClassifier holds the rows"),
        ([], SVC(), "reweighing", "SVC holds the rows"),
        ([(CountVectorizer(), "Full name")], None, "reweighing", "CountVectorizer holds the rows or the words"),
        ([(OneHotEncoder(), ["Full name"])], None, "thresholds", "values of Full name that fewer than 5 people"),
    ],
)
def test_a_model_that_holds_people_is_saved_only_on_request(steps, last, name, reason):
    frame = people()
    options = QUICK | {"model": pipeline(frame, *steps, last=last), "mitigate": name}
    result = fairaudit.audit(frame, **options)
    assert reason in saved(result, name) and "--save-personal" in saved(result, name)
    assert (result.files, list(result.models)) == ({}, [name])
    assert isinstance(saved(fairaudit.audit(frame, save_personal=True, **options), name), bytes)


def test_a_model_that_could_not_be_loaded_is_not_saved():
    def skill(rows):
        return rows["skill"] / 10

    for function, name in [(lambda rows: rows["skill"], "<lambda>"), (skill, "skill")]:
        result = fairaudit.audit(applicants(400), model=function, threshold=0, mitigate="thresholds", **QUICK)
        assert saved(result, "thresholds").startswith(f"It holds {name}, which could not be loaded again.")


def test_the_contract_catches_a_mitigator_that_keeps_rare_values():
    def fit(training, strength):
        encoder = OneHotEncoder(handle_unknown="ignore")
        last = LogisticRegression() if training.task == "classification" else Ridge()
        return make_pipeline(make_column_transformer((encoder, ["job"])), last).fit(training.X, training.y)

    with pytest.raises(AssertionError, match="keeps a value of 'job' that fewer than 5 people have"):
        check_mitigator(mitigator(fit))


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_a_retrained_booster_does_not_list_rare_categories(library):
    frame, module = people(), pytest.importorskip(library)
    X = frame[["skill", "job"]].astype({"job": "category"})
    model = (
        module.LGBMClassifier(verbose=-1) if library == "lightgbm" else module.XGBClassifier(enable_categorical=True)
    )
    result = fairaudit.audit(frame, model=model.fit(X, frame["label"]), mitigate="reweighing", **QUICK)
    assert result.report.mitigation.alternatives[0].retrained.startswith("a clone")
    assert not names_someone(pickle.dumps(result.models["reweighing"].estimator.estimator_.estimator_))
    assert len(result.models["reweighing"].predict(frame)) == len(frame)


def test_names_and_long_numbers_are_found_where_people_repeat_and_nothing_is_named_like_an_id():
    frame = people(150).rename(columns={"Full name": "who", "Account No": "extra"}).drop(columns="contact")
    subject = fairaudit.audit(frame.loc[frame.index.repeat(8)], model="logistic", **QUICK).report.subject
    assert subject.identifiers == ["who", "reference"]
