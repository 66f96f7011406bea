"""The SCAFF forest against its authors' package on Adult: time to fit, and label AUC at equal AUC for sex.

Install the peer first: pip install fair-trees==3.1.9
"""

import os
import tempfile
from functools import partial

import fair_trees
import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from timing import adult, seconds, show

import fairaudit_plugins.fair_trees as ours
from fairaudit_plugins.public_data import ADULT

PEER = "fair-trees 3.1.9"
FOREST = {"n_estimators": 100, "max_depth": 8, "random_state": 0}


def fit(package, X, y, sex, **options):
    return package.FairRandomForestClassifier(**FOREST | {"theta": 0.5} | options).fit(X, y, sex)


def speed(job, frame, matrix, y, sex, repeats, **options):
    def timed(package, X):
        return seconds(partial(fit, package, X, y, sex, **options), repeats, warm_up=False)

    theirs = timed(fair_trees, matrix)
    show(f"{job}, the same one-hot matrix", timed(ours, matrix), PEER, theirs, 3)
    show(f"{job}, ours on the raw frame", timed(ours, frame), PEER, theirs, 3)


def frontier(package, X, y, sex, thetas):
    """For each theta, the held-out AUC for sex and for the label."""
    X_train, X_test, y_train, y_test, sex_train, sex_test = train_test_split(X, y, sex, test_size=0.25, random_state=0)
    scores = [fit(package, X_train, y_train, sex_train, theta=t).predict_proba(X_test)[:, 1] for t in thetas]
    return np.array([(roc_auc_score(sex_test, score), roc_auc_score(y_test, score)) for score in scores])


def quality(frame, matrix, y, sex):
    thetas = [0, 0.3, 0.5, 0.6, 0.7, 0.8, 0.9]
    curves = [frontier(ours, X, y, sex, np.arange(20) / 20) for X in (matrix, frame)]
    for theta, (for_sex, theirs) in zip(thetas, frontier(fair_trees, matrix, y, sex, thetas), strict=True):
        # An AUC below a half favours the other sex, and is as unequal as its mirror image.
        unequal = max(for_sex, 1 - for_sex)
        one_hot, raw = (np.interp(unequal, *curve[curve[:, 0].argsort()].T, left=np.nan) for curve in curves)
        outcome = "met" if one_hot >= theirs - 0.005 and raw >= theirs - 0.005 else "MISSED"
        print(
            f"AUC for sex {unequal:.4f} (the peer's {for_sex:.4f} at theta {theta}): label AUC {one_hot:.4f} one-hot "
            f"and {raw:.4f} raw against {PEER}'s {theirs:.4f} (within 0.005 {outcome})",
            flush=True,
        )


def main():
    people = adult()
    frame = people[ADULT.defaults["features"]]
    matrix = pd.get_dummies(frame).to_numpy(np.float32)
    y, sex = (people["income"] == ">50K").to_numpy(int), (people["sex"] == "Male").to_numpy(int)

    def tiny():
        fit(ours, matrix[:100], y[:100], sex[:100], n_estimators=1).predict(matrix[:100])

    print(f"First fit and prediction, which import Numba and compile: {seconds(tiny, 1, warm_up=False):.1f} s")
    tenfold = np.tile(np.arange(len(y)), 10)
    for n_jobs in 1, 2:
        speed(f"Adult, {n_jobs} thread(s)", frame, matrix, y, sex, 3, n_jobs=n_jobs)
    speed("Adult x 10, 1 thread", frame.iloc[tenfold], matrix[tenfold], y[tenfold], sex[tenfold], 1)
    speed("Adult, 1 thread, no depth limit", frame, matrix, y, sex, 1, max_depth=None)
    quality(frame, matrix, y, sex)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as empty:
        os.environ["NUMBA_CACHE_DIR"] = empty
        main()
