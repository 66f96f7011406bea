"""What the three checks have in common."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, get_args

import joblib
import numpy as np
import pandas as pd
from pydantic import ValidationError

from fairaudit.errors import NotApplicable, did_you_mean, listing, one_line
from fairaudit.evidence.evidence import Need
from fairaudit.metrics.base import Result
from fairaudit.schema import Table
from fairaudit.testing.samples import Sample


class Breach(AssertionError):
    """A plugin breaks the contract."""


def require(condition: object, problem: str) -> None:
    if not condition:
        raise Breach(problem)


@contextmanager
def blaming(subject: str, remedy: str = "") -> Iterator[None]:
    """Say who broke the contract, and where. Any error but `NotApplicable` breaks it."""
    try:
        yield
    except NotApplicable:
        raise
    except Breach as breach:
        raise Breach(f"{subject}: {breach}") from breach.__cause__
    except Exception as error:
        raise Breach(f"{subject}: it raised {one_line(error).rstrip('.')}. {remedy}".strip()) from error


def check_declaration(offer: Any, kind: type, texts: Iterable[str]) -> None:
    require(isinstance(offer, kind), f"{offer!r} is not a fairaudit.{kind.__name__}.")
    with blaming(f"'{offer.name}'"):
        require(re.fullmatch(r"[a-z][a-z0-9_-]*", offer.name), "give it a name of small letters, digits, _ and -.")
        for name in texts:
            require(getattr(offer, name).strip(), f"give it a {name}, which the report prints.")
        for need in set(getattr(offer, "needs", ())) - set(get_args(Need)):
            raise Breach(f"there is no need '{need}'. {did_you_mean(need, get_args(Need))}")


def check_each(name: str, samples: Sequence[Sample], check: Callable[[Sample], None]) -> None:
    reasons = []
    for sample in samples:
        try:
            check(sample)
        except NotApplicable as reason:
            reasons.append(str(reason))
    if len(reasons) == len(samples):
        remedy = f"Pass the options that it needs, or data= and its roles. It said: {' '.join(dict.fromkeys(reasons))}"
        raise Breach(f"'{name}' applied to none of the sample audits, so nothing was checked. {remedy}")


def check_results(results: Iterable[Result]) -> None:
    """Whatever goes into report.json must come out of it again."""
    for result in results:
        kinds = "Measurement, Chart, Table, Waterfall or Caution"
        require(isinstance(result, Result), f"it gave {result!r}, which is not a {kinds}.")
        try:
            type(result).model_validate(json.loads(result.model_dump_json()))
        except ValidationError as error:
            place = ".".join(map(str, error.errors()[0]["loc"]))
            raise Breach(
                f"its {type(result).__name__} cannot be read back from report.json, because of {place}. "
                "Leave out any point that is NaN or infinite."
            ) from None
        if isinstance(result, Table) and any(len(row) != len(result.columns) for row in result.rows):
            raise Breach(f"give each row of the table '{result.title}' one cell for each column.")


def fingerprints(inputs: Mapping[str, Any]) -> dict[str, object]:
    return {name: _fingerprint(value) for name, value in inputs.items()}


def check_unchanged(before: Mapping[str, object], inputs: Mapping[str, Any]) -> None:
    changed = [name for name, now in fingerprints(inputs).items() if now != before.get(name)]
    if changed:
        raise Breach(f"it changed its input ({listing(changed, 3)}), which others use next. Copy or clone it first.")


def _fingerprint(value: Any) -> object:
    if isinstance(value, pd.DataFrame):
        return list(value.dtypes.items()), pd.util.hash_pandas_object(value).to_numpy().tobytes()
    if isinstance(value, np.ndarray):
        return value.tolist() if value.dtype == object else value.tobytes()
    return value if isinstance(value, str) else joblib.hash(value)
