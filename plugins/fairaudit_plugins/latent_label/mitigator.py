"""Latent fair labels as a mitigator."""

from collections.abc import Iterable
from typing import Any

from fairaudit import Column, Mitigator, Table, Training, hookimpl

#: With fewer people of a fair label, a group's rate would mostly be the smoothing.
LEAST_PEOPLE = 30


def _fit(training: Training, strength: float) -> Any:
    from fairaudit_plugins.latent_label.estimator import LatentLabelClassifier

    columns = training.features + training.targets
    model = LatentLabelClassifier(training.targets)._fit(training.X[columns], training.y)
    # So that the saved model does not ask for the sensitive columns that it ignores.
    model.required_columns_ = columns
    return model


def _explain(model: Any, training: Training) -> Iterable[Table]:
    good = int(training.config.positive_is == "favorable")
    bias, rows, unrelated = model.bias_table(), [], []
    for group, people in zip(model.groups_, model.group_sizes_.tolist(), strict=True):
        if not group:
            continue
        denied, granted = (
            bias.loc[(group, fair), 1 - fair] if people * model.model_.prior[fair] >= LEAST_PEOPLE else None
            for fair in (good, 1 - good)
        )
        rows.append([group, people, denied, granted])
        if denied is not None and granted is not None and denied + granted >= 1:
            unrelated.append(group)
    note = (
        "These figures rest on the model's assumptions, which the data cannot confirm: that every group deserves "
        f"the favorable outcome equally often ({model.model_.prior[good]:.0%} by its estimate), and that the "
        "features reflect what a person deserves. They are not evidence of wrong records. They have no intervals, "
        "and for a small group they stay near 0, where the fit starts."
    )
    if any(None in row for row in rows):
        note += f" A rate is left out where it would rest on fewer than {LEAST_PEOPLE} people."
    if unrelated:
        note += f" For {', '.join(unrelated)}, the hidden label does not follow the recorded one: do not rely on it."
    if not model.converged_:
        note += f" The fit had not settled after {model.n_iter_:,} steps."
    yield Table(
        title="The bias that the model infers in the recorded outcomes",
        note=note,
        columns=[
            Column(title="Group"),
            Column(title="Training people", unit="people"),
            Column(title="Of the deserving, recorded as unfavorable", unit="share"),
            Column(title="Of the others, recorded as favorable", unit="share"),
        ],
        rows=rows,
    )


@hookimpl
def fairaudit_mitigators() -> list[Mitigator]:
    return [
        Mitigator(
            name="latent-label",
            title="Latent fair labels",
            meaning="Takes the recorded outcome as a biased reading of a hidden one that is independent of the group, "
            "and predicts the hidden one. Its accuracy is still measured against the recorded outcome.",
            fit=_fit,
            uses_group="decision",
            needs={"classification", "features"},
            explain=_explain,
            types=[
                "fairaudit_plugins.latent_label.estimator.LatentLabelClassifier",
                "fairaudit_plugins.latent_label.network.Network",
                "fairaudit_plugins.latent_label.states.States",
            ],
            thread_safe=True,
        )
    ]
