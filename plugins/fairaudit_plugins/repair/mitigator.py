"""The two repairs as mitigators: each transforms the features, and the model is trained again on the result."""

from functools import partial
from typing import Any

from fairaudit import Mitigator, NotApplicable, Training, hookimpl


def _fit(transformer: str, training: Training, strength: float) -> Any:
    from fairaudit_plugins.repair import transformers
    from fairaudit_plugins.repair.model import RepairedModel

    if not any(map(transformers.is_repairable, (training.X[name] for name in training.features))):
        raise NotApplicable("None of the features is numeric.")
    others = [name for name in training.sensitives if name not in training.targets]
    repair = getattr(transformers, transformer)(training.targets, strength, drop=others)
    return RepairedModel(repair, training.estimator).fit(training.X, training.y)


def _mitigator(transformer: str, name: str, title: str, meaning: str) -> Mitigator:
    return Mitigator(
        name=name,
        title=title,
        meaning=meaning,
        fit=partial(_fit, transformer),
        uses_group="decision",
        strengths=(0.5, 1.0),
        retrains=True,
        types=[f"fairaudit_plugins.repair.transformers.{transformer}", "fairaudit_plugins.repair.model.RepairedModel"],
        thread_safe=True,
    )


@hookimpl
def fairaudit_mitigators() -> list[Mitigator]:
    return [
        _mitigator(
            "CorrelationRemover",
            "correlation-remover",
            "Correlation remover",
            "Shifts each numeric feature so that the groups have the same mean, and trains the model again.",
        ),
        _mitigator(
            "QuantileRepair",
            "quantile-repair",
            "Quantile repair",
            "Gives each numeric feature the same distribution in every group, and trains the model again.",
        ),
    ]
