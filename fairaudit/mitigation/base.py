"""What a mitigator is, and what it is given to learn from."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from fairaudit.config import Config, Constraint, Options, Task
from fairaudit.evidence.evidence import Need
from fairaudit.schema import Chart, GroupUse, Table
from fairaudit.stats import Array

if TYPE_CHECKING:
    import pandas as pd

    from fairaudit.mitigation.trials import Trials


@dataclass(frozen=True, kw_only=True, eq=False)
class Training:
    """The people that a mitigator may fit on. It never sees the held-out ones.

    Attributes:
        X: Exactly the columns that the fitted model will be given when it decides.
        y: 0 and 1, with 1 positive, or a quantity.
        groups: The name of each person's group among those to equalise, or "" where that is not known.
        sensitive_features: Every sensitive attribute's group names, whether or not `X` has them.
        features: The columns of `X` that are ordinary features. No sensitive column is among them.
        sensitives: The columns of `X` that hold group names, for a mitigator that uses the group to decide.
        targets: Those of them that `--mitigate-for` names.
        identity: For a mitigator that asks for whole rows, the `--id` column or else the rest of the row.
        identifiers: The columns that identify people. `X` has them only where `system` or a draw needs them.
        columns: The values of each column that a plugin's options name, by the name that the data gives it.
        system_uses_group: Whether the audited model takes a sensitive column.
        estimator: An unfitted estimator that takes `X[features]`: the audited one's clone, or the reference model.
        retrainable: Takes some of the `features`, and gives such an estimator for those alone.
        system: For a mitigator that needs a score, the audited system, frozen. Its `decision_function` takes `X`.
        scores: That system's scores for these people, higher being positive, from a model that has not seen them.
        task: "classification" or "regression".
        constraint: The gap to close.
        budget: With `--budget`, the share of the people who can be given the positive decision.
        volume: Unless `--volume free`, the share who should get it. The audit cuts a model's scores to match.
        config: The audit's options. Its `tolerance` is the gap to aim at, also where that comes from a check's limit.
        shared: Keeps work that the strengths have in common. It is emptied whenever the people change.
    """

    X: pd.DataFrame
    y: Array
    groups: Array
    sensitive_features: pd.DataFrame
    features: list[str]
    sensitives: list[str]
    targets: list[str]
    identity: list[str]
    identifiers: Sequence[str] = ()
    columns: dict[str, Array]
    system_uses_group: bool
    estimator: Any
    retrainable: Callable[[Sequence[str]], Any] = field(repr=False)
    system: Any
    scores: Array | None
    task: Task
    constraint: Constraint
    budget: float | None
    volume: float | None = None
    config: Config
    shared: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True, eq=False)
class Trial:
    """A setting, fitted and then judged on the validation people.

    Attributes:
        setting: As it was given to `fit`. The report shows it as text.
        estimator: What `fit` returned.
        loss: The quality that it gives up against the audited system.
        excess: How far its gap is past the aim. 0 if it meets that.
    """

    setting: Any
    estimator: Any
    loss: float
    excess: float


@dataclass(kw_only=True, eq=False)
class Mitigator:
    """A way to get a model with a smaller gap.

    Attributes:
        name, title, meaning: What `--mitigate` calls it, its heading in the report, and one plain line.
        fit: Takes a `Training` and a strength. It returns a fitted estimator whose `predict` takes rows like
            `training.X` and gives 0 and 1, or a quantity. It raises `NotApplicable` if it does not suit the audit.
        uses_group: "decision" if it needs a person's group to decide, "training" if only to learn, or "never".
        needs: As for a `Metric`. With "score" it adjusts the audited system's scores. Labels are always needed.
        strengths: The values to try, or a function of the options that gives them.
        search: In place of trying each strength, it takes `Trials`, runs any settings, and returns the `Trial` to keep.
        strength_name: What the report calls them.
        retrains: Whether it fits `training.estimator`, so that the report can say which model that was.
        ordinary: Whether it gives a fitted `training.retrainable(...)`, to be saved as the user's own kind of model.
        partial_data: Whether it works where only those with one decision have outcomes, or groups are probabilities.
        thread_safe: Whether it may be tried beside others, because it keeps and changes nothing global.
        baseline: A baseline is shown for comparison and never recommended.
        whole_rows: Adds the `--id` column to `X` or, without one, the rest of each row: for a repeatable random draw.
        explain: Takes the fitted model and the `Training`, and gives the charts and tables to show of it.
        types: The exact dotted names of the classes in a saved model, which skops must trust to load it.
        options: Its own options, if it has any.
    """

    name: str
    title: str
    meaning: str
    fit: Callable[[Training, Any], Any]
    uses_group: GroupUse
    needs: Set[Need] = frozenset({"features"})
    strengths: Sequence[Any] | Callable[[Config], Sequence[float]] = (1.0,)
    search: Callable[[Trials], Trial] | None = None
    strength_name: str = "strength"
    retrains: bool = False
    ordinary: bool = False
    partial_data: bool = False
    thread_safe: bool = False
    baseline: bool = False
    whole_rows: bool = False
    explain: Callable[[Any, Training], Iterable[Chart | Table]] | None = None
    types: Sequence[str] = ()
    options: type[Options] | None = None

    def strengths_for(self, config: Config) -> Sequence[Any]:
        return self.strengths(config) if callable(self.strengths) else self.strengths
