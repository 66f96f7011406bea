"""What the report shows of the counterfactual test, and of K and the residuals."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from fairaudit import Chart, Column, Evidence, Group, Point, Series, Table, Training
from fairaudit.stats import Array
from fairaudit_plugins.counterfactual.experiment import AttributeTest, Experiment
from fairaudit_plugins.counterfactual.worlds import LEAST_PEOPLE, MOST_ASKED

if TYPE_CHECKING:
    from fairaudit_plugins.counterfactual.fair_add import FairAdd
    from fairaudit_plugins.counterfactual.fair_k import FairK

BINS = 12
#: The distribution of fewer people would be noise, and close to a list of their records.
LEAST_DRAWN = 30
MOST_ROWS, MOST_RESIDUALS = 30, 2
TREATMENTS = {
    "additive": "Each person keeps their distance from the expected value",
    "ranked": "Each person keeps their rank",
    "categorical": "As few people as possible change category",
}


def of_experiment(experiment: Experiment, evidence: Evidence) -> Iterator[Chart | Table]:
    yield _assumptions(experiment, evidence)
    for test in experiment.tests:
        yield _results(test)
    drawable = [test for test in experiment.tests if len(test.weight) >= LEAST_DRAWN and experiment.has_scores]
    if drawable:
        test = max(drawable, key=lambda test: test.estimate("shift", None).value)
        reference = test.reference.name
        worlds = {"Factual": test.factual, "Counterfactual": test.counterfactual}
        yield _distributions(
            f"Predictions for the people outside the group {reference}, and had they been in it",
            "Prediction",
            {name: (answers.prediction, test.weight) for name, answers in worlds.items()},
            test.attribute.name,
        )


def _assumptions(experiment: Experiment, evidence: Evidence) -> Table:
    causal = experiment.causal_model
    alike = defaultdict(list)
    for name, parents in causal.parents.items():
        treatment = TREATMENTS[causal.variables[name].kind] if name in causal.mechanisms else "It stays as it is"
        alike[_some(parents) or "Nothing", treatment].append(name)
    note = (
        "Each person is put in the reference group, the features that the group affects are worked out again, and "
        "the model is asked again. This assumes the causes below, that their effects add up, and that nothing else "
        "lies behind both group and features: every such difference between groups counts as the group's effect. "
        "The data cannot confirm this. The intervals allow for chance, and not for wrong assumptions."
    )
    if not (evidence.config.options.get("counterfactual", {}).keys() & {"edges", "roots"}):
        note += " No causal graph was given, so every feature is taken to depend on every sensitive column."
    if any(test.weight.max() > 1 + 1e-9 for test in experiment.tests):
        note += f" The model was asked about a seeded sample of up to {MOST_ASKED:,} people for each attribute."
    tried = [test.attribute.name for test in experiment.tests]
    if untried := [name for name in experiment.sensitives if name not in tried]:
        note += f" Not tested, for want of a reference and another group of {LEAST_PEOPLE} people: {_some(untried)}."
    return Table(
        title="What the test assumes",
        note=note,
        columns=[Column(title="Features"), Column(title="Caused by"), Column(title="In another group")],
        rows=[[_some(names), *key] for key, names in alike.items()],
    )


def _some(names: Sequence[str], most: int = 8) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def _results(test: AttributeTest) -> Table:
    largest = sorted(test.groups, key=lambda group: -group.counts.people)[:MOST_ROWS]
    rows: list[list[str | float | None]] = []
    shown: list[Group | None] = [group for group in test.groups if group in largest]
    if len(test.groups) > 1:
        shown.append(None)
    for group in shown:
        shift = test.estimate("shift", group)
        rows.append(
            [
                str(group.name) if group else "All of these",
                shift.n,
                shift.value,
                f"{_formatted(shift.low)}–{_formatted(shift.high)}",
                *(test.estimate(what, group).value for what in ("flip", "gain", "loss")),
                *(test.estimate(what, group, simple=True).value for what in ("shift", "flip")),
            ]
        )
    note = (
        "The shift is the mean size of the change in the prediction. A decision that flips is a gain or a loss of "
        "the favorable one. The simple test changes only the sensitive column"
    ) + ("." if test.relabelled else ", which this model does not take.")
    if small := [str(group.name) for group in test.attribute.groups if group not in [*test.groups, test.reference]]:
        note += f" Too small to test: {_some(small)}."
    if len(test.groups) > MOST_ROWS:
        note += f" {len(test.groups) - MOST_ROWS} more groups are in report.json, and count in the last row."
    return Table(
        attribute=test.attribute.name,
        title=f"Had they been in the group {test.reference.name}",
        note=note,
        columns=[
            Column(title="Group"),
            Column(title="People", unit="people"),
            Column(title="Shift", unit="number"),
            Column(title="95% interval", unit="number"),
            *(Column(title=title, unit="share") for title in ("Flip", "Gain", "Lose")),
            Column(title="Simple shift", unit="number"),
            Column(title="Simple flip", unit="share"),
        ],
        rows=rows,
    )


def _formatted(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.2g}" if 0 < value < 0.001 else f"{value:.3f}"


def _distributions(title: str, label: str, samples: Mapping[str, tuple[Array, Array]], attribute: str | None) -> Chart:
    """Histograms on shared bins. The end bins hold the tails, so that no one person's value sets the scale."""
    pooled = np.concatenate([values for values, _ in samples.values()])
    tail = max(0.005, 5 / len(pooled))
    edges = np.histogram_bin_edges(np.quantile(pooled, [tail, 1 - tail]).round(9), BINS)
    series = []
    for name, (values, weight) in samples.items():
        shares = np.histogram(np.clip(values, edges[0], edges[-1]), edges, weights=weight)[0] / weight.sum()
        points = [Point(x=x, y=y) for x, y in zip((edges[1:] + edges[:-1]) / 2, shares, strict=True)]
        series.append(Series(name=name, points=points))
    return Chart(
        attribute=attribute, title=title, x_label=label, y_label="Share of people", y_unit="share", series=series
    )


