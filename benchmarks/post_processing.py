"""The two post-processors on Adult, against fairlearn and OxonFair, under demographic parity.

Install the peers first: pip install fairlearn oxonfair==0.3

Every method gets the same boosted trees' scores, worked out beforehand, so the times are of the method alone.
Accuracy is compared at the peer's held-out gap, on our frontier over the tolerances.
"""

from functools import partial

import numpy as np
import oxonfair
import pandas as pd
from fairlearn.postprocessing import ThresholdOptimizer
from fairlearn.reductions import DemographicParity, ExponentiatedGradient
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import cross_val_predict, train_test_split
from timing import adult, seconds, show

from fairaudit.preprocessing import Encoder
from fairaudit_plugins.group_blind import GroupBlindClassifier
from fairaudit_plugins.public_data import ADULT
from fairaudit_plugins.thresholds import GroupThresholds

TOLERANCE = 0.02
TOLERANCES = [0, 0.005, 0.01, 0.02, 0.03, 0.05, 0.08]
#: One split's accuracy is noisy by about 0.002, so the quick peers are compared over several.
SPLITS = 5


def use_split(seed: int) -> None:
    global train, test, y, y_test, X, X_test, trees
    train, test = train_test_split(adult(), test_size=0.3, random_state=seed)
    y, y_test = ((part["income"] == ">50K").to_numpy(int) for part in (train, test))
    encoder = Encoder("ordered").fit(train[ADULT.defaults["features"]], y)
    X, X_test = encoder.transform(train), encoder.transform(test)
    trees = HistGradientBoostingClassifier(random_state=0)
    train["score"] = cross_val_predict(trees, X, y, cv=4, method="predict_proba")[:, 1]
    test["score"] = trees.fit(X, y).predict_proba(X_test)[:, 1]


class Recorded(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_ = np.array([0, 1])
        return self

    def predict_proba(self, X):
        score = np.asarray(X, dtype=float)[:, 0]
        return np.column_stack([1 - score, score])

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)


def held_out(decisions, attribute: str) -> tuple[float, float]:
    decisions = np.asarray(decisions)
    return np.ptp(pd.Series(decisions).groupby(test[attribute].to_numpy()).mean()), np.mean(decisions == y_test)


def lead(decisions, frontier, attribute: str) -> float:
    """Our accuracy less the peer's, at the peer's gap or else at our least."""
    gap, accuracy = held_out(decisions, attribute)
    gaps, accuracies = np.array(sorted(held_out(point, attribute) for point in frontier)).T
    return np.interp(gap, gaps, np.maximum.accumulate(accuracies)) - accuracy


def thresholds(attribute: str, tolerance: float):
    model = GroupThresholds(Recorded(), sensitives=[attribute], tolerance=tolerance, id_column="fnlwgt")
    columns = ["score", attribute, "fnlwgt"]
    return model.fit(train[columns], y).predict(test[columns])


def threshold_optimizer(attribute: str):
    scorer = Recorded().fit(None, None)
    model = ThresholdOptimizer(estimator=scorer, prefit=True, predict_method="predict_proba")
    model.fit(train[["score"]], y, sensitive_features=train[attribute])
    return model.predict(test[["score"]], sensitive_features=test[attribute], random_state=0)


def oxon(attribute: str):
    model = oxonfair.FairPredictor(Recorded().fit(None, None), oxonfair.DataDict(y, train[["score"]], train[attribute]))
    model.fit(oxonfair.group_metrics.accuracy, oxonfair.group_metrics.pos_pred_rate.max_diff, TOLERANCE)
    return model.predict(oxonfair.DataDict(y_test, test[["score"]], test[attribute]))


def group_blind(tolerance: float):
    model = GroupBlindClassifier(FrozenEstimator(trees), tolerance=tolerance)
    return model.fit(X, y, train["sex"], scores=train["score"].to_numpy()).predict(X_test)


def exponentiated_gradient():
    model = ExponentiatedGradient(
        HistGradientBoostingClassifier(random_state=0), DemographicParity(difference_bound=0.01)
    )
    return model.fit(np.nan_to_num(X, nan=-1), y, sensitive_features=train["sex"]).predict(
        np.nan_to_num(X_test, nan=-1), random_state=0
    )


def race(job: str, ours, attribute: str, name: str, peer, target: int, splits: int) -> None:
    leads, results = [], []
    for seed in range(splits):
        use_split(seed)
        if seed:
            results.append(peer())
        else:
            theirs = seconds(lambda: results.append(peer()), 9 if splits > 1 else 1, warm_up=splits > 1)
            show(job, seconds(lambda: ours(TOLERANCE), 9), name, theirs, target)
        leads.append(lead(results[-1], [ours(tolerance) for tolerance in TOLERANCES], attribute))
    outcome = "met" if np.mean(leads) >= -0.003 else "MISSED"
    print(f"  Our accuracy less theirs at the same gap: {np.mean(leads):+.4f} ({outcome}), from {np.round(leads, 4)}")


for attribute, name, peer, target, splits in [
    ("sex", "ThresholdOptimizer", threshold_optimizer, 2, SPLITS),
    ("sex", "OxonFair", oxon, 2, SPLITS),
    ("race", "ThresholdOptimizer", threshold_optimizer, 2, SPLITS),
    ("race", "OxonFair", oxon, 100, 1),
]:
    ours = partial(thresholds, attribute)
    race(f"thresholds by {attribute}", ours, attribute, name, partial(peer, attribute), target, splits)
race("group-blind by sex", group_blind, "sex", "ExponentiatedGradient", exponentiated_gradient, 10, 1)
