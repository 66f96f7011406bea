import os
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import Any, Literal, TypeAlias

from fairaudit.config import Constraint, Polarity, Task
from fairaudit.result import AuditResult

Names: TypeAlias = str | Sequence[str]
# One value or several. COL=VALUE may also be written as a mapping.
Values: TypeAlias = object
PathLike: TypeAlias = str | os.PathLike[str]

def audit(
    data: Any,
    *,
    sheet: str | None = None,
    table: str | None = None,
    query: str | None = None,
    encoding: str | None = None,
    sensitive: Names | None = None,
    group_probability: Names | Mapping[str, str] | None = None,
    label: str | None = None,
    decision: str | None = None,
    score: str | None = None,
    threshold: float | None = None,
    budget: int | str | None = None,
    score_direction: Literal["high", "low"] | None = None,
    model: Any = None,
    features: Names | None = None,
    positive: Values = None,
    negative: Values = None,
    positive_is: Polarity | None = None,
    task: Task | None = None,
    reference: Values = None,
    unknown: Values = None,
    known: Values = None,
    exclude: Values = None,
    where: Names | None = None,
    recode: Names | Mapping[str, Mapping[Any, Any]] | None = None,
    one_per_person: Literal["first", "last"] | None = None,
    time: str | None = None,
    as_of: str | date | None = None,
    exclude_below: float | None = None,
    weight: str | None = None,
    count: str | None = None,
    selected: str | None = None,
    strata: Names | None = None,
    profile: PathLike | None = None,
    mitigate: Names | None = None,
    mitigate_for: Names | None = None,
    candidate: Any = None,
    constraint: Constraint | None = None,
    tolerance: float | None = None,
    volume: Literal["same", "free"] | None = None,
    quality: Literal["accuracy", "auc"] | None = None,
    max_loss: float | None = None,
    save_personal: bool | None = None,
    call_budget: int | None = None,
    id: str | None = None,
    allow_pickle: bool | None = None,
    trust: Names | None = None,
    out: PathLike | None = None,
    format: Names | None = None,
    baseline: PathLike | None = None,
    fail_on: Literal["fail", "inconclusive", "worse"] | None = None,
    disable: Names | None = None,
    require: Names | None = None,
    set: Names | Mapping[str, Any] | None = None,
    templates: PathLike | None = None,
    seed: int | None = None,
    wording: Mapping[str, str] | None = None,
    engagement: Mapping[str, Any] | None = None,
    accepted: Sequence[Mapping[str, Any]] | None = None,
    options: Mapping[str, Mapping[str, Any]] | None = None,
    plugins: Iterable[object] = (),
) -> AuditResult: ...
def load_model(path: PathLike, *, allow_pickle: bool = False, trust: Sequence[str] = ()) -> Any: ...
