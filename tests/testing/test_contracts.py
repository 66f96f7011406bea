import sys
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, clone

import fairaudit
from fairaudit import Chart, Column, Dataset, Mitigator, NotApplicable, Point, Series, Table, stats
from fairaudit.registry import Registry
from fairaudit.stats import Estimate
from fairaudit.testing import check_dataset, check_metric, check_mitigator
from support import applicants, public_file

REGISTRY = Registry()
OPTIONS = {
    "non-descendants": {"options": {"counterfactual": {"roots": ["job"]}}},
    "representation_ratio": {"options": {"population": {"shares": {"group": {"a": 0.5, "b": 0.3, "z": 0.1}}}}},
}
DOWNLOADS = {"compas": "compas-scores-two-years.csv", "law-school": "law_data.csv"}


@pytest.mark.parametrize("name", REGISTRY.metrics)
def test_every_installed_metric_keeps_the_contract(name):
    check_metric(REGISTRY.metrics[name], **OPTIONS.get(name, {}))


@pytest.mark.parametrize("name", REGISTRY.mitigators)
def test_every_installed_mitigator_keeps_the_contract(name):
    check_mitigator(REGISTRY.mitigators[name], **OPTIONS.get(name, {}))


@pytest.mark.parametrize("name", REGISTRY.datasets)
def test_every_installed_dataset_keeps_the_contract(name):
    if name in DOWNLOADS:
        public_file(DOWNLOADS[name])
    check_dataset(REGISTRY.datasets[name])


def statistic(compute, **more):
    return fairaudit.Statistic(**{"name": "mine", "title": "Mine", "meaning": "A test.", "compute": compute} | more)


def mean_score(group):
    rows = group.rows.having("score")
    return stats.mean(rows.moments(rows.score))


def recall(group):
    return group.share(lambda counts: counts.tp, lambda counts: counts.positives).estimate()


def zero_for_nobody(group):
    return recall(group) if group.counts.positives else Estimate(0, 0, 0)


def zero_without_labels(group):
    return Estimate(group.counts.tp / max(group.counts.labeled, 1), 0, 1, group.counts.people)


def first_row(group):
    return Estimate(group.rows.groups[0].sum(), n=group.counts.people)


def unweighted(group):
    return Estimate(group.rows.decision.mean(), n=group.counts.people)


def centres_in_place(group):
    group.rows.score[:] -= 0.5
    return mean_score(group)


def unsuited(group):
    raise NotApplicable("It needs a full moon.")


@dataclass(kw_only=True, eq=False)
class Gives(fairaudit.Metric):
    result: object

    def measure(self, evidence):
        return [self.result]


def gives(result):
    return Gives(name="mine", title="Mine", meaning="A test.", result=result)


NAN_CHART = Chart(title="T", x_label="x", y_label="y", series=[Series(name="s", points=[Point(x=0, y=np.nan)])])
BROKEN_METRICS = {
    "with n = 0": statistic(zero_for_nobody),
    "nobody there has a label": statistic(zero_without_labels, needs={"label"}),
    "no note says why": statistic(lambda group: replace(recall(group), note=None)),
    "tiny groups.*ZeroDivisionError": statistic(
        lambda group: Estimate(group.counts.tp / group.counts.labeled, n=1), needs={"label", "classification"}
    ),
    "outside its interval": statistic(lambda group: Estimate(2, 0, 1, 5)),
    "no interval": statistic(lambda group: Estimate(0.5, n=5), unit="share"),
    "order of the rows": statistic(first_row),
    "count of 2.*rows.weight": statistic(unweighted),
    r"changed its input \(rows.score": statistic(centres_in_place),
    "cannot be read back from report.json": gives(NAN_CHART),
    "one cell for each column": gives(Table(title="T", columns=[Column(title="c")], rows=[[1, 2]])),
    "not a Measurement": gives(0.5),
    "nothing was checked.*full moon": statistic(unsuited),
    "Did you mean 'label'": statistic(recall, needs={"labels"}),
    "give it a meaning": statistic(recall, meaning=""),
    "small letters": statistic(recall, name="My metric"),
    "not a fairaudit.Metric": recall,
}


@pytest.mark.parametrize("message", BROKEN_METRICS)
def test_a_broken_metric_is_caught_and_spoils_no_later_check(message):
    with pytest.raises(AssertionError, match=message):
        check_metric(BROKEN_METRICS[message])
    check_metric(statistic(mean_score, needs={"score", "strata"}))


def test_a_metric_is_checked_on_the_authors_own_data():
    roles = {"sensitive": "group", "decision": "decision", "score": "score", "positive_is": "favorable"}
    check_metric(statistic(mean_score), applicants(200), **roles)
    with pytest.raises(AssertionError, match="your data: a row with a count of 2"):
        check_metric(statistic(unweighted), applicants(200), **roles)


class Cut(BaseEstimator):
    def __init__(self, at=0.0):
        self.at = at

    def predict(self, X):
        return (X["skill"] > self.at).to_numpy(int)


class ByPosition(Cut):
    def predict(self, X):
        return np.random.default_rng(0).integers(0, 2, len(X))


