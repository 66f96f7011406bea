"""An audit of decisions and labels, against Aequitas and fairlearn's MetricFrame.

Aequitas needs pandas 2, so give it an environment of its own: pip install . aequitas==1.1.0 fairlearn
"""

import subprocess
import sys
from pathlib import Path

import fairlearn.metrics as metrics
import numpy as np
import pandas as pd
from aequitas.bias import Bias
from aequitas.group import Group
from sklearn.metrics import accuracy_score, precision_score
from timing import seconds, show

import fairaudit

RACES = {"White": 0.55, "Black": 0.17, "Hispanic": 0.17, "Asian": 0.07, "Native American": 0.01, "Other": 0.03}
RATES = {
    "selection": metrics.selection_rate,
    "tpr": metrics.true_positive_rate,
    "fpr": metrics.false_positive_rate,
    "precision": lambda y, d: precision_score(y, d, zero_division=np.nan),
    "accuracy": accuracy_score,
}


def people(n: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    label = random.integers(0, 2, n)
    columns = {
        "race": random.choice(list(RACES), n, p=list(RACES.values())),
        "sex": random.choice(["Female", "Male"], n),
    }
    return pd.DataFrame(columns | {"label_value": label, "score": np.where(random.random(n) < 0.8, label, 1 - label)})


def ours(frame: pd.DataFrame) -> pd.DataFrame:
    """Every metric, for both attributes and their intersection, with intervals, tests and verdicts."""
    options = {"sensitive": ["race", "sex"], "label": "label_value", "decision": "score", "positive_is": "favorable"}
    return fairaudit.audit(frame, **options).measurements


def aequitas(frame: pd.DataFrame) -> pd.DataFrame:
    """Rates and disparities for each attribute, with no intersection, interval or test."""
    table, _ = Group().get_crosstabs(frame)
    return Bias().get_disparity_major_group(table, original_df=frame)


def metric_frame(frame: pd.DataFrame, **bootstrap: object) -> pd.DataFrame:
    """Five rates for the intersection."""
    groups = frame[["race", "sex"]]
    return metrics.MetricFrame(
        metrics=RATES, y_true=frame.label_value, y_pred=frame.score, sensitive_features=groups, **bootstrap
    ).by_group


def process(*command: object) -> float:
    return seconds(lambda: subprocess.run(list(map(str, command)), check=True, capture_output=True), 9)


large, small = people(1_000_000), people(7_000)
time = seconds(lambda: ours(large), 15)
show("A million rows", time, "Aequitas", seconds(lambda: aequitas(large), 15), 4)
show("A million rows", time, "MetricFrame", seconds(lambda: metric_frame(large), 1, warm_up=False), 100)
time = seconds(lambda: ours(small), 15)
show("7,000 rows", time, "Aequitas", seconds(lambda: aequitas(small), 15), 1)
drawn = seconds(lambda: metric_frame(small, n_boot=1000, ci_quantiles=[0.025, 0.975], random_state=0), 1, warm_up=False)
show("7,000 rows", time, "MetricFrame with 1,000 draws", drawn, 1000)
command = Path(sys.executable).with_name("fairaudit")
show("fairaudit --help", process(command, "--help"), "import pandas", process(sys.executable, "-c", "import pandas"), 1)
