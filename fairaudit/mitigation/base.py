"""What a mitigator is, and what it is given to learn from."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from fairaudit.config import Config, Constraint, Options, Task
from fairaudit.evidence.gathering import Need
from fairaudit.schema import Chart, GroupUse, Table
from fairaudit.stats import Array

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, kw_only=True, eq=False)
class Training:
    """The people that a mitigator may fit on. It never sees the held-out ones."""

    #: Exactly the columns that the fitted model will be given when it decides.
    X: pd.DataFrame
    #: 0 and 1, with 1 positive, or a quantity.
    y: Array
    #: The group to equalise, by name. It is '' where that is not known.
    groups: Array
    #: Every sensitive attribute's group names, missing where not known, whether or not `X` has them.
    sensitive_features: pd.DataFrame
    #: The columns of `X` that are ordinary features. No sensitive column is among them.
    features: list[str]
    #: The columns of `X` that hold group names, for a mitigator that uses the group at decision time.
    sensitives: list[str]
    #: Those of them that --mitigate-for names.
    targets: list[str]
    #: For a mitigator that asks for whole rows: the --id column, or else the rest of the row.
    identity: list[str]
    #: Whether the audited model takes a sensitive column.
    system_uses_group: bool
    #: An unfitted estimator that takes `X[features]`: the audited one's clone, or the reference model.
    estimator: Any
    #: For a mitigator that needs a score: the audited system, frozen. Its decision_function takes `X`.
    system: Any
    #: That system's scores for these people, higher being positive, from a model that was not fitted on them.
    scores: Array | None
    task: Task
    constraint: Constraint
    #: With --budget, the share of the people who can be given the positive decision.
    budget: float | None
    config: Config
    #: Keeps work that the strengths have in common. It is emptied whenever the people change.
    shared: dict[str, Any] = field(default_factory=dict)


@dataclass(kw_only=True, eq=False)
class Mitigator:
    """A way to get a model with a smaller gap.

    `fit` takes the training people and a strength, and returns a fitted estimator whose `predict` takes rows
    like `training.X` and gives 0 and 1, or a quantity. It raises `NotApplicable` if it does not suit the audit.
    """

    name: str
    title: str
    meaning: str
    fit: Callable[[Training, float], Any]
    #: 'decision' if it needs a person's group to decide, 'training' if only to learn, or 'never'.
    uses_group: GroupUse
    #: With 'score' it adjusts the audited system's scores. Labels are always needed.
    needs: Set[Need] = frozenset({"features"})
    #: The values to try, or a function of the options that gives them, and what the report calls them.
    strengths: Sequence[float] | Callable[[Config], Sequence[float]] = (1.0,)
    strength_name: str = "strength"
    #: Whether it fits `training.estimator`, so that the report can say which model that was.
    retrains: bool = False
    #: A baseline is shown for comparison and never recommended.
    baseline: bool = False
    #: Adds the --id column to `X` or, without one, the rest of each row: for a repeatable random draw.
    whole_rows: bool = False
    #: What the report should show of the fitted model.
    explain: Callable[[Any, Training], Iterable[Chart | Table]] | None = None
    #: The exact dotted names of the classes in a saved model, which skops must trust to load it.
    types: Sequence[str] = ()
    options: type[Options] | None = None
