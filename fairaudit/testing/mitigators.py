"""The contract of a mitigator."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
import skops.io

from fairaudit.mitigation.aim import TOLERANCE, Aim, Goal
from fairaudit.mitigation.audited import AuditedSystem
from fairaudit.mitigation.base import Mitigator, Training
from fairaudit.mitigation.saved import SavedModel, serialise
from fairaudit.mitigation.saving import Saver
from fairaudit.mitigation.trainer import Trainer
from fairaudit.preprocessing import is_numeric, positive_scores
from fairaudit.preprocessing.rare import LEAST_PEOPLE
from fairaudit.registry import Registry
from fairaudit.stats import Array
from fairaudit.testing import contract
from fairaudit.testing.contract import blaming, require
from fairaudit.testing.samples import Sample, mitigator_samples, own_sample

_ON_ERROR = (
    "fairaudit.preprocessing.Encoder takes text and missing values. For an audit that does not suit, add to "
    "`needs` or raise NotApplicable."
)


def check_mitigator(mitigator: Mitigator, data: pd.DataFrame | None = None, **options: Any) -> None:
    """Fit a mitigator in small audits of every kind, and raise AssertionError if it breaks the contract.

    `options` are those of `fairaudit.audit`, and are added to each audit. With `data`, that is the only audit.
    """
    contract.check_declaration(mitigator, Mitigator, ["title", "meaning"])
    require(mitigator.name not in ("all", "audited", "unmitigated"), f"'{mitigator.name}' is reserved. Rename it.")
    samples = mitigator_samples() if data is None else [own_sample(data)]

    def check(sample: Sample) -> None:
        trainer, twin = _trainer(sample), _trainer(sample.counted.shuffled)
        with blaming(f"'{mitigator.name}', in an audit of {sample.title}", _ON_ERROR):
            _check(mitigator, trainer, twin)

    contract.check_each(mitigator.name, [sample.given(options, mitigator) for sample in samples], check)


def _trainer(sample: Sample) -> Trainer:
    evidence = sample.evidence
    constraint, tolerance = evidence.config.constraint or "demographic-parity", evidence.config.tolerance
    aim = Aim(
        targets=evidence.roles.targets,
        constraint=constraint,
        goals=[Goal(labels=(0, 1), allowed=TOLERANCE if tolerance is None else tolerance)],
        failed=False,
        quality="accuracy",
    )
    return Trainer(system=AuditedSystem.of(evidence), aim=aim, hides_rare=False)


def _check(mitigator: Mitigator, trainer: Trainer, twin: Trainer) -> None:
    trainer.refuse_unsuited(mitigator)
    strengths = mitigator.strengths_for(trainer.config)
    require(len(strengths), "give it at least one strength.")
    strength, training = strengths[len(strengths) // 2], trainer.training(mitigator, None)
    rows = trainer.system.split.held_out.inputs

    model = trainer.wrap(mitigator, _fit(mitigator, training, strength))
    expected = _output(model, rows)
    _check_each_row_alone(model, rows, expected)
    _check_strangers(model, rows, [*trainer.evidence.protected, *trainer.features])
    _check_saving(mitigator, model, rows, expected)
    column = Saver(trainer.system).rare_column(model.estimator)
    require(
        column is None,
        f"it keeps a value of '{column}' that fewer than {LEAST_PEOPLE} people have, which could give away their "
        "outcomes. Drop or pool rare values, as fairaudit.preprocessing.Encoder does.",
    )
    if mitigator.explain:
        contract.check_results(mitigator.explain(model.estimator, training))
    if len(strengths) > 1:
        _fit(mitigator, training, strengths[0])
        kept = _same(_output(model, rows), expected)
        require(kept, "fitting at another strength changed the earlier model. Copy what you take from training.shared.")
    again = twin.wrap(mitigator, _fit(mitigator, twin.training(mitigator, None), strength))
    require(
        _same(_output(again, rows), expected),
        "the same people, reordered and with counts for repeated rows, gave another model. Seed every draw with "
        "training.config.seed.",
    )


def _fit(mitigator: Mitigator, training: Training, strength: float) -> Any:
    def inputs() -> dict[str, Any]:
        return {
            f"training.{name}": value
            for name, value in vars(training).items()
            if name not in ("shared", "config", "retrainable")
        }

    before = contract.fingerprints(inputs())
    estimator = mitigator.fit(training, strength)
    contract.check_unchanged(before, inputs())
    require(hasattr(estimator, "predict"), f"fit returned {estimator!r}. Return a fitted estimator, with predict.")
    return estimator


def _output(model: SavedModel, rows: pd.DataFrame) -> Array:
    """Decisions or, under a budget, the scores: there a decision rightly depends on who else applies."""
    X, budgeted = model.prepare(rows), model.classes is not None and model.budget is not None
    before = contract.fingerprints({"the rows given to predict": X})
    # A model may warn that it uses its fallback.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        output = positive_scores(model.estimator, X) if budgeted else model.decisions(X)
    contract.check_unchanged(before, {"the rows given to predict": X})
    require(output.shape == (len(X),), f"predict gave the shape {output.shape} for {len(X)} rows. Give one value each.")
    require(not pd.isna(output).any(), "it gave NaN for some people. Give everyone a value, by a stated fallback.")
    is_valid = model.classes is None or budgeted or np.isin(output, [0, 1]).all()
    require(is_valid, "predict must give 0 or 1. If it is only for quantities, add 'regression' to `needs`.")
    return output.astype(float)


def _same(first: Array, second: Array) -> bool:
    return bool(np.allclose(first, second, rtol=1e-6, atol=1e-9))


def _check_each_row_alone(model: SavedModel, rows: pd.DataFrame, expected: Array) -> None:
    ranked = np.argsort(expected, kind="stable")
    for batch in (np.arange(len(rows))[::-1], ranked[: len(rows) // 2], ranked[-1:]):
        require(
            _same(_output(model, rows.iloc[batch].reset_index(drop=True)), expected[batch]),
            "a person's prediction depends on the order of the rows, or on who else is in the batch. Learn every "
            "statistic in fit, and take random draws from fairaudit.preprocessing.row_draws.",
        )


def _check_strangers(model: SavedModel, rows: pd.DataFrame, columns: list[str]) -> None:
    """A small group or a rare category can fall wholly among the held-out people."""
    text = [name for name in columns if name in rows and not is_numeric(rows[name])]
    with blaming("given a group or category that it was not fitted on", "Give these people a stated fallback."):
        _output(model, rows.head(20).assign(**dict.fromkeys(text, "never seen")))


def _check_saving(mitigator: Mitigator, model: SavedModel, rows: pd.DataFrame, expected: Array) -> None:
    remedy = "Keep the fitted state as NumPy arrays and builtins, in a class at the top level of a module."
    with blaming("saved with skops and loaded again", remedy):
        saved = serialise(model)
        found = skops.io.get_untrusted_types(data=saved)
        known = {name for loader in Registry().model_loaders.values() for name in loader.types}
        strangers = sorted(set(found) - known - set(mitigator.types))
        require(not strangers, f"it holds types that fairaudit would refuse. Add them to `types`: {strangers}")
        loaded = skops.io.loads(saved, trusted=found)
        require(_same(_output(loaded, rows), expected), f"it predicts differently. {remedy}")
