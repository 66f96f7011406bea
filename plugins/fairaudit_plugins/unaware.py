"""Retraining without the sensitive columns."""

from typing import Any

from fairaudit import Mitigator, NotApplicable, Training, hookimpl


def _fit(training: Training, strength: float) -> Any:
    from sklearn.base import clone

    if not training.system_uses_group:
        if training.config.model is None:
            raise NotApplicable("No model was given (--model), so there is no sensitive input to take away.")
        raise NotApplicable(
            "The audited model takes no sensitive column, so it is already the Unaware model. "
            "Its figures are in the row 'unmitigated'."
        )
    return clone(training.estimator).fit(training.X, training.y)


@hookimpl
def fairaudit_mitigators() -> list[Mitigator]:
    return [
        Mitigator(
            name="unaware",
            title="Unaware",
            meaning="Trains the model again without the sensitive columns. Other features may still stand in for them.",
            fit=_fit,
            uses_group="never",
            retrains=True,
            thread_safe=True,
        )
    ]
