"""Reweighing as a mitigator."""

from typing import Any

from fairaudit import Mitigator, Training, hookimpl


def _fit(training: Training, strength: float) -> Any:
    from fairaudit_plugins.reweighing.estimator import ReweighingClassifier

    return ReweighingClassifier(training.estimator, strength).fit(training.X, training.y, training.groups)


@hookimpl
def fairaudit_mitigators() -> list[Mitigator]:
    return [
        Mitigator(
            name="reweighing",
            title="Reweighing",
            meaning="Trains the model again, with people weighted so that the label is independent of the group.",
            fit=_fit,
            uses_group="training",
            needs={"classification", "features"},
            strengths=(0.5, 1.0),
            retrains=True,
            types=["fairaudit_plugins.reweighing.estimator.ReweighingClassifier"],
            thread_safe=True,
        )
    ]
