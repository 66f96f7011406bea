"""Which column plays which part, and the table of records that follows from that."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import narwhals as nw

from fairaudit import spelling
from fairaudit.config import Config, Task
from fairaudit.errors import InputError
from fairaudit.tables.features import typed
from fairaudit.tables.table import DataTable

MAX_ATTRIBUTES = 8
MAX_GROUPS = 500
#: A numeric label with more values than this is a quantity, not a set of classes.
MAX_CLASSES = 20
#: Marks a model's inputs among the records' columns.
INPUT = "input "
_THOUSANDS = re.compile(r"\d{1,3}\.000")


@dataclass(frozen=True)
class Sensitive:
    column: str
    cuts: tuple[float, ...] = ()

    @property
    def bands(self) -> list[str]:
        cuts = [spelling.tidy(cut) for cut in self.cuts]
        inner = [f"{low} to under {high}" for low, high in pairwise(cuts)]
        return [f"under {cuts[0]}", *inner, f"{cuts[-1]} and over"]

    def expression(self, table: DataTable, unknown: Sequence[str]) -> nw.Expr:
        """The column as it stands, or the number of its band, with -1 for unknown."""
        if not self.cuts:
            return nw.col(self.column)
        values = table.number(self.column, unknown)
        return nw.sum_horizontal(
            *((values >= cut).fill_null(False).cast(nw.Int32) for cut in self.cuts),
            values.is_null().cast(nw.Int32) * -1,
        ).cast(nw.Int32)


@dataclass(frozen=True)
class Roles:
    sensitive: list[Sensitive]
    strata: list[str]
    label: str | None
    decision: str | None
    score: str | None
    count: str | None
    weight: str | None
    #: For groups that are known only as probabilities, each one's column.
    chances: dict[str, str]
    task: Task
    #: Whether the scores are in single precision, in which 0.7 is a little under 0.7.
    single_precision: bool

    @classmethod
    def resolve(cls, table: DataTable, config: Config, model_task: Task | None) -> "Roles":
        def column(role: str) -> str | None:
            name = getattr(config, role)
            return None if name is None else table.column(name, f"--{role}")

        label, decision, score = column("label"), column("decision"), column("score")
        roles = cls(
            sensitive=[_sensitive(table, spec) for spec in dict.fromkeys(config.sensitive)],
            strata=list(dict.fromkeys(table.column(name, "--strata") for name in config.strata)),
            label=label,
            decision=decision,
            score=score,
            count=column("count"),
            weight=column("weight"),
            chances=dict(_chance(table, spec) for spec in config.group_probability),
            single_precision=score is not None and table.dtype(score) == nw.Float32,
            task=config.task or model_task or _infer_task(table, label, config),
        )
        if len(roles.sensitive) > MAX_ATTRIBUTES:
            raise InputError(f"an audit takes at most {MAX_ATTRIBUTES} sensitive columns. Split it into several.")
        if twice := next((name for name in roles.columns if roles.columns.count(name) > 1), None):
            raise InputError(f"column '{twice}' is given two roles. Give it one.")
        if decision and roles.task == "regression":
            raise InputError("a regression has numeric predictions, not decisions. Give them with --score.")
        if decision and any(_is_fraction(value) for value in table.peek(decision)):
            raise scores_as_decisions(decision)
        return roles

    @property
    def columns(self) -> list[str]:
        named = [*(each.column for each in self.sensitive), *self.chances.values(), *self.strata]
        return named + [name for name in (self.label, self.decision, self.score, self.count, self.weight) if name]

    def records(
        self,
        table: DataTable,
        config: Config,
        features: Sequence[str] = (),
        carried: Sequence[str] = (),
        strip: bool = True,
    ) -> DataTable:
        """The columns with a role, each named for it. `features` follow, typed for a model, and `carried`, as is."""
        columns = {
            f"group {i}": each.expression(table, config.unknown_in(each.column))
            for i, each in enumerate(self.sensitive)
        }
        columns |= {f"stratum {i}": nw.col(name) for i, name in enumerate(self.strata)}
        if self.label:
            columns["label"] = table.number(self.label) if self.task == "regression" else nw.col(self.label)
        if self.decision:
            columns["decision"] = nw.col(self.decision)
        if self.score:
            columns["score"] = table.number(self.score)
        if self.count:
            columns["count"] = table.number(self.count)
            if grouped := next((each for each in table.peek(self.count) if _THOUSANDS.fullmatch(str(each))), None):
                raise InputError(
                    f"in column '{self.count}', '{grouped}' may be thousands. Write counts as plain digits."
                )
        if self.weight:
            columns["weight"] = table.number(self.weight)
        columns |= {f"chance {i}": table.number(name) for i, name in enumerate(self.chances.values())}
        inputs = {name: nw.col(name) for name in carried}
        if features or carried:
            inputs |= {
                each.column: table.number(each.column, config.unknown_in(each.column))
                if each.cuts
                else nw.col(each.column)
                for each in self.sensitive
            }
        inputs |= typed(table, features, [each.column for each in self.sensitive], strip) | (
            {self.score: columns["score"]} if self.score in inputs else {}
        )
        return table.select(columns | {INPUT + name: values for name, values in inputs.items()})


def wanted_columns(config: Config) -> list[str]:
    """The names that a file's header should have."""
    named = [
        config.label,
        config.decision,
        config.score,
        config.count,
        config.weight,
        *config.strata,
        *config.sensitive,
    ]
    named += [spec.rpartition("=")[2] for spec in config.group_probability]
    return [name for name in named if name] + [spec.rpartition(":")[0] for spec in config.sensitive if ":" in spec]


def scores_as_decisions(column: str) -> InputError:
    return InputError(
        f"column '{column}' holds scores, not decisions. Give it as a score with the threshold that was used, "
        f"for example: --score '{column}' --threshold 0.5"
    )


def too_many_groups(column: str) -> InputError:
    return InputError(
        f"column '{column}' has more than {MAX_GROUPS} different values, which is too many groups to compare. "
        f"If it is an ID, choose another column. If it is a number, band it: --sensitive '{column}:25,40'"
    )


def _sensitive(table: DataTable, spec: str) -> Sensitive:
    name, _, points = spec.rpartition(":")
    if spelling.find(spec, table.columns) or not name:
        column = table.column(spec, "--sensitive")
        if len({spelling.key(value) for value in table.peek(column)}) > MAX_GROUPS + 1:
            raise too_many_groups(column)
        return Sensitive(column)
    column = table.column(name, "--sensitive")
    cuts = [spelling.number(point) for point in points.split(",")]
    if not all(cut is not None and math.isfinite(cut) for cut in cuts):
        raise InputError(f"in '{spec}', the cut points must be numbers, for example: --sensitive '{name}:25,40'")
    return Sensitive(column, tuple(sorted({cut for cut in cuts if cut is not None})))


def _chance(table: DataTable, spec: str) -> tuple[str, str]:
    name, _, column = ("", "", spec) if spelling.find(spec, table.columns) else spec.rpartition("=")
    column = table.column(column, "--group-probability")
    return name or column, column


def _as_number(value: object) -> float | None:
    return spelling.number(spelling.tidy(value).replace(",", "."))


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