def _by_group(title: str, label: str, values: Array, training: Training, seen: Array | bool = True) -> Iterator[Chart]:
    members = [(name, (training.groups == name) & seen) for name in sorted(set(training.groups) - {""})]
    members.sort(key=lambda pair: -pair[1].sum())
    samples = {name: (values[rows], np.ones(rows.sum())) for name, rows in members if rows.sum() >= LEAST_DRAWN}
    if samples:
        yield _distributions(f"{title}, by group, among the training people", label, samples, None)


def of_fair_k(model: FairK, training: Training) -> Iterator[Chart | Table]:
    posterior = model.posterior(training.X)
    note = (
        "K has a mean of 0 and a standard deviation of 1. Its effect is in the column's own units (gaussian), on "
        "the log scale (poisson) or in log odds (bernoulli). A person's features leave their K uncertain by "
        f"{posterior['sd'].mean():.2f}, on average."
    )
    yield Table(
        title="How K drives each column",
        note=note + (f" Not used, as constant or categorical: {_some(model.left_out_)}." if model.left_out_ else ""),
        columns=[Column(title="Column"), Column(title="Family"), Column(title="Effect of K", unit="number")],
        rows=[[name, row["family"], row["K"]] for name, row in model.coefficients().iterrows()],
    )
    yield from _by_group("K", "Posterior mean of K", posterior["mean"].to_numpy(), training)


def of_fair_add(model: FairAdd, training: Training) -> Iterator[Chart]:
    """The residuals of the numeric features that say most about the outcome."""
    residuals = model.inputs(training.X)
    varying = [name for name in model.design_.numeric if residuals[name].std() > 0]
    varying.sort(key=lambda name: -abs(np.corrcoef(residuals[name], training.y)[0, 1]))
    for name in varying[:MOST_RESIDUALS]:
        values, seen = residuals[name].to_numpy(), training.X[name].notna().to_numpy()
        yield from _by_group(f"The residual of {name}", f"{name}, less what its causes predict", values, training, seen)
