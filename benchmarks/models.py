"""Auditing a million rows through a LightGBM file, against reading the file with pandas and calling predict.

It needs the lightgbm extra, and writes about 110 MB to a temporary folder.
"""

import statistics
from pathlib import Path
from tempfile import TemporaryDirectory

import lightgbm
import pandas as pd
from timing import adult, seconds

import fairaudit
from fairaudit.profiles import load_profile
from fairaudit.registry import Registry

ROWS = 1_000_000
ROUNDS = 3
#: The most that scoring may take, as a multiple of the peer's time.
TARGET = 1.5
STUDY_FEATURES = ["counterfactual", "drivers", "proxies", "subgroups"]
ROLES = {"sensitive": ["sex", "race"], "label": "income", "positive": [">50K", "model=1"], "positive_is": "favorable"}


def main(folder: Path) -> None:
    people, data, model = adult(), folder / "people.csv", folder / "model.txt"
    features = [name for name in people if name != "income"]
    texts = dict.fromkeys(people[features].select_dtypes(exclude="number"), "category")
    trained = lightgbm.LGBMClassifier(verbose=-1).fit(people[features].astype(texts), people["income"])
    trained.booster_.save_model(model)
    people.sample(ROWS, replace=True, random_state=0).to_csv(data, index=False)
    selected: set[float] = set()

    def peer() -> None:
        scores = lightgbm.Booster(model_file=model).predict(pd.read_csv(data, dtype=texts)[features])
        selected.add((scores > 0.5).sum())

    def audit(disable: list[str]) -> None:
        found = fairaudit.audit(data, model=model, disable=disable, **ROLES).measurements
        selected.add(found.query("metric == 'selection_rate' and attribute == 'sex'")["count"].sum())

    needed = {*load_profile("default").metrics, "selection_rate"}
    unchecked = [name for name in Registry().metrics if name not in needed]
    jobs = {
        "pandas.read_csv and predict": peer,
        "Scoring, with the checks and the verdict alone": lambda: audit(unchecked),
        f"Every metric but {', '.join(STUDY_FEATURES)}": lambda: audit(STUDY_FEATURES),
        "Every metric": lambda: audit([]),
    }
    # The jobs take turns, so that a change in the machine's load falls on all of them.
    rounds = [{name: seconds(job, repeats=1, warm_up=False) for name, job in jobs.items()} for _ in range(ROUNDS)]
    assert len(selected) == 1, f"they select different numbers of people: {selected}"
    medians = {name: statistics.median(times[name] for times in rounds) for name in jobs}
    theirs, scoring, *_ = medians.values()
    for name, ours in medians.items():
        print(f"{name}: {ours:.1f} s, {ours / theirs:.2f}x")
    print(f"Scoring within {TARGET}x: {'met' if scoring <= TARGET * theirs else 'MISSED'}")


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(temporary))
