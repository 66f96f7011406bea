"""The contract of a mitigator."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
import skops.io

from fairaudit.errors import NotApplicable
from fairaudit.evidence.gathering import gather
from fairaudit.mitigation.base import Mitigator, Training
from fairaudit.mitigation.bench import Bench
from fairaudit.mitigation.saved import SavedModel
from fairaudit.mitigation.search import refuse_unsuited, serialise
from fairaudit.models.skops_files import TRUSTED
from fairaudit.preprocessing import is_numeric, positive_scores
from fairaudit.records.split import split
from fairaudit.stats import Array
from fairaudit.testing.contract import (
    blaming,
    check_applied,
    check_declaration,
    check_results,
    check_unchanged,
    fingerprints,
    require,
)
from fairaudit.testing.samples import Sample, mitigator_samples, own_sample

_ON_ERROR = (
    "fairaudit.preprocessing.Encoder takes text and missing values. For an audit that does not suit, add to "
    "`needs` or raise NotApplicable."
)


def check_mitigator(mitigator: Mitigator, data: pd.DataFrame | None = None, **options: Any) -> None:
    """Fit a mitigator in small audits of every kind, and raise AssertionError if it breaks the contract.

    `options` are those of `fairaudit.audit`, and are added to each audit. With `data`, that is the only audit.
    """
    check_declaration(mitigator, Mitigator, ["title", "meaning"])
    require(mitigator.name not in ("all", "audited", "unmitigated"), f"'{mitigator.name}' is reserved. Rename it.")
    samples = [each.given(options) for each in mitigator_samples()] if data is None else [own_sample(data, options)]
    reasons = []
    for sample in samples:
        bench, twin = _bench(mitigator, sample), _bench(mitigator, sample.counted.shuffled)
        try:
            with blaming(f"'{mitigator.name}', in an audit of {sample.title}", _ON_ERROR):
                _check(mitigator, bench, twin)
        except NotApplicable as reason:
            reasons.append(str(reason))
    check_applied(mitigator.name, reasons, len(samples))


def _bench(mitigator: Mitigator, sample: Sample) -> Bench:
    system = sample.system([mitigator])
    evidence = gather(system)
    people = system.split or split(system, evidence.tally, evidence.tally.audited)
    constraint = system.config.constraint or "demographic-parity"
    return Bench(system, evidence, people, [system.roles.sensitive[0].column], constraint)


def _check(mitigator: Mitigator, bench: Bench, twin: Bench) -> None:
    refuse_unsuited(bench, mitigator)
    strengths = mitigator.strengths(bench.system.config) if callable(mitigator.strengths) else mitigator.strengths
    require(len(strengths), "give it at least one strength.")
    strength, training, rows = (
        strengths[len(strengths) // 2],
        bench.training(mitigator, None),
        bench.split.held_out.inputs,
    )

    model = bench.wrap(mitigator, _fit(mitigator, training, strength))
    expected = _output(model, rows)
    _check_each_row_alone(model, rows, expected)
    _check_strangers(model, rows, [*bench.sensitive, *bench.features])
    _check_saving(mitigator, model, rows, expected)
    if mitigator.explain:
        check_results(mitigator.explain(model.estimator, training))
    if len(strengths) > 1:
        _fit(mitigator, training, strengths[0])
        require(
            _same(_output(model, rows), expected),
            "fitting at another strength changed the earlier model. Copy what you take from training.shared.",
        )
    again = twin.wrap(mitigator, _fit(mitigator, twin.training(mitigator, None), strength))
    require(
        _same(_output(again, rows), expected),
        "the same people, reordered and with counts for repeated rows, gave another model. Seed every draw with "
        "training.config.seed.",
    )


def _fit(mitigator: Mitigator, training: Training, strength: float) -> Any:
    def inputs() -> dict[str, Any]:
        return {f"training.{name}": value for name, value in vars(training).items() if name not in ("shared", "config")}

    before = fingerprints(inputs())
    estimator = mitigator.fit(training, strength)
    check_unchanged(before, inputs())
    require(hasattr(estimator, "predict"), f"fit returned {estimator!r}. Return a fitted estimator, with predict.")
    return estimator


def _output(model: SavedModel, rows: pd.DataFrame) -> Array:
    """Decisions or, under a budget, the scores: there a decision rightly depends on who else applies."""
    X, budgeted = model.prepare(rows), model.classes is not None and model.budget is not None
    before = fingerprints({"the rows given to predict": X})
    with warnings.catch_warnings():
        # A model may warn that it uses its fallback.
        warnings.simplefilter("ignore", UserWarning)
        output = positive_scores(model.estimator, X) if budgeted else model.decisions(X)
    check_unchanged(before, {"the rows given to predict": X})
    require(output.shape == (len(X),), f"predict gave the shape {output.shape} for {len(X)} rows. Give one value each.")
    require(not pd.isna(output).any(), "it gave NaN for some people. Give everyone a value, by a stated fallback.")
    require(
        model.classes is None or budgeted or np.isin(output, [0, 1]).all(),
        "predict must give 0 or 1. If it is only for quantities, add 'regression' to `needs`.",
    )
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
        strangers = sorted(set(found) - TRUSTED - set(mitigator.types))
        require(not strangers, f"it holds types that fairaudit would refuse. Add them to `types`: {strangers}")
        loaded = skops.io.loads(saved, trusted=found)
        require(_same(_output(loaded, rows), expected), f"it predicts differently. {remedy}")
