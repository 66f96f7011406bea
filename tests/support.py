"""What many tests share: small tables, looking up a measurement, and running the command line."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pooch
import pytest
from click.testing import CliRunner

import fairaudit
from fairaudit.cli.main import main
from fairaudit.profiles import load_profile
from fairaudit.registry import Registry

ROOT = Path(__file__).parent.parent
_CHECKED = {*load_profile("default").metrics, "selection_rate"}
#: The metrics that the default profile does without. Switching them off makes an audit several times as quick.
UNCHECKED = [name for name in Registry().metrics if name.removeprefix("stratified_") not in _CHECKED]


def public_file(name):
    """A public file that the project does not ship. Tests never download."""
    path = Path(os.environ.get("FAIRAUDIT_DATA") or pooch.os_cache("fairaudit")) / name
    if not path.is_file():
        pytest.skip(f"{name} is not in the folder named by FAIRAUDIT_DATA")
    return path


def adult():
    return pd.read_csv(ROOT / "plugins/fairaudit_plugins/public_data/adult.csv.gz")


def selections(**groups):
    """selections(a=(12, 20)) has 20 people in group a, of whom 12 are selected."""
    rows = [(name, chosen, n) for name, (k, total) in groups.items() for chosen, n in [(1, k), (0, total - k)]]
    return pd.DataFrame(rows, columns=["group", "decision", "n"])


def audit_selections(frame, **options):
    roles = {"sensitive": "group", "decision": "decision", "count": "n", "positive_is": "favorable"}
    return fairaudit.audit(frame, **roles | options)


def applicants(n=2000, seed=0):
    """People whose skill, and so whose label, score and decision, differ by group."""
    random = np.random.default_rng(seed)
    group = random.choice(["a", "b"], n)
    skill = random.normal(0.5 * np.where(group == "a", 1, -1))
    score = 1 / (1 + np.exp(-2 * skill))
    return pd.DataFrame(
        {
            "group": group,
            "age": random.integers(18, 70, n),
            "skill": skill.round(4),
            "years worked": random.poisson(np.where(group == "a", 8, 4)),
            "job": random.choice(["clerk", "driver", "nurse"], n),
            "label": (random.random(n) < score).astype(int),
            "score": score.round(4),
            "decision": (score > 0.5).astype(int),
        }
    )


def unrelated_people(n, random):
    """Two sensitive columns and three features, none of which depends on another."""
    return pd.DataFrame(
        {
            "sex": random.choice(["F", "M"], n),
            "race": random.choice(["a", "b", "c"], n, p=[0.6, 0.3, 0.1]),
            "skill": random.normal(size=n),
            "years": random.poisson(5, n),
            "job": random.choice(["clerk", "driver", "nurse"], n),
        }
    )


def report_by_sex_and_race(frame, **options):
    """The report of an audit of the column 'decision', in which no plugin may fail."""
    roles = {"sensitive": ["sex", "race"], "decision": "decision", "positive_is": "favorable"}
    report = fairaudit.audit(frame, **roles | options).report
    assert not report.failures
    return report


def measured(result, metric, group=None, attribute="group", model="audited", **scope):
    """The one measurement that matches."""
    report = getattr(result, "report", result)
    key = (model, metric, attribute, group, scope)
    (found,) = [
        row for row in report.measurements if (row.model, row.metric, row.attribute, row.group, row.scope) == key
    ]
    return found


def plugin(**hooks):
    return SimpleNamespace(**{name: fairaudit.hookimpl(hook) for name, hook in hooks.items()})


def offering(*metrics):
    """The `plugins` of an audit that also has these metrics."""
    return [plugin(fairaudit_metrics=lambda: list(metrics))]


@dataclass(kw_only=True, eq=False)
class Probe(fairaudit.Metric):
    """A metric that keeps each evidence that it is given, and gives whatever `look` returns."""

    name: str = "probe"
    title: str = "Probe"
    meaning: str = "Looks at the evidence."
    look: Callable = lambda evidence: None
    seen: list = field(default_factory=list)

    def measure(self, evidence):
        self.seen.append(evidence)
        return self.look(evidence) or []


def mitigator(fit, **more):
    described = {"name": "mine", "title": "Mine", "meaning": "Made for a test.", "uses_group": "never"}
    return fairaudit.Mitigator(fit=fit, **described | more)


def profile_checking(metric, **limit):
    """Write a profile with one check, and give its path."""
    ((kind, value),) = limit.items()
    Path("mine.toml").write_text(f'checks = [{{metric = "{metric}", {kind} = {value}}}]')
    return "mine.toml"


def run(*arguments):
    return CliRunner().invoke(main, ["--debug", *map(str, arguments)], catch_exceptions=False)


def run_to_report(*arguments):
    """Run an audit through the command line, and read its report.json."""
    outcome = run("run", *arguments, "--format", "json")
    assert outcome.exit_code == 0, outcome.output
    return fairaudit.AuditResult.load("fairaudit-report/report.json")


def strict_json(path):
    return json.loads(Path(path).read_text(encoding="utf-8"), parse_constant=lambda name: pytest.fail(name))
