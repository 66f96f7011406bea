"""No option is ignored: of any two, both take effect, or the audit refuses one by name, or page 1 says so.

A new option needs an entry in SETTINGS, and is then tried beside every other.
"""

import re
import shutil
import sqlite3
import zlib
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
import skops.io

import fairaudit
from fairaudit import Caution, Config, InputError
from fairaudit.config import flag
from fairaudit.mitigation import search
from fairaudit.registry import Registry
from support import Probe, mitigator, plugin

SHARES = [0.35, 0.35, 0.1, 0.1, 0.1]


def people(seed, n=160):
    """The label is likeliest at both ends of the score, so that neither direction is refused as the wrong one."""
    random = np.random.default_rng(seed)
    # Such fractions add up exactly in any order, so two outcomes never differ by rounding alone.
    skill = random.integers(0, 1024, n) / 1024
    return pd.DataFrame(
        {
            "sex": random.choice(["F", "M", "X", "withheld", "declined"], n // 2, p=SHARES).repeat(2),
            "race": random.choice(["a", "b"], n),
            "job": random.choice(["clerk", "nurse"], n),
            "site": random.choice(["open", "closed"], n, p=[0.9, 0.1]),
            "person": np.arange(n) // 2,
            "skill": skill,
            "score": skill,
            "decision": (skill > 0.5).astype(int),
            "label": (label := (random.random(n) < np.where(abs(skill - 0.5) > 0.25, 0.95, 0.05)).astype(int)),
            "graded": np.where(label, 1, random.choice([0, 2], n)),
            "chance": random.integers(0, 9, n) / 8,
            "weight": random.integers(2, 9, n) / 4,
            "n": random.integers(1, 3, n),
            "taken": random.integers(0, 2, n),
            "day": random.choice(["2026-01-05", "2026-02-05", "2026-03-05"], n),
            "born": random.choice(["1960-01-01", "1990-01-01"], n // 2).repeat(2),
        }
    )


class Scorer:
    def __call__(self, rows):
        return rows["skill"]


class Lottery:
    """Decides by the last column that it is given."""

    def decision_function(self, X):
        return np.array([zlib.crc32(str(value).encode()) % 1000 / 1000 for value in X.iloc[:, -1].tolist()])

    def predict(self, X):
        return (self.decision_function(X) > 0.5).astype(int)


class Hoarder(Lottery):
    def __init__(self):
        self.X_train_ = [[1.0]]


def ask_further(evidence):
    model = evidence.model
    if isinstance(model.estimator, Scorer):
        model.output(pd.DataFrame(-1.0, [0], model.features))
    return []


class Notes(fairaudit.Options):
    section: ClassVar[str] = "notes"
    first: str = ""
    second: str = ""


def notes(evidence):
    return [Caution(text=text) for _, text in evidence.config.options_for(Notes) if text]


def halves(evidence):
    """For speed, not when a model takes every column."""
    return [Caution(text=f"One half is {evidence.halves.held_out.tolist()}.")] if len(evidence.features) == 1 else []


PLUGIN = plugin(
    fairaudit_metrics=lambda: [
        Probe(name="notes", look=notes, options=Notes, on_alternatives=False),
        Probe(name="halves", look=halves, needs={"features"}, on_alternatives=False),
        Probe(name="specialist", on_request=True),
        Probe(name="asker", look=ask_further, needs={"model"}, on_alternatives=False),
    ],
    fairaudit_mitigators=lambda: [
        mitigator(lambda training, strength: Lottery(), name="by-group", needs=set(), uses_group="decision"),
        mitigator(lambda training, strength: Hoarder(), name="hoarder", needs=set(), uses_group="decision"),
    ],
)


@dataclass(frozen=True)
class Setting:
    """A value that changes a small audit, and what it takes to do so."""

    value: Any
    #: Other options, at their own settings. A model that gives scores stands in for "score".
    needs: tuple[str, ...] = ()
    #: Other options, at a value that replaces their own setting.
    given: dict[str, Any] = field(default_factory=dict)


#: For speed, few metrics stay on. The last is the one that --score-direction bears on beside recorded decisions.
ON = ["impact_ratio", "stratified_impact_ratio", "selection_rate", "adverse_rate", "lowest_impact_ratio"]
OFF = [name for name in Registry().metrics if name not in ON]
CHECK = 'checks = [{metric = "impact_ratio", at_least = 0.8}]'
TABLE, LATER = pl.from_pandas(people(0)), pl.from_pandas(people(1))
#: Where an option that is dropped falls back to. Without a score or a model, the recorded decisions are audited.
BASE = {"data": TABLE, "sensitive": "sex", "positive_is": "favorable", "format": "json"}
BASE |= {"profile": "plain.toml", "disable": OFF}
MITIGATED = ("mitigate", "label")
SETTINGS = {
    "data": Setting(LATER),
    "sheet": Setting("later", given={"data": "book.xlsx"}),
    "table": Setting("later", given={"data": "book.db"}),
    "query": Setting("SELECT * FROM later", given={"data": "book.db"}),
    "encoding": Setting("cp1250", given={"data": "text.csv"}),
    "sensitive": Setting(["sex", "race"]),
    "group_probability": Setting("chance"),
    "label": Setting("label"),
    "decision": Setting("decision"),
    "score": Setting("score"),
    "threshold": Setting(0.4, ("score",)),
    "budget": Setting("30%", ("score",)),
    "score_direction": Setting("low", ("score",)),
    "model": Setting(Scorer()),
    "features": Setting("skill"),
    "positive": Setting("0", ("label",)),
    "negative": Setting("2", given={"label": "graded"}),
    "positive_is": Setting("adverse"),
    "task": Setting("regression", ("label", "score")),
    "reference": Setting("sex=F"),
    "unknown": Setting("withheld"),
    "known": Setting("declined"),
    "exclude": Setting("site=closed"),
    "where": Setting("skill > 0.05"),
    "recode": Setting({"sex": {"X": "Q"}}),
    "one_per_person": Setting("last", ("id",)),
    "time": Setting("day", ("id", "one_per_person")),
    "as_of": Setting("2026-06-30", given={"sensitive": ["sex", "race", "born"]}),
    "exclude_below": Setting(0.2),
    "weight": Setting("weight"),
    "count": Setting("n"),
    "selected": Setting("taken", ("count",)),
    "strata": Setting("job"),
    "profile": Setting("highest.toml"),
    "mitigate": Setting("by-group", ("label",)),
    "mitigate_for": Setting("race", (*MITIGATED, "sensitive")),
    "candidate": Setting("chance"),
    "volume": Setting("free", MITIGATED),
    "quality": Setting("auc", (*MITIGATED, "score", "threshold")),
    "constraint": Setting("equal-opportunity", MITIGATED),
    "tolerance": Setting(0.3, MITIGATED),
    "max_loss": Setting(0.001, MITIGATED),
    "save_personal": Setting(True, MITIGATED, given={"mitigate": "hoarder"}),
    "call_budget": Setting(0, ("model",)),
    "id": Setting("person"),
    "allow_pickle": Setting(True, given={"model": "model.joblib"}),
    "trust": Setting(f"{__name__}.Scorer", given={"model": "model.skops"}),
    "out": Setting("elsewhere"),
    "format": Setting("json,csv"),
    "baseline": Setting("earlier/report.json"),
    "fail_on": Setting("inconclusive"),
    "disable": Setting([*OFF, "adverse_rate"]),
    "require": Setting("specialist"),
    "set": Setting("notes.first=From the flag."),
    "templates": Setting("brand", given={"format": "html"}),
    "seed": Setting(1, ("features",)),
    "wording": Setting({"people": "applicants"}),
    "engagement": Setting({"auditor": "An auditor"}),
    "accepted": Setting(
        [
            {
                "attribute": "sex",
                "group": "F",
                "metric": "impact_ratio",
                "reason": "r",
                "approver": "a",
                "until": "2999-01-01",
            }
        ]
    ),
    "options": Setting({"notes": {"second": "From the file."}}),
}
OPTIONS = list(Config.model_fields)
MITIGATION = ["mitigate_for", "constraint", "tolerance", "max_loss", "save_personal", "volume", "quality"]

#: For an option beside another, the words with which page 1 may say that it had no effect.
TOLD = {("reference", "profile"): "--reference had no effect"} | {
    (option, obstacle): f"--mitigate cannot be used with {flag(obstacle)}"
    for option in ("mitigate", *MITIGATION)
    for obstacle in ("weight", "group_probability")
}
#: Each permits one kind of model file and asks for nothing. An audit has one model, so one of the two is not called on.
PERMISSIONS = {"allow_pickle", "trust"}


class Outcome(NamedTuple):
    #: The report, the files and the exit code, less anything that only says that an option was idle.
    effect: Any
    refusal: str = ""
    idle: str = ""


def audit(options):
    try:
        result = fairaudit.audit(plugins=[PLUGIN], **options)
        written = result.save()
    except InputError as error:
        return Outcome(str(error), refusal=str(error))
    report = result.report
    assert report.complete, report.failures
    idle = [caution for caution in report.cautions if "had no effect" in caution]
    content = {"cautions": [caution for caution in report.cautions if caution not in idle]}
    if report.mitigation and not report.mitigation.alternatives:
        idle.append(report.mitigation.conclusion)
        content["mitigation"] = None
    text = report.model_copy(update=content).model_dump_json(exclude={"settings", "created"})
    # The files repeat the settings, so only their names count, and whose template a page is from.
    files = {str(path): path.suffix == ".html" and path.read_bytes() == b"Branded" for path in written}
    return Outcome((hash(text), files, result.exit_code), idle=" ".join(idle))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("options")
    with pd.ExcelWriter(folder / "book.xlsx") as book:
        people(0).to_excel(book, sheet_name="first", index=False)
        people(1).to_excel(book, sheet_name="later", index=False)
    with closing(sqlite3.connect(folder / "book.db")) as database:
        people(0).to_sql("first", database, index=False)
        people(1).to_sql("later", database, index=False)
    people(0).replace("M", "Mužský ř").to_csv(folder / "text.csv", index=False, encoding="cp1250")
    joblib.dump(Scorer(), folder / "model.joblib")
    skops.io.dump(Scorer(), folder / "model.skops")
    (folder / "plain.toml").write_text(CHECK)
    (folder / "highest.toml").write_text(f'reference = "highest"\n{CHECK}')
    (folder / "brand").mkdir()
    (folder / "brand/report.html").write_text("Branded")
    fairaudit.audit(**BASE | {"profile": folder / "plain.toml"}, decision="decision").save(folder / "earlier")
    return folder


OUTCOMES = {}


@pytest.fixture
def outcome(folder, _in_an_empty_folder, monkeypatch):
    monkeypatch.chdir(folder)
    # For speed, one fold validates a mitigator.
    monkeypatch.setattr(search, "ENOUGH_TO_VALIDATE", 1)

    def outcome(options):
        key = repr(
            sorted((name, id(value) if isinstance(value, pl.DataFrame) else value) for name, value in options.items())
        )
        if key not in OUTCOMES:
            OUTCOMES[key] = audit(options)
        return OUTCOMES[key]

    return outcome


def with_settings(*names):
    needed = {need for name in names for need in SETTINGS[name].needs}
    options = BASE | {name: SETTINGS[name].value for name in [*needed, *names]}
    for name in names:
        options |= SETTINGS[name].given
    if "model" in options and "score" not in names:
        options.pop("score", None)
    return options if options.keys() & {"model", "score", "selected"} else options | {"decision": "decision"}


def without(options, *names):
    return BASE | {name: value for name, value in options.items() if name not in names}


def names_one_of(message, *options):
    return any(re.search(rf"{flag(option)}(?![\w-])", message) for option in options)


def test_every_option_has_a_setting():
    assert sorted(SETTINGS) == sorted(OPTIONS)


@pytest.mark.parametrize("option", OPTIONS)
def test_each_setting_changes_a_small_audit_in_a_repeatable_way(option, outcome):
    options = with_settings(option)
    assert (outcome(options).refusal, outcome(options).idle) == ("", "")
    assert audit(options).effect == outcome(options).effect != outcome(without(options, option)).effect


def faults(pair, outcome):
    options = with_settings(*pair)
    both = outcome(options)
    if both.refusal:
        return [] if names_one_of(both.refusal, *pair) else [f"The refusal of {pair} names neither: {both.refusal}"]
    found = []
    for option, other in (pair, pair[::-1]):
        is_told = (option, other) in TOLD and TOLD[option, other] in both.idle
        if not is_told and outcome(without(options, option)).effect == both.effect:
            found.append(f"{flag(option)} does nothing beside {flag(other)}. {both.idle}")
    return found


@pytest.mark.parametrize("option", OPTIONS[:-1])
def test_no_option_is_ignored_beside_another(option, outcome):
    pairs = [(option, other) for other in OPTIONS[OPTIONS.index(option) + 1 :] if {option, other} != PERMISSIONS]
    assert [fault for pair in pairs for fault in faults(pair, outcome)] == []


@pytest.mark.parametrize(
    ("options", "words"),
    [
        *[(with_settings(*pair), words) for pair, words in TOLD.items() if pair[0] in ("reference", "mitigate")],
        *[(without(with_settings(option), "mitigate"), f"{flag(option)} had no effect") for option in MITIGATION],
        (with_settings("unknown", "group_probability") | {"sensitive": None}, "--unknown had no effect"),
    ],
)
def test_an_idle_option_is_named_on_page_one(options, words, folder):
    shutil.copytree(folder, ".", dirs_exist_ok=True, ignore=shutil.ignore_patterns("fairaudit-report"))
    (page,) = fairaudit.audit(plugins=[PLUGIN], **options).save(format="html")
    assert words in page.read_text(encoding="utf-8").partition("</section>")[0]


@pytest.mark.parametrize("option", ["sheet", "threshold", "budget", "score_direction", "task"])
def test_an_option_that_lacks_what_it_needs_is_refused_or_called_idle(option, outcome):
    found = outcome(with_settings("decision") | {option: SETTINGS[option].value})
    assert found.refusal or names_one_of(found.idle, option)
