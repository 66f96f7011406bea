"""Per-group thresholds as a mitigator."""

import math
from collections.abc import Iterable
from typing import Any

from fairaudit import Column, Config, Mitigator, Table, Training, hookimpl


def _tolerances(config: Config) -> list[float]:
    """Looser ones draw the frontier. Tighter ones allow for the gap being wider on new people."""
    aim = config.tolerance or 0
    return sorted({aim + 0.1, aim + 0.04, aim, aim * 0.75, aim / 2, aim / 4}, reverse=True)


def _fit(training: Training, tolerance: float) -> Any:
    from fairaudit_plugins.thresholds.estimator import GroupThresholds

    model = GroupThresholds(
        training.system,
        sensitives=training.targets,
        constraint=training.constraint,
        tolerance=tolerance,
        volume=training.volume,
        id_column=training.identity[0] if training.config.id else None,
        random_state=training.config.seed,
    )
    return model.fit(training.X, training.y, scores=training.scores)


def _explain(model: Any, training: Training) -> Iterable[Table]:
    low = training.config.score_direction == "low"

    def condition(threshold: float) -> str:
        if math.isinf(threshold):
            return "Never" if threshold > 0 else "Always"
        return f"Score of {-threshold:.6g} or less" if low else f"Score of {threshold:.6g} or more"

    draw = f"their {model.id_column}" if model.id_column else "their whole row"
    mixed = (
        "No useful plain thresholds meet the tolerance, so some groups get a random mix. A person's threshold is "
        f"drawn from the seed and {draw}: two people with the same score can get different decisions."
    )
    yield Table(
        title="The rule",
        note=mixed if model.is_random_ else "Each group has one plain threshold.",
        columns=[
            Column(title="Group"),
            Column(title="Positive decision"),
            Column(title="Share of the group", unit="share"),
        ],
        rows=[[group, condition(threshold), share] for group, threshold, share in model.rule().itertuples(index=False)],
    )


@hookimpl
def fairaudit_mitigators() -> list[Mitigator]:
    return [
        Mitigator(
            name="thresholds",
            title="A threshold for each group",
            meaning="Keeps the scores, and uses the most accurate thresholds for each group that meet the tolerance.",
            fit=_fit,
            uses_group="decision",
            needs={"classification", "score"},
            strengths=_tolerances,
            strength_name="tolerance",
            whole_rows=True,
            explain=_explain,
            types=["fairaudit_plugins.thresholds.estimator.GroupThresholds"],
            thread_safe=True,
        )
    ]
