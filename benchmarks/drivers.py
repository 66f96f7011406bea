"""The drivers of a gap: whether a planted one comes first, and their speed beside shap's TreeExplainer."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import shap
from sklearn.ensemble import HistGradientBoostingClassifier
from timing import adult, show

from fairaudit.stats import Array
from fairaudit_plugins.drivers.shapley import split_gap

RUNS, REPEATS = 100, 20
#: The people whom one explainer explains, and those in its background.
SHAP_SIZES = [(10, 10), (30, 30), (100, 100), (300, 100)]


def planted_comes_first(seed: int) -> bool:
    """Beside it are a feature that matters more, one that differs more by group, and a driver half as strong."""
    random, people = np.random.default_rng(seed), 4000
    group = random.random(people) < 0.3
    shifts, effects = np.array([-0.6, 0, -1.5, -0.3, 0, 0, 0, 0]), np.array([1, 2, 0, 1, 0.5, 0.5, 0, 0])
    values = random.normal(np.outer(group, shifts))
    label = values @ effects + values[:, 0] * values[:, 4] / 2 + random.logistic(size=people) > 0
    names = random.permutation(list("abcdefgh"))
    features = pd.DataFrame(values, columns=names)
    model = HistGradientBoostingClassifier(max_iter=50, random_state=seed).fit(features[:2000], label[:2000])
    found = split_gap(lambda rows: model.predict_proba(rows)[:, 1], features[2000:], group[2000:], ~group[2000:], seed)
    return bool(np.argmax(abs(found.parts)) == 0)


def repeated(estimate: Callable[[int], Array]) -> tuple[Array, float, float]:
    """Over seeds: the mean parts, their standard error (the root mean square over features), and one run's seconds."""
    estimate(REPEATS)
    parts, times = [], []
    for seed in range(REPEATS):
        start = time.perf_counter()
        parts.append(estimate(seed))
        times.append(time.perf_counter() - start)
    return np.mean(parts, axis=0), float(np.sqrt(np.var(parts, axis=0, ddof=1).mean())), float(np.median(times))


def beside_shap() -> None:
    """Both split the gap in log-odds. An audit already has everyone's scores, so getting those is not timed."""
    frame = adult()
    women, label = (frame["sex"] == "Female").to_numpy(), frame["income"].str.contains(">")
    features = frame.drop(columns=["income", "sex", "race", "fnlwgt"])
    features = features.apply(lambda cells: cells if cells.dtype.kind in "if" else pd.factorize(cells)[0]).astype(float)
    model = HistGradientBoostingClassifier(random_state=0).fit(features, label)
    scores = model.decision_function(features)

    def with_shap(seed: int, people: int, background: int) -> Array:
        masker = shap.maskers.Independent(features[~women].sample(background, random_state=seed), background)
        explainer = shap.TreeExplainer(model, masker, feature_perturbation="interventional")
        explained = features[women].sample(people, random_state=seed)
        return np.asarray(explainer.shap_values(explained, check_additivity=False).mean(axis=0))

    parts, error, ours = repeated(
        lambda seed: split_gap(model.decision_function, features, women, ~women, seed, scores=scores).parts
    )
    print(f"Drivers: a standard error of {error:.4f} in {ours:.3f} s")
    needed = []
    for people, background in SHAP_SIZES:
        theirs, their_error, taken = repeated(partial(with_shap, people=people, background=background))
        # Averaging k runs, each with a fresh background, divides the variance by k.
        needed.append(taken * (their_error / error) ** 2)
        print(
            f"shap, {people} people against {background}: {their_error:.4f} in {taken:.3f} s, so {needed[-1]:.1f} s "
            f"for the same error. Its means are within {abs(theirs - parts).max():.4f} of the drivers'."
        )
    show("Adult, at the same standard error", ours, "shap", min(needed), 10)


if __name__ == "__main__":
    first = sum(map(planted_comes_first, range(RUNS)))
    print(f"The planted driver came first in {first} of {RUNS} runs (95 {'met' if first >= 95 else 'MISSED'})")
    beside_shap()