class ByBatch(Cut):
    def predict(self, X):
        return (X["skill"] > X["skill"].median()).to_numpy(int)


class Abstains(Cut):
    def predict(self, X):
        return np.where(X["skill"].isna(), np.nan, super().predict(X))


class Scores(Cut):
    def predict(self, X):
        return X["skill"].to_numpy()


class Overwrites(Cut):
    def predict(self, X):
        X["years"] = 0
        return super().predict(X)


class LooksUp(Cut):
    def predict(self, X):
        return np.array([{"a": 0, "b": 1, "c": 1}[name] for name in X["group"]])


class Forgets(Cut):
    def __getstate__(self):
        return {"at": 0.0}


def mitigator(fit, **more):
    types = [f"{kind.__module__}.{kind.__name__}" for kind in [Cut, *Cut.__subclasses__()]]
    declared = {"name": "mine", "title": "Mine", "meaning": "A test.", "uses_group": "never", "types": types}
    return Mitigator(fit=fit, **declared | more)


def always(estimator, **more):
    return mitigator(lambda training, strength: estimator, **more)


def relabels(training, strength):
    training.y[:] = 1
    return Cut()


def reuses(training, strength):
    return training.shared.setdefault("model", Cut()).set_params(at=strength)


def unseeded(training, strength, draws=iter([0.0, 1.0])):  # noqa: B008
    return Cut(next(draws))


BROKEN_MITIGATORS = [
    ("order of the rows.*row_draws", always(ByPosition())),
    ("who else is in the batch", always(ByBatch())),
    ("missing values: it gave NaN", always(Abstains())),
    ("must give 0 or 1", always(Scores())),
    ("changed its input .the rows given to predict", always(Overwrites())),
    ("changed its input .training.y", mitigator(relabels)),
    ("changed its input .training.estimator", mitigator(lambda each, _: each.estimator.fit(each.X, each.y))),
    ("not fitted on.*KeyError.*fallback", always(LooksUp(), uses_group="decision")),
    ("Add them to `types`.*Cut", always(Cut(), types=())),
    ("loaded again: it predicts differently", always(Forgets(1.0))),
    ("changed the earlier model", mitigator(reuses, strengths=(0, 1))),
    ("counts for repeated rows, gave another model", mitigator(unseeded)),
    ("Return a fitted estimator", always(None)),
    ("cannot be read back", always(Cut(), explain=lambda model, training: [NAN_CHART])),
    ("nothing was checked.*strata", always(Cut(), needs={"strata"})),
    ("reserved", always(Cut(), name="all")),
]


@pytest.fixture
def _importable(request, monkeypatch):
    """skops finds a class by its module's name."""
    monkeypatch.setitem(sys.modules, __name__, request.module)


@pytest.mark.usefixtures("_importable")
@pytest.mark.parametrize(("message", "broken"), BROKEN_MITIGATORS, ids=[each[0] for each in BROKEN_MITIGATORS])
def test_a_broken_mitigator_is_caught(message, broken):
    with pytest.raises(AssertionError, match=message):
        check_mitigator(broken)


def test_a_mitigator_is_checked_on_the_authors_own_data():
    roles = {"sensitive": "group", "label": "label", "model": "logistic", "positive_is": "favorable"}
    sound = mitigator(lambda training, _: clone(training.estimator).fit(training.X, training.y))
    check_mitigator(sound, applicants(300), **roles)
    with pytest.raises(AssertionError, match="your data: a person's prediction depends"):
        check_mitigator(always(ByPosition()), applicants(300), **roles)


DEFAULTS = {"sensitive": "group", "label": "label", "decision": "decision", "positive_is": "favorable"}
SOUND = Dataset(name="mine", description="People.", credit="Made up.", load=applicants, defaults=DEFAULTS)
SHARED = applicants()


def drains():
    SHARED["age"] += 1
    return SHARED


BROKEN_DATASETS = [
    ("another order", {"load": lambda: applicants().sample(frac=1)}),
    ("second load gave other rows", {"load": drains}),
    ("returns a path or a data frame", {"load": lambda: None}),
    ("no file|absent.csv", {"load": lambda: "absent.csv"}),
    ("nothing to compare", {"load": lambda: applicants().assign(group=pd.NA)}),
    ("Did you mean 'sensitive'", {"defaults": DEFAULTS | {"sensitiv": "age"}}),
    ("positive-is", {"defaults": DEFAULTS | {"positive_is": None}}),
    ("Did you mean 'skill'", {"defaults": DEFAULTS | {"features": ["skil"]}}),
    ("take the label 'label' out", {"defaults": DEFAULTS | {"features": ["skill", "label"]}}),
    ("give it a credit", {"credit": ""}),
]


@pytest.mark.parametrize(("message", "change"), BROKEN_DATASETS, ids=[each[0] for each in BROKEN_DATASETS])
def test_a_broken_dataset_is_caught(message, change):
    check_dataset(SOUND)
    with pytest.raises(AssertionError, match=message):
        check_dataset(replace(SOUND, **change))
