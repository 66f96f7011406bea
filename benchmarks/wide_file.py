"""Reading 2,000 features of 2,000 people, against pandas.read_csv of the same file.

The time is that of a whole audit whose model is a trivial function, without the plugins that study the features.
"""

import os
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from timing import seconds

import fairaudit

ROWS = FEATURES = 2000
OPTIONS = {
    "sensitive": "sex",
    "label": "label",
    "positive_is": "favorable",
    "disable": ["counterfactual", "drivers", "proxies", "subgroups"],
}


def people() -> pd.DataFrame:
    """Mostly decimals, with some columns of whole numbers, of words, and with empty cells."""
    random = np.random.default_rng(0)
    kinds = [
        *[lambda: random.normal(size=ROWS).round(4)] * 7,
        lambda: random.poisson(40, ROWS),
        lambda: random.choice(["clerk", "driver", "nurse"], ROWS),
        lambda: np.where(random.random(ROWS) < 0.1, np.nan, random.normal(size=ROWS).round(2)),
    ]
    columns = {f"x{index}": kinds[index % len(kinds)]() for index in range(FEATURES)}
    label = columns["x0"] + random.normal(size=ROWS) > 0
    return pd.DataFrame(columns | {"sex": random.choice(["F", "M"], ROWS), "label": label.astype(int)})


def decide(rows: pd.DataFrame) -> pd.Series:
    return (rows["x0"] > 0).astype(int)


with TemporaryDirectory() as folder:
    os.chdir(folder)
    frame = people()
    frame.to_csv("wide.csv", index=False)
    frame.to_parquet("wide.parquet")
    theirs = seconds(lambda: pd.read_csv("wide.csv"))
    limit = 3 * theirs + 1
    print(f"pandas.read_csv: {theirs:.2f} s")
    for name, data in [("CSV", "wide.csv"), ("Parquet", "wide.parquet"), ("A pandas frame", frame)]:
        ours = seconds(lambda data=data: fairaudit.audit(data, model=decide, **OPTIONS), repeats=3)
        outcome = "met" if ours <= limit else "MISSED"
        print(f"{name}: {ours:.2f} s, {ours / theirs:.1f}x (at most {limit:.2f} s {outcome})", flush=True)
