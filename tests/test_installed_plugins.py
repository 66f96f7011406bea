"""An installed plugin changes no verdict, unless the profile names its metric."""

import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.linear_model import LogisticRegression

import fairaudit
from fairaudit import Contrast, ModelLoader, Rate, Source, Stratified
from fairaudit.checks.gate import trips
from fairaudit.stats import Estimate
from fairaudit_plugins import group_rates
from support import UNCHECKED, Probe, offering, plugin

#: Its bits say whether there are strata, labels and weights.
SEEDS = range(8)


def random_audit(seed, folder):
    """People with a gap of a random size, some of unknown group, and a system that is recorded or a model."""
    random, n = np.random.default_rng(seed), 900
    sex, skill = random.choice(["F", "M", None], n, p=[0.48, 0.48, 0.04]), random.normal(size=n)
    people = pd.DataFrame(
        {
            "sex": sex,
            "race": random.choice(["a", "b", "c"], n, p=[0.6, 0.37, 0.03]),
            "job": random.choice(["clerk", "nurse"], n),
            "seen": (seen := skill + random.uniform(0.2, 1) * (sex == "M")),
            "label": (skill + random.normal(size=n) > 0).astype(int),
            "decision": (seen > 0.2).astype(int),
            # Quarters add up exactly, in whatever order the engine takes them.
            "weight": random.integers(2, 9, n) / 4,
            "pay": random.choice(["100", "withheld"], n),
        }
    )
    people.to_csv(folder / "people.csv", index=False)
    skops.io.dump(LogisticRegression().fit(people[["seen"]], people["label"]), folder / "model.skops")
    options = {"sensitive": ["sex", "race"], "positive_is": str(random.choice(["favorable", "adverse"]))}
    options |= {"model": folder / "model.skops"} if seed % 3 == 0 else {"decision": "decision", "score": "seen"}
    for bit, (option, column) in enumerate([("strata", "job"), ("label", "label"), ("weight", "weight")]):
        options[option] = column if seed >> bit & 1 else None
    return options | {"data": folder / "people.csv", "fail_on": "inconclusive", "disable": UNCHECKED}


def judgement(result):
    report = result.report
    checked = {check.metric for check in report.checks}
    return {
        "verdict": (report.verdict, report.headline, trips(report)),
        "checks": report.checks,
        "attributes": report.attributes,
        "findings": (report.findings, report.strata),
        "measurements": [found for found in report.measurements if found.metric in checked],
    }


@pytest.fixture(scope="module")
def audits(tmp_path_factory):
    """Each audit's options, and its judgement with no further plugin."""
    every = [random_audit(seed, tmp_path_factory.mktemp("audit")) for seed in SEEDS]
    return [(options, judgement(fairaudit.audit(**options))) for options in every]


def changed_by(plugins, audits):
    """The parts of the judgement that differ in any of the audits."""
    changed = set()
    for options, before in audits:
        after = judgement(fairaudit.audit(**options, plugins=plugins))
        changed |= {part for part in before if after[part] != before[part]}
    return changed


def test_the_audits_have_verdicts_to_change(audits):
    assert {before["verdict"][0] for _, before in audits} >= {"fail", "inconclusive"}
    assert all(before["measurements"] and before["findings"][0] for _, before in audits)


@dataclass(kw_only=True, eq=False)
class Lenient(Stratified):
    def contrast(self, group, other):
        alike = Estimate(self.parity, self.parity, self.parity, group.counts.people)
        return Contrast(alike, alike, alike, p_value=1)


class Pay(fairaudit.Options):
    section: ClassVar[str] = "pay"
    amount: fairaudit.NumberColumn = "pay"
    grade: fairaudit.TextColumn = "no such column"


def impostor(evidence):
    """Gives measurements under a checked metric's name."""
    names = ["impact_ratio", "stratified_impact_ratio"]
    return [fairaudit.Measurement(metric=name, attribute="sex", group="F", value=9, verdict="pass") for name in names]


