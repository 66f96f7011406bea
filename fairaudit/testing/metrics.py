"""The contract of a metric."""

import math
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

import pandas as pd

from fairaudit.errors import NotApplicable
from fairaudit.evidence.evidence import Evidence
from fairaudit.metrics.base import Metric, Result
from fairaudit.schema import Measurement
from fairaudit.testing import contract
from fairaudit.testing.contract import Breach, blaming, require
from fairaudit.testing.samples import Sample, metric_samples, own_sample

_UNDEFINED = "Return Estimate.undefined(reason)"
_ON_ERROR = f"{_UNDEFINED} for a group that has no value. For an audit that does not suit, add to `needs`."
_ORDER = (
    "the order of the rows changes its results",
    "Treat tied rows alike, and seed any draw with evidence.config.seed or use evidence.halves.",
)
_COUNTS = (
    "a row with a count of 2 gives other results than that row twice",
    "Weight each row by rows.weight, and use rows.people or rows.size in place of len(rows).",
)


def check_metric(metric: Metric, data: pd.DataFrame | None = None, **options: Any) -> None:
    """Try a metric on small audits of every kind, and raise AssertionError if it breaks the contract.

    `options` are those of `fairaudit.audit`, and are added to each audit. With `data`, that is the only audit.
    """
    contract.check_declaration(metric, Metric, ["title", "meaning"])
    samples = metric_samples() if data is None else [own_sample(data)]
    samples = [sample.given(options, metric) for sample in samples] if options else samples
    contract.check_each(metric.name, samples, lambda sample: _check(metric, sample))


def _check(metric: Metric, sample: Sample) -> None:
    if reason := sample.evidence.unmet(metric.needs):
        raise NotApplicable(reason)
    with blaming(f"'{metric.name}', in an audit of {sample.title}", _ON_ERROR):
        results = _measure(metric, sample)
        for result in results:
            if isinstance(result, Measurement):
                _check_value(metric, result, sample.evidence)
        for variant, (problem, remedy) in [(sample.shuffled, _ORDER), (sample.counted, _COUNTS)]:
            try:
                difference = _difference(results, _measure(metric, variant))
            except NotApplicable as reason:
                difference = f"it no longer applies: {reason}"
            require(not difference, f"{problem} ({difference}). {remedy}")


def _measure(metric: Metric, sample: Sample) -> list[Result]:
    before = contract.fingerprints(_inputs(sample.evidence))
    try:
        results = list(metric.measure(sample.evidence))
    finally:
        try:
            contract.check_unchanged(before, _inputs(sample.evidence))
        except Breach:
            sample.forget()
            raise
    contract.check_results(results)
    return results


def _inputs(evidence: Evidence) -> dict[str, Any]:
    inputs: dict[str, Any] = {
        "evidence.config": repr(evidence.config),
        "evidence.features": repr(evidence.features),
        "an attribute's groups": repr([(group.attribute, group.name) for group in evidence.groups]),
    }
    if evidence.features:
        inputs["rows.inputs"] = evidence.reader.inputs
    for group in evidence.groups:
        for name in ("label", "decision", "score", "weight", "count", "groups"):
            inputs[f"rows.{name} of {group.name or 'everyone'}"] = getattr(group.rows, name)
    return inputs


def _check_value(metric: Metric, found: Measurement, evidence: Evidence) -> None:
    whose = f"its value for '{found.group or found.attribute or 'everyone'}'"
    if found.value is None:
        require(found.note, f"{whose} is undefined, and no note says why. {_UNDEFINED}.")
        return
    stated = f"{whose} is {found.value:g}"
    require(found.n, f"{stated}, with n = 0. Give the number of people as n. Where there is nobody: {_UNDEFINED}.")
    group = {(group.attribute, group.name): group for group in evidence.groups}.get((found.attribute, found.group))
    for need in {"label", "score"} & set(metric.needs):
        has_some = group is None or len(group.rows.having(need))
        require(has_some, f"{stated}, though nobody there has a {need}. {_UNDEFINED}.")
    low, high = -math.inf if found.low is None else found.low, math.inf if found.high is None else found.high
    require(low - 1e-9 <= found.value <= high + 1e-9, f"{stated}, outside its interval of {low:g} to {high:g}.")
    if metric.unit == "share" and found.group:
        require(found.low is not None, f"{stated}, with no interval. group.share(of, among).estimate() gives one.")


def _difference(first: list[Result], second: list[Result]) -> str | None:
    """The first place where two sets of results disagree by more than rounding."""
    for one, two in zip_longest(first, second):
        if one is None or two is None:
            return f"{len(first)} results against {len(second)}"
        whose = getattr(one, "title", None) or getattr(one, "group", None) or getattr(one, "attribute", None)
        for (place, a), (_, b) in zip_longest(_leaves(one.model_dump()), _leaves(two.model_dump()), fillvalue=("", "")):
            close = isinstance(a, float) and isinstance(b, float) and math.isclose(a, b, rel_tol=1e-6, abs_tol=1e-9)
            if a != b and not close:
                return f"{place} of '{whose or 'everyone'}' is {a!r} against {b!r}"
    return None


def _leaves(value: Any, place: str = "") -> Iterator[tuple[str, Any]]:
    if not isinstance(value, dict | list):
        yield place.removeprefix("."), value
        return
    for key, part in value.items() if isinstance(value, dict) else enumerate(value):
        yield from _leaves(part, f"{place}.{key}")
