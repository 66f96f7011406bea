"""Which of the user's columns plays which part. The options that name columns are read here, once."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fairaudit import spelling
from fairaudit.assignments import Assignment, sides, split_bands
from fairaudit.config import Config, Task
from fairaudit.errors import InputError, did_you_mean
from fairaudit.records.conditions import columns_in
from fairaudit.records.identity import names_no_id
from fairaudit.records.sensitive import Sensitive, read_stratum
from fairaudit.tables.numbers import as_number
from fairaudit.tables.table import DataTable

#: A numeric label with more values than this is a quantity, not a set of classes.
MAX_CLASSES = 20
#: The attribute whose groups are known only as probabilities.
ESTIMATED = "estimated group"


@dataclass(frozen=True, kw_only=True)
class Roles:
    """The columns that the user named, spelt as the table spells them.

    Attributes:
        sensitive: The columns of groups, each with its `column` and any `cuts`.
        probabilities: For groups that are known only as probabilities, each one's column.
        references: For each attribute that has one, the named reference group.
        targets: The sensitive columns on which a mitigator is to close the gap.
        strata: The columns within whose values groups are compared.
        strata_bands: Each of those, with any `cuts`.
        label, decision, score, count, weight, id: The column of each, or None.
        selected: In a summary table, the column of those who got the positive decision. It is also `decision`.
        task: "classification" or "regression".
    """

    sensitive: Sequence[Sensitive]
    probabilities: Mapping[str, str]
    references: Mapping[str, Sequence[str]]
    targets: Sequence[str]
    strata: Sequence[str]
    strata_bands: Sequence[Sensitive]
    label: str | None
    decision: str | None
    score: str | None
    count: str | None
    selected: str | None
    weight: str | None
    id: str | None
    task: Task

    @property
    def columns(self) -> list[str]:
        """Those that can have no other role."""
        named = [*(sensitive.column for sensitive in self.sensitive), *self.probabilities.values(), *self.strata]
        return named + [name for name in (self.label, self.decision, self.score, self.count, self.weight) if name]


def resolve_roles(table: DataTable, config: Config, sensitive: Sequence[Sensitive], model_task: Task | None) -> Roles:
    def column(role: str) -> str | None:
        name = getattr(config, role)
        return None if name is None else table.column(name, f"--{role}")

    label, decision, names = column("label"), column("decision"), [attribute.column for attribute in sensitive]
    references: dict[str, list[str]] = {}
    for text in config.reference:
        attributes = [*names, ESTIMATED] if config.group_probability else names
        attribute, value = Assignment.require("--reference", text, attributes, "a sensitive column")
        references.setdefault(attribute, []).append(value)
    targets = {_target(text, names) for text in config.mitigate_for}
    strata = list(dict.fromkeys(read_stratum(table, spec) for spec in config.strata))
    roles = Roles(
        sensitive=sensitive,
        probabilities=dict(_probability(table, text) for text in config.group_probability),
        references=references,
        targets=[name for name in names if name in targets] or names[:1],
        strata=[stratum.column for stratum in strata],
        strata_bands=strata,
        label=label,
        decision=decision or column("selected"),
        score=column("score"),
        count=column("count"),
        selected=column("selected"),
        weight=column("weight"),
        id=None if names_no_id(config.id, table) else column("id"),
        task=config.task or model_task or _infer_task(table, label, config),
    )
    named = [*roles.columns, *filter(None, [roles.id])]
    if twice := next((name for name in named if named.count(name) > 1), None):
        raise InputError(f"column '{twice}' is given two roles. Give it one.")
    if decision and roles.task == "regression":
        raise InputError("a regression has numeric predictions, not decisions. Give them with --score, not --decision.")
    # Beside a count, 1,559 is more likely a number of people.
    values = table.peek(decision) if decision else []
    if decision and any(_is_fraction(value) for value in values if not config.count or as_number(value) is not None):
        raise scores_as_decisions(decision)
    return roles


def wanted_columns(config: Config) -> list[str]:
    """The names that a file's header may be known by."""
    names = [config.label, config.decision, config.score, config.count, config.selected, config.weight]
    names += [config.id, config.time, *config.recode]
    names += [name for text in [*config.where, *config.exclude] for name in columns_in(text)]
    names += [name for spec in [*config.sensitive, *config.strata] for name in (spec, split_bands(spec)[0])]
    names += [name for text in config.group_probability for name in (text, *(right for _, right in sides(text)))]
    return [name for name in names if name]


def scores_as_decisions(column: str) -> InputError:
    remedy = f"Give it as a score with the threshold that was used, for example: --score '{column}' --threshold 0.5"
    return InputError(f"column '{column}' holds scores, not decisions. {remedy}")


def _target(text: str, names: list[str]) -> str:
    if (found := spelling.find(split_bands(text, names)[0], names)) is None:
        raise InputError(f"--mitigate-for '{text}' is not a sensitive column. {did_you_mean(text, names)}")
    return found


def _probability(table: DataTable, text: str) -> tuple[str, str]:
    ways = [("", text), *sides(text)]
    group, name = next((way for way in ways if spelling.find(way[1], table.columns)), ways[-1])
    column = table.column(name, "--group-probability")
    return spelling.tidy(group) or column, column


def _as_number(value: object) -> float | None:
    # Either reading of 1,500 shows a quantity.
    return as_number(value, guess=True)


def _is_fraction(value: object) -> bool:
    number = _as_number(value)
    return number is not None and math.isfinite(number) and not number.is_integer()


def _infer_task(table: DataTable, label: str | None, config: Config) -> Task:
    if label is None or config.decision or config.positive:
        return "classification"
    values = [value for value in table.peek(label) if spelling.key(value) not in spelling.NO_VALUE]
    numbers = [value for value in values if _as_number(value) is not None]
    is_quantity = len(numbers) > MAX_CLASSES or any(map(_is_fraction, numbers))
    return "regression" if is_quantity and len(numbers) > len(values) / 2 else "classification"
