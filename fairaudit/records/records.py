"""The records: the table with a column for each role, which is all that the later steps read."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import narwhals as nw

from fairaudit import spelling
from fairaudit.config import Config
from fairaudit.records.classes import Positives
from fairaudit.records.decision_rule import Cutoff, DecisionRule
from fairaudit.records.identity import named_like_ids, with_tidy_ids
from fairaudit.records.prepared import Prepared
from fairaudit.records.roles import Roles
from fairaudit.records.summaries import advise_summary, by_decision
from fairaudit.records.typed_numbers import refuse_misread
from fairaudit.tables.table import HIDDEN, DataTable

if TYPE_CHECKING:
    import pandas as pd

#: "input" is for a model and "plugin" for a plugin. "first" marks one of the records that a counted row was made into.
#: A "maybe id" is named like a person's identifier, where the user named none. A "band" is among further cuts.
Role = Literal[
    "group",
    "band",
    "probability",
    "stratum",
    "label",
    "decision",
    "score",
    "count",
    "weight",
    "id",
    "maybe id",
    "first",
    "input",
    "plugin",
]


class Column(NamedTuple):
    role: Role
    #: The user's name for it.
    name: str
    #: Its name in the records' frame. For a role that only one column can have, that is the role itself.
    key: str


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """The columns that models, mitigators and plugins are given."""

    features: Sequence[str] = ()
    #: Each feature, typed as the model is to get it.
    typed: Mapping[str, nw.Expr] = field(default_factory=dict)
    #: The columns that identify people, and so are no default features. A function is still given them.
    identifiers: Sequence[str] = ()
    #: What tells one person from another, for a mitigator's random draw: the --id column, or the whole row.
    identity: Sequence[str] = ()
    #: Further columns that a mitigator may take as they stand.
    carried: Sequence[str] = ()
    #: The columns that plugins' options name, and whether each holds numbers.
    for_plugins: Mapping[str, bool] = field(default_factory=dict)
    #: The features whose cells are lists or records, which only the user's own model can read.
    nested: Sequence[str] = ()
    #: Whether spaces around a text file's values are removed before a model sees them.
    stripped: bool = False


@dataclass(frozen=True, kw_only=True, eq=False)
class Records:
    """What a system decided about some people. A model's output is in `table` as their decision and score."""

    table: DataTable
    columns: Sequence[Column]
    roles: Roles
    inputs: Inputs
    positives: Positives
    rule: DecisionRule
    prepared: Prepared

    def having(self, *roles: Role) -> list[Column]:
        return [column for column in self.columns if column.role in roles]

    def keys(self, *roles: Role) -> list[str]:
        return [column.key for column in self.having(*roles)]

    @property
    def protected(self) -> list[str]:
        """The columns that tell a person's group: the sensitive ones, and any that they were made from."""
        return [*(column.name for column in self.having("group", "probability")), *self.prepared.combined]

    def with_table(self, table: DataTable) -> Records:
        """The same roles for other rows, or for these with a model's output."""
        present = set(table.columns)
        outputs: list[Role] = ["decision", "score", "first"]
        known = {column.key: column for column in [*(Column(role, role, role) for role in outputs), *self.columns]}
        return replace(self, table=table, columns=[column for key, column in known.items() if key in present])

    def identified_by(self, column: Column) -> Records:
        """With one of the columns that may be an id as the id."""
        frame = with_tidy_ids(self.table, column.key).frame.drop(self.keys("maybe id"))
        columns = [*(other for other in self.columns if other.role != "maybe id"), Column("id", column.name, "id")]
        return replace(self, table=self.table.with_frame(frame), columns=columns)

    def cutoff(self) -> Cutoff | None:
        """Where the scores are divided, if the decisions come from them."""
        return self.rule.cutoff(self.table) if self.having("score") and not self.having("decision") else None

    def model_inputs(self, batch: nw.DataFrame[Any]) -> pd.DataFrame:
        """A model's columns among some of the records, under their own names."""
        inputs = self.having("input")
        rows = batch.select(self.keys("input")).to_pandas().set_axis([column.name for column in inputs], axis=1)
        if self.table.untyped:
            # PyArrow gives None where pandas.read_csv gives NaN, and encoders tell the two apart.
            for name in rows.columns[rows.dtypes == "object"]:
                rows[name] = rows[name].where(rows[name].notna())
        return rows


