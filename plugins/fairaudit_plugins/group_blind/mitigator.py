"""Group-blind post-processing as a mitigator."""

import copy
from typing import Any

from fairaudit import Config, Mitigator, Training, hookimpl


def _tolerances(config: Config) -> list[float]:
    """Looser ones draw the frontier. Tighter ones allow for the gap being wider on new people."""
    aim = config.tolerance or 0
    return sorted({aim + 0.1, aim + 0.04, aim, aim * 0.75, aim / 2, 0}, reverse=True)


def _fit(training: Training, tolerance: float) -> Any:
    from fairaudit_plugins.group_blind.estimator import GroupBlindClassifier

    if "problem" not in training.shared:
        model = GroupBlindClassifier(
            training.system,
            constraint=training.constraint,
            random_state=training.config.seed,
            ignore=training.identifiers,
        )
        training.shared.update(
            model=model, problem=model.prepare(training.X, training.y, training.groups, training.scores)
        )
    return (
        copy.copy(training.shared["model"])
        .set_params(tolerance=tolerance, volume=training.volume)
        .solve(training.shared["problem"])
    )


@hookimpl
def fairaudit_mitigators() -> list[Mitigator]:
    return [
        Mitigator(
            name="group-blind",
            title="Group-blind adjustment",
            meaning=(
                "Shifts each score by an amount worked out from the other features, so it needs no one's group. "
                "A repeatable draw breaks near ties."
            ),
            fit=_fit,
            uses_group="training",
            needs={"classification", "score", "features"},
            strengths=_tolerances,
            strength_name="tolerance",
            types=["fairaudit_plugins.group_blind.estimator.GroupBlindClassifier"],
            thread_safe=True,
        )
    ]
