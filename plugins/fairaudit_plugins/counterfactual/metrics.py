"""The counterfactual test's measurements. They all come from one experiment."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from fairaudit import Caution, Chart, Evidence, Measurement, Metric, Table, hookimpl
from fairaudit.stats import Estimate
from fairaudit_plugins.counterfactual.options import CausalOptions

if TYPE_CHECKING:
    from fairaudit_plugins.counterfactual.experiment import Experiment

_experiments: WeakKeyDictionary[Evidence, Experiment] = WeakKeyDictionary()


def _experiment(evidence: Evidence) -> Experiment:
    from fairaudit_plugins.counterfactual.experiment import Experiment

    if evidence not in _experiments:
        _experiments[evidence] = Experiment(evidence)
    return _experiments[evidence]


@dataclass(kw_only=True, eq=False)
class Change(Metric):
    """The mean of one change, for each group outside the reference and over all of them."""

    what: str
    #: Whether only the sensitive column changes.
    simple: bool = False

    def measure(self, evidence: Evidence) -> Iterator[Measurement | Chart | Table | Caution]:
        from fairaudit_plugins.counterfactual.experiment import NOTHING_TO_CHANGE

        experiment = _experiment(evidence)
        scale = {"note": "The model has no score, so this is the change in its decision, as 0 or 1."}
        more = scale if self.what == "shift" and not experiment.has_scores else {}
        for test in experiment.tests:
            others = [group for group in test.attribute.groups if group is not test.reference]
            for group in [None, *others]:
                estimate = test.estimate(self.what, group, self.simple)
                notes = {} if estimate.note else more
                yield self.measurement(group or test.attribute, estimate, reference=test.reference.name, **notes)
        for attribute in experiment.unmoved:
            yield self.measurement(attribute, Estimate.undefined(f"Not assessed. {NOTHING_TO_CHANGE}"))
        if self.ranks_models and evidence.original is None:
            from fairaudit_plugins.counterfactual.figures import of_experiment

            yield from of_experiment(experiment, evidence)
            if experiment.free_text:
                yield Caution(
                    text=f"The counterfactual test cannot rewrite {', '.join(experiment.free_text)} for another "
                    "group, so it says nothing of what the model reads there."
                )


def _metric(name: str, title: str, meaning: str, what: str, simple: bool = False) -> Metric:
    leads = name == "counterfactual_shift"
    return Change(
        name=name,
        title=title,
        meaning=meaning,
        what=what,
        simple=simple,
        needs={"model"},
        unit="number" if what == "shift" else "share",
        section="Counterfactual test",
        ranks_models=leads,
        drawn=False,
        options=CausalOptions,
    )


@hookimpl
def fairaudit_metrics() -> list[Metric]:
    return [
        _metric(
            "counterfactual_shift",
            "Counterfactual shift",
            "How far a prediction moves, on average, when a person and their features are put in the reference group.",
            "shift",
        ),
        _metric(
            "counterfactual_flip_rate",
            "Counterfactual flip rate",
            "The share whose decision would differ in the reference group.",
            "flip",
        ),
        _metric(
            "counterfactual_gain_rate",
            "Counterfactual gain rate",
            "The share who are refused the favorable decision, and would get it in the reference group.",
            "gain",
        ),
        _metric(
            "counterfactual_loss_rate",
            "Counterfactual loss rate",
            "The share who get the favorable decision, and would not in the reference group.",
            "loss",
        ),
        _metric(
            "simple_flip_shift",
            "Simple flip shift",
            "How far a prediction moves, on average, when only the sensitive column is changed to the reference.",
            "shift",
            simple=True,
        ),
        _metric(
            "simple_flip_rate",
            "Simple flip rate",
            "The share whose decision differs when only the sensitive column is changed to the reference.",
            "flip",
            simple=True,
        ),
    ]