def never_asked(request):
    pytest.fail("it took a built-in format")


def test_no_offer_changes_a_judgement(audits):
    (impact_ratio,) = [metric for metric in group_rates.fairaudit_metrics() if metric.name == "impact_ratio"]
    rate = Rate(
        name="mine",
        title="Mine",
        meaning="Mine.",
        of=lambda counts: counts.unfavorable,
        among=lambda counts: counts.people,
    )
    lenient = Lenient(
        name="lenient", title="Lenient", meaning="No gap.", unit="ratio", of=impact_ratio.of, pooled=impact_ratio
    )
    greedy = {"meaning": "Takes a built-in format.", "accepts": lambda given: isinstance(given, Path)}
    plugins = [
        *offering(rate, rate.ratio(), rate.difference()),
        *offering(lenient),
        *offering(Probe(name="raises", look=lambda evidence: 1 / 0), Probe(name="impostor", look=impostor)),
        *offering(Probe(name="pay", options=Pay, look=lambda evidence: evidence.rows.column("pay"))),
        plugin(fairaudit_sources=lambda: [Source(name="a", suffixes=[".csv"], read=never_asked, **greedy)]),
        plugin(
            fairaudit_model_loaders=lambda: [ModelLoader(name="a", suffixes=[".skops"], load=never_asked, **greedy)]
        ),
    ]
    assert changed_by(plugins, audits) == set()
    report = fairaudit.audit(**audits[1][0], plugins=plugins).report
    assert {"stratified_mine_ratio", "lenient", "impostor"} < {found.metric for found in report.measurements}
    assert [failure.name for failure in report.failures] == ["raises"]


def overwrite_arrays(evidence):
    rows, groups = evidence.rows, evidence.groups
    selected = groups.share(lambda counts: counts.favorable, lambda counts: counts.people)
    for values in [rows.label, rows.decision, rows.score, rows.weight, *groups.counts, selected.rate]:
        with suppress(ValueError):
            values[::2] = 1


def sort_groups(evidence):
    for attribute in evidence.attributes:
        attribute.groups.sort(key=lambda group: group.counts.people)


def drop_small_groups(evidence):
    for attribute in evidence.attributes:
        attribute.groups[:] = [group for group in attribute.groups if group.large]


def drop_an_attribute(evidence):
    evidence.attributes.pop(0)


def lift_the_gate(evidence):
    evidence.config.fail_on = None


@pytest.mark.parametrize("change", [overwrite_arrays, sort_groups, drop_small_groups, drop_an_attribute, lift_the_gate])
def test_a_metric_that_changes_its_evidence_changes_no_judgement(change, audits):
    assert changed_by(offering(Probe(look=change)), audits[3:5]) == set()


def test_a_metric_that_changes_its_evidence_changes_no_alternatives_verdict(audits):
    def scramble(evidence):
        for values in (evidence.rows.label, evidence.tally.label):
            with suppress(ValueError):
                values[:] = np.sort(values)

    options = audits[2][0] | {"mitigate": "thresholds"}
    before, after = (fairaudit.audit(**options, plugins=plugins) for plugins in ([], offering(Probe(look=scramble))))
    assert before.report.mitigation.alternatives
    assert after.report.mitigation == before.report.mitigation


def test_a_metric_that_exits_changes_no_judgement(audits):
    try:
        assert changed_by(offering(Probe(look=lambda evidence: sys.exit(0))), audits[:1]) == set()
    except SystemExit:
        pytest.fail("the audit ended with the plugin's own exit code, and no report")


def test_a_loader_that_only_expects_text_does_not_stop_the_audit_of_another_kind_of_model(audits):
    loader = ModelLoader(
        name="mine", meaning="Mine.", accepts=lambda spec: spec.startswith("mine://"), load=never_asked
    )
    assert changed_by([plugin(fairaudit_model_loaders=lambda: [loader])], audits[:1]) == set()
