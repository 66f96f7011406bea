"""The two post-processors on Adult, against fairlearn and OxonFair, under demographic parity.

Install the peers first: pip install fairlearn oxonfair==0.3

Every method gets the same boosted trees' scores, worked out beforehand, so the times are of the method alone.
Accuracy is compared at the peer's held-out gap, on our frontier over the tolerances.
"""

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
train, test = train_test_split(adult(), test_size=0.3, random_state=0)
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


def compare(peer: str, decisions, frontier, attribute: str) -> None:
    gap, accuracy = held_out(decisions, attribute)
    points = [held_out(each, attribute) for each in frontier]
    gaps, accuracies = np.array(sorted(points)).T
    ours = np.interp(gap, gaps, np.maximum.accumulate(accuracies))
    reach = "" if gap >= gaps[0] else f", at our least gap of {gaps[0]:.4f}"
    outcome = "met" if ours >= accuracy - 0.003 else "MISSED"
    print(f"  {peer}: accuracy {accuracy:.4f} at a gap of {gap:.4f}. Ours: {ours:.4f}{reach} ({outcome})", flush=True)


def thresholds(attribute: str, tolerance: float = TOLERANCE):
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


def group_blind(tolerance: float = TOLERANCE):
    model = GroupBlindClassifier(FrozenEstimator(trees), tolerance=tolerance)
    return model.fit(X, y, train["sex"], scores=train["score"].to_numpy()).predict(X_test)


def exponentiated_gradient():
    model = ExponentiatedGradient(
        HistGradientBoostingClassifier(random_state=0), DemographicParity(difference_bound=0.01)
    )
    return model.fit(np.nan_to_num(X, nan=-1), y, sensitive_features=train["sex"]).predict(
        np.nan_to_num(X_test, nan=-1), random_state=0
    )


def race(job: str, ours: float, frontier, attribute: str, peer: str, work, target: int, repeats: int) -> None:
    results = []
    show(job, ours, peer, seconds(lambda: results.append(work()), repeats, warm_up=repeats > 1), target)
    compare(peer, results[-1], frontier, attribute)


for attribute, peers in [
    ("sex", [(threshold_optimizer, 2, 5), (oxon, 2, 5)]),
    ("race", [(threshold_optimizer, 2, 5), (oxon, 100, 1)]),
]:
    time = seconds(lambda attribute=attribute: thresholds(attribute), 9)
    frontier = [thresholds(attribute, each) for each in TOLERANCES]
    for peer, target, repeats in peers:
        name = "OxonFair" if peer is oxon else "ThresholdOptimizer"
        race(
            f"thresholds by {attribute}",
            time,
            frontier,
            attribute,
            name,
            lambda p=peer, a=attribute: p(a),
            target,
            repeats,
        )
frontier = [group_blind(each) for each in TOLERANCES]
race(
    "group-blind by sex",
    seconds(group_blind, 3),
    frontier,
    "sex",
    "ExponentiatedGradient",
    exponentiated_gradient,
    10,
    1,
)