def make_records(prepared: Prepared, roles: Roles, inputs: Inputs, config: Config) -> Records:
    table, is_regression, has_model = prepared.table, roles.task == "regression", config.model is not None
    advise_summary(table, roles, has_positive=bool(config.positive))
    is_low = config.score_direction == "low"
    rule = DecisionRule(threshold=config.threshold, budget=config.budget, low_is_positive=is_low)
    positives = Positives.parse(config.positive, config.negative, roles, table, has_model=has_model)
    found: dict[Column, nw.Expr] = {}

    def add(role: Role, columns: Mapping[str, nw.Expr]) -> None:
        for index, (name, values) in enumerate(columns.items()):
            found[Column(role, name, f"{role} {index}")] = values

    add("group", {sensitive.column: sensitive.groups(table) for sensitive in roles.sensitive})
    further = [replace(sensitive, cuts=sensitive.further_cuts) for sensitive in roles.sensitive]
    add("band", {sensitive.column: sensitive.groups(table) for sensitive in further if sensitive.cuts})
    add("stratum", {stratum.column: stratum.groups(table) for stratum in roles.strata_bands})
    # With no predictions, the quantity itself is audited.
    score = roles.score or (roles.label if is_regression and not has_model else None)
    singles: list[Role] = ["label", "decision", "score", "count", "weight"]
    for role in singles:
        if name := score if role == "score" else getattr(roles, role):
            is_number = is_regression if role == "label" else role != "decision" or bool(roles.selected)
            is_whole = role in ("count", "decision")
            found[Column(role, name, role)] = table.number(name, whole=is_whole) if is_number else nw.col(name)
    if score and config.threshold is not None:
        refuse_misread(table, score, [spelling.tidy(config.threshold)], "--threshold")
    if roles.id:
        found[Column("id", roles.id, "id")] = nw.col(roles.id)
    elif config.id is None and not roles.count:
        # A row that stands for many people has no one person's id.
        likely = [name for name in named_like_ids(table.columns) if name not in roles.columns]
        add("maybe id", {name: nw.col(name) for name in likely if not table.nested([name])})
    add("probability", {name: table.number(name) for name in roles.probabilities.values()})
    add("input", _inputs(table, roles, inputs))
    named = inputs.for_plugins.items()
    add("plugin", {name: table.number(name) if is_number else nw.col(name) for name, is_number in named})
    records = Records(
        table=_select(prepared, found, inputs),
        columns=[*found],
        roles=roles,
        inputs=inputs,
        positives=positives,
        rule=rule,
        prepared=prepared,
    )
    if roles.id:
        records = records.with_table(with_tidy_ids(records.table, "id"))
    return records.with_table(by_decision(records.table, table, roles)) if roles.selected else records


def _select(prepared: Prepared, found: Mapping[Column, nw.Expr], inputs: Inputs) -> DataTable:
    """The features come from the columns as they were read, and every other role from the prepared ones."""
    table, columns = prepared.table, {column.key: values for column, values in found.items()}
    if inputs.typed.keys() & set(prepared.changed):
        others = [column.key for column in found if column.role != "input" or column.name not in inputs.typed]
        with table.explaining():
            frame = table.frame.with_columns(**{f"{HIDDEN}as {key}": columns[key] for key in others})
        table = table.with_frame(prepared.as_read(table.with_frame(frame)).frame)
        columns |= {key: nw.col(f"{HIDDEN}as {key}") for key in others}
    return table.select(columns)


def _inputs(table: DataTable, roles: Roles, inputs: Inputs) -> dict[str, nw.Expr]:
    """The features, typed for a model, with the sensitive columns and whatever else is carried."""
    if not inputs.features and not inputs.carried:
        return {}
    columns = {name: nw.col(name) for name in inputs.carried}
    for sensitive in roles.sensitive:
        columns[sensitive.column] = sensitive.numbers(table) if sensitive.cuts else nw.col(sensitive.column)
    columns |= inputs.typed
    return columns | ({roles.score: table.number(roles.score)} if roles.score and roles.score in inputs.carried else {})
