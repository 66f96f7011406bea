"""The allocation model as a mitigator."""

from typing import Any

from fairaudit import Mitigator, NotApplicable, Training, hookimpl

_METRICS = {
    "demographic-parity": "allocation_parity",
    "equal-opportunity": "equality_of_opportunity",
    "equalized-odds": "equalized_odds",
}


def _fit(training: Training, weight: float) -> Any:
    from fairaudit_plugins.allocation.estimator import AllocationModel

    if training.budget == 1:
        raise NotApplicable("The budget has a place for everyone, so there is nothing to allocate.")
    if len(set(training.groups) - {""}) < 2:
        raise NotApplicable("The training people are of fewer than two known groups.")
    if "model" not in training.shared:
        config = training.config
        is_probability = config.model is not None and config.threshold is not None and 0 < config.threshold < 1
        model = AllocationModel(
            fairness_weight=0,
            resource_constraint=training.budget or training.volume,
            fairness_metric=_METRICS[training.constraint],
            allocation_threshold=config.threshold if is_probability and training.volume is None else None,
        )
        training.shared["model"] = model.fit(training.X, training.y, training.groups)
    return training.shared["model"].refitted(weight)


@hookimpl
def fairaudit_mitigators() -> list[Mitigator]:
    return [
        Mitigator(
            name="allocation",
            title="Allocation model",
            meaning="A new logistic model, trained to narrow the gap at the cut-off and to waste few places.",
            fit=_fit,
            uses_group="training",
            needs={"classification", "features"},
            strengths=(0.0, 0.25, 0.5, 0.75, 0.9, 1.0),
            strength_name="fairness weight",
            types=["fairaudit_plugins.allocation.estimator.AllocationModel"],
            thread_safe=True,
        )
    ]
