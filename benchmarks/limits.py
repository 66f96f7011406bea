"""Audits at the stated limits: their seconds, with report.json written, and its size.

To set another version beside this one, give the Python of an environment that has it:
python benchmarks/limits.py OTHER/bin/python
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from timing import seconds, show

ROWS = 1_000_000
#: The number of groups in each sensitive column.
SHAPES = {"8 columns, 6,561 combinations": [3] * 8, "2 columns, 10,000 combinations": [100, 100]}
OUTPUTS = {"decisions": ["--decision", "decision"], "scores": ["--score", "score", "--threshold", "0.5"]}


def people(groups: list[int]) -> pd.DataFrame:
    random = np.random.default_rng(0)
    traits = {f"trait {index}": random.choice([f"group {j}" for j in range(n)], ROWS) for index, n in enumerate(groups)}
    score = random.random(ROWS).round(4)
    return pd.DataFrame(traits).assign(score=score, decision=score >= 0.5, label=random.random(ROWS) < score)


def audit(python: str, folder: str, options: list[str]) -> tuple[float, float]:
    command = [python, "-m", "fairaudit", "run", "--data", "people.parquet", "--format", "json", "--out", ".", *options]
    time = seconds(lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True), 1, warm_up=False)
    return time, Path(folder, "report.json").stat().st_size / 1e6


for shape, groups in SHAPES.items():
    with TemporaryDirectory() as folder:
        people(groups).to_parquet(Path(folder, "people.parquet"))
        roles = ["--label=label", "--positive-is=favorable", *(f"--sensitive=trait {i}" for i in range(len(groups)))]
        for output, options in OUTPUTS.items():
            time, size = audit(sys.executable, folder, roles + options)
            print(f"{shape}, {output}: {time:.1f} s, {size:.1f} MB (20 MB {'met' if size < 20 else 'MISSED'})")
            for other in sys.argv[1:]:
                theirs, their_size = audit(other, folder, roles + options)
                show(f"  Beside {their_size:.0f} MB", time, "the other version", theirs, 10)
