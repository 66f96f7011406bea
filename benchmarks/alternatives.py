"""Alternatives on Adult by sex: what they reach at the same volume, and the time of --mitigate all.

To time another version beside this one, give the path of its fairaudit command.
"""

import statistics
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import seconds, show

import fairaudit

SEEDS = range(5)
LEAST_ACCURACY = {"thresholds": 0.855, "group-blind": 0.850}

reached: dict[str, list[tuple[float, float]]] = {name: [] for name in LEAST_ACCURACY}
for seed in SEEDS:
    result = fairaudit.audit("adult", model="boosting", sensitive="sex", mitigate=list(reached), seed=seed)
    for found in result.report.mitigation.alternatives:
        reached[found.name].append((found.chosen.checked[0], found.chosen.quality.value))
for name, figures in reached.items():
    ratios, accuracies = zip(*figures, strict=True)
    outcome = "met" if min(ratios) >= 0.8 and statistics.mean(accuracies) >= LEAST_ACCURACY[name] else "MISSED"
    print(
        f"{name}: impact ratio {min(ratios):.3f} to {max(ratios):.3f}, accuracy {statistics.mean(accuracies):.4f} "
        f"({min(accuracies):.4f} to {max(accuracies):.4f}; at least {LEAST_ACCURACY[name]} {outcome})"
    )

with TemporaryDirectory() as folder:
    options = [
        "run",
        "--data",
        "adult",
        "--model",
        "boosting",
        "--mitigate",
        "all",
        "--format",
        "json",
        "--out",
        folder,
    ]
    commands = [Path(sys.executable).parent / "fairaudit", *sys.argv[1:2]]
    jobs = [partial(subprocess.run, [command, *options], check=True, capture_output=True) for command in commands]
    ours, *theirs = (seconds(job, repeats=3) for job in jobs)
show("--mitigate all", ours, "the other version", theirs[0], 2) if theirs else print(f"--mitigate all: {ours:.1f} s")
