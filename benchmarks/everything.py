"""Every metric plugin, mitigator and report format: at a usual size, and with ten times the rows or groups.

It prints a Markdown table of seconds, and needs no peer.
"""

import time
from collections import defaultdict
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import fairaudit
from fairaudit.checks import assessment
from fairaudit.mitigation.search import Search
from fairaudit.registry import Registry

SIZES = {"20,000 rows, 4 groups": (20_000, 4), "200,000 rows": (200_000, 4), "40 groups": (20_000, 40)}
registry = Registry()
plugin_of = {name: plugin.name for plugin in registry.plugins for name in plugin.metrics}
spent: defaultdict[str, defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))


def people(n: int, groups: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    race, sex = random.integers(0, groups, n), random.integers(0, 2, n)
    frame = pd.DataFrame(
        random.normal(size=(n, 6)) + np.outer(race / groups, [1, 0.5, 0, 0, 0, 0]), columns=list("abcdef")
    )
    frame = frame.assign(job=random.choice(list("pqrstuvw"), n), site=random.choice(list("xyz"), n), race=race, sex=sex)
    return frame.assign(amount=frame.a + frame.c + random.normal(size=n), label=lambda rows: (rows.amount > 1) * 1)


def timed(function, name_of):
    def wrapper(*arguments, **keywords):
        start = time.perf_counter()
        try:
            return function(*arguments, **keywords)
        finally:
            if name := name_of(*arguments):
                spent[name][size] += time.perf_counter() - start

    return wrapper


def audit(frame: pd.DataFrame, **options: object) -> fairaudit.AuditResult:
    roles = {"sensitive": ["race", "sex"], "label": "label", "features": [*"abcdef", "job"], "model": "logistic"}
    result = fairaudit.audit(frame, positive_is="favorable", **roles | options)
    assert result.complete, result.report.failures
    return result


# Imports and compilation happen once, and are not timed.
audit(people(1000, 2), mitigate="all").save(TemporaryDirectory().name)
mitigating = False
assessment._measure = timed(
    assessment._measure, lambda metric, *_: not mitigating and f"metrics: {plugin_of[metric.name]}"
)
assessment.run_tests = timed(assessment.run_tests, lambda *_: not mitigating and "the checks")
assessment.judge = timed(assessment.judge, lambda *_: not mitigating and "the checks")
Search.run = timed(Search.run, lambda _, mitigator: f"mitigator: {mitigator.name}")
for size in SIZES:
    rows, groups = SIZES[size]
    frame, mitigating = people(rows, groups), False
    on_request = [name for name, metric in registry.metrics.items() if metric.on_request and "rate" not in name]
    audit(frame, budget="20%", strata="site", require=on_request)
    audit(frame, label="amount", model="linear")
    mitigating = True
    result = audit(frame)
    for kind in ("json", "csv", "junit", "html", "pdf"):
        with TemporaryDirectory() as folder:
            timed(result.save, lambda _, kind: f"report: {kind}")(folder, kind)
    if groups == 4:
        audit(frame, mitigate="all")

print("| Seconds |", " | ".join(SIZES), "|\n| --- |", "---: | " * len(SIZES))
for name, times in spent.items():
    print(f"| {name} |", " | ".join(f"{times[size]:.2f}" if size in times else "" for size in SIZES), "|")
