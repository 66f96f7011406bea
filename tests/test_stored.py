"""What users stored with version 1 opens whole. The files in stored/ are never made again."""

import pandas as pd
import pytest

import fairaudit
from fairaudit.registry import Registry
from fairaudit_plugins.model_loaders.skops_files import MOVED
from support import ROOT, run, strict_json

STORED = ROOT / "tests/stored/1"


def contains(new, old):
    if isinstance(old, dict):
        return all(name in new and contains(new[name], value) for name, value in old.items())
    return len(new) == len(old) and all(map(contains, new, old)) if isinstance(old, list) else new == old


def test_the_report_opens_whole_and_is_drawn():
    assert run("report", STORED / "report.json", "--out", ".", "--format", "html,json").exit_code == 0
    assert contains(strict_json("report.json"), strict_json(STORED / "report.json"))


def test_the_options_give_the_same_verdict_and_the_report_serves_as_a_baseline():
    result = fairaudit.audit(STORED / "audit.toml", baseline=STORED / "report.json")
    assert result.verdict == strict_json(STORED / "report.json")["verdict"]
    assert [each.after for each in result.report.baseline.shifts] == pytest.approx(
        [each.before for each in result.report.baseline.shifts]
    )


def test_the_saved_model_makes_the_same_decisions():
    people = pd.read_csv(STORED / "people.csv")
    assert (fairaudit.load_model(STORED / "thresholds.skops").predict(people) == people["mitigated"]).all()


def test_a_saved_model_that_names_a_moved_class_makes_the_same_decisions():
    decisions = fairaudit.load_model(STORED / "over_xgboost.skops").predict(pd.read_csv(STORED / "people.csv"))
    assert "".join(map(str, decisions)) == (STORED / "over_xgboost.txt").read_text().strip()


def test_every_class_that_a_saved_model_can_name_is_still_found_and_trusted():
    trusted = Registry().saved_types
    for name in (STORED / "classes.txt").read_text().split():
        module, _, attribute = name.rpartition(".")
        module = MOVED.get(module, module)
        assert f"{module}.{attribute}" in trusted
        assert hasattr(__import__(module, fromlist=[attribute]), attribute)
