"""The options. One model defines the flags, the keys of audit.toml and the keywords of `fairaudit.audit`."""

import math
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, TypeVar, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    StringConstraints,
    ValidationError,
)

from fairaudit.errors import InputError, did_you_mean

Format = Literal["html", "pdf", "json", "csv", "junit"]
Task = Literal["classification", "regression"]
Polarity = Literal["favorable", "adverse"]
Constraint = Literal["demographic-parity", "equal-opportunity", "equalized-odds"]
Strictly = TypeVar("Strictly", bound="Strict")
_PATHS = ("out", "baseline", "templates")
PluginOptions = TypeVar("PluginOptions", bound="Options")
_KEY = r'"[^"]*"|[^.="]+'


def _text(value: Any) -> str:
    if getattr(value, "ndim", 0):
        raise ValueError("give a column's name, not its values. Put the values in the data frame first")
    if isinstance(value, list | tuple | Mapping):
        raise ValueError("give one value")
    return str(value)


def _many(value: Any) -> list[Any]:
    """One value, a list, or a mapping that stands for COL=VALUE pairs."""
    if isinstance(value, Mapping):
        return [f"{column}={item}" for column, items in value.items() for item in _many(items)]
    return list(value) if isinstance(value, list | tuple) else [value]


def _comma_separated(value: Any) -> list[str]:
    return [part.strip().lower() for item in _many(value) for part in str(item).split(",") if part.strip()]


def _recodes(value: Any) -> Any:
    """A table for each column, or flags of the form COL:OLD=NEW."""
    if isinstance(value, Mapping):
        tables = {column: pairs if isinstance(pairs, Mapping) else None for column, pairs in value.items()}
        return {
            column: pairs and {old: "" if new is None else new for old, new in pairs.items()}
            for column, pairs in tables.items()
        }
    found: dict[str, dict[str, str]] = {}
    for text in _many(value):
        if not (parts := re.fullmatch(r"(.+?):(.*)=(.*)", str(text), re.DOTALL)):
            raise ValueError(f"write it as COL:OLD=NEW, such as sex:F=Female, and not as '{text}'")
        found.setdefault(parts[1], {})[parts[2]] = parts[3]
    return found


Text = Annotated[str, BeforeValidator(_text)]
Filled = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Texts = Annotated[list[Text], BeforeValidator(_many)]
#: The type of a plugin's option that names a column. `rows.column(name)` then gives its values, as text or numbers.
TextColumn = Annotated[Text, "column of text"]
NumberColumn = Annotated[Text, "column of numbers"]
Recodes = Annotated[dict[Text, dict[Text, Text]], BeforeValidator(_recodes)]
Formats = Annotated[list[Format], BeforeValidator(_comma_separated), Field(min_length=1)]


def option(metavar: str | None, description: str, default: Any = None, **rules: Any) -> Any:
    return Field(default, description=description, json_schema_extra={"metavar": metavar}, **rules)


class Strict(BaseModel):
    """Settings in which an unknown key is a mistake."""

    model_config = ConfigDict(extra="forbid", defer_build=True, allow_inf_nan=False)


class Options(Strict):
    """A plugin's own options, as a pydantic model: the table [options.SECTION] in audit.toml, or `--set`.

    A field of type `TextColumn` or `NumberColumn`, or a list of them, names a column that comes with the rows.

    Attributes:
        section: The table's name. Name it after your entry point.
    """

    section: ClassVar[str]


def named_columns(options: Options) -> Iterator[tuple[str, bool]]:
    """The columns that a plugin's options name, and whether each holds numbers."""

    def marks(annotation: Any) -> list[Any]:
        return [annotation, *(mark for part in get_args(annotation) for mark in marks(part))]

    for name, field in type(options).model_fields.items():
        found = [*field.metadata, *marks(field.annotation)]
        if "column of text" in found or "column of numbers" in found:
            yield from ((one, "column of numbers" in found) for one in _many(getattr(options, name)) if one is not None)


@dataclass(frozen=True)
class Budget:
    """A number of people, or a share of them."""

    amount: Fraction
    is_share: bool

    @classmethod
    def parse(cls, value: object) -> "Budget":
        if isinstance(value, Budget):
            return value
        text = str(value).strip()
        if re.fullmatch(r"\d*\.?\d+ ?%", text) and 0 < (share := Fraction(text[:-1].strip()) / 100) <= 1:
            return cls(share, is_share=True)
        if text.isdecimal() and int(text):
            return cls(Fraction(text), is_share=False)
        raise ValueError("give a number of people, such as 500, or a share of them, such as 20%")

    def __str__(self) -> str:
        return f"{float(self.amount) * 100:g}%" if self.is_share else str(self.amount)

    def as_share(self, people: float) -> "Budget":
        return self if self.is_share else Budget(min(self.amount / round(people), Fraction(1)), is_share=True)

    def places(self, people: float) -> int:
        """How many of so many people can be served."""
        return math.floor(self.amount * round(people) if self.is_share else self.amount)


class Wording(Strict):
    """The words of the report's sentences. Each outcome is a past-tense phrase, such as 'were hired'."""

    people: str = "people"
    positive_decision: str | None = None
    negative_decision: str | None = None
    positive_label: str | None = None
    negative_label: str | None = None


class Engagement(Strict):
    """Who audited what for whom. The report prints these as they are given."""

    organisation: Text | None = None
    system: Text | None = None
    auditor: Text | None = None
    audit_date: Text | None = None
    first_use_date: Text | None = None
    data_period: Text | None = None
    data_source: Text | None = None
    data_explanation: Text | None = None
    test_data_reason: Text | None = None
    exclusion_reason: Text | None = None
    limits_set_on: Text | None = None
    #: Printed at the top of every page, such as "Privileged and confidential".
    banner: Text | None = None
    #: A PNG, JPEG or SVG file.
    logo: Text | None = None


class Accepted(Strict):
    """A known finding, which does not trip the gate up to and including the date `until`."""

    attribute: Text
    group: Text
    metric: Text
    reason: Filled
    approver: Filled
    until: date
    #: A value of the metric, past which the acceptance lapses.
    no_worse_than: float | None = None


class Config(Strict, frozen=True):
    """An audit's options as the user gave them, each under its name in audit.toml."""

    data: Any = option("FILE|NAME", "A table, or the name of a dataset plugin.")
    sheet: Text | None = option("NAME", "The sheet of a workbook to read.")
    table: Text | None = option("NAME", "The table or view of a database to read.")
    query: Text | None = option("SQL", "A query whose result is read from a database, in place of a table.")
    encoding: Text | None = option("NAME", "A text file's encoding, such as cp1250.")
    sensitive: Texts = option("COL", "A column of groups to compare. age:25,40 bands a number.", [])
    group_probability: Texts = option("[GROUP=]COL", "A column with the probability of being in a group.", [])
    label: Text | None = option("COL", "The true outcome.")
    decision: Text | None = option("COL", "The system's recorded decisions.")
    score: Text | None = option("COL", "The system's scores or numeric predictions.")
    threshold: float | None = option("T", "A score of T or more is positive.")
    budget: Annotated[Budget, PlainValidator(Budget.parse), PlainSerializer(str)] | None = option(
        "N|N%", "The best scores are positive, up to this many people or this share of them."
    )
    score_direction: Literal["high", "low"] | None = option(
        None, "Which end of the score is positive (default: high). With low, T or less is positive."
    )
    model: Any = option(
        "SPEC", "A model's file, folder or address, module:attribute, or logistic, linear or boosting to train one."
    )
    features: Texts = option("COL", "A column that the model takes. Default: the model's own names.", [])
    positive: Texts = option("VALUE", "A positive label or decision. COL=VALUE applies to one column.", [])
    negative: Texts = option("VALUE", "A negative label or decision. With it, every value must be named.", [])
    positive_is: Polarity | None = option(None, "Whether a positive outcome helps or harms the person. Required.")
    task: Task | None = option(None, "Default: inferred from the model and the label.")
    reference: Texts = option("COL=VALUE", "The group that others are compared with.", [])
    unknown: Texts = option("VALUE", "A sensitive value that means 'not known'. COL=VALUE applies to one column.", [])
    known: Texts = option("VALUE", "A sensitive value that is a real group, though it looks like 'not known'.", [])
    exclude: Texts = option("COL=VALUE", "Leave out the rows with this value, and count them.", [])
    where: Texts = option('"COL OP VALUE"', "Keep only these rows, and count the rest.", [])
    recode: Recodes = option("COL:OLD=NEW", "A value to replace, as under [recode.COL] in audit.toml.", {})
    one_per_person: Literal["first", "last"] | None = option(
        None, "Keep one row for each --id, by --time or else the file's order."
    )
    time: Text | None = option("COL", "When each row happened.")
    as_of: Text | None = option("DATE", "A sensitive column of birth dates becomes ages on this date.")
    exclude_below: float | None = option(
        "SHARE", "Count groups under this share, but do not compare them.", gt=0, lt=0.5
    )
    weight: Text | None = option("COL", "Survey weights.")
    count: Text | None = option("COL", "Each row stands for this many people.")
    selected: Text | None = option("COL", "With --count: of that many people, this many got the positive decision.")
    strata: Texts = option("COL", "Compare like with like, within each value of this column. It takes bands too.", [])
    profile: Text = option("NAME|FILE", "The checks and their limits.", "default")
    mitigate: Texts = option("NAME", "A mitigator to try, or all.", [])
    mitigate_for: Texts = option("COL", "A sensitive column to close the gap on. Default: the first that fails.", [])
    candidate: Annotated[list[Any], BeforeValidator(_many)] = option(
        "SPEC", "Another model, or a column of scores, to set beside the audited system.", []
    )
    constraint: Constraint | None = option(None, "The gap to close. Default: that of the profile's check that fails.")
    tolerance: float | None = option(
        "GAP", "The gap to aim at, as the highest rate less the lowest. Default: the check's limit.", ge=0, lt=1
    )
    volume: Literal["same", "free"] = option(
        None, "Whether alternatives give the favorable decision as often as the audited system.", "same"
    )
    quality: Literal["accuracy", "auc"] | None = option(
        None, "What alternatives are ranked by. Default: the profile's."
    )
    max_loss: float | None = option("LOSS", "The accuracy or AUC to give up at most, such as 0.01.", ge=0)
    save_personal: bool = option(None, "Also save a mitigated model that holds people's rows or rare values.", False)
    call_budget: int | None = option(
        "ROWS", "The further rows that a model may be asked about. Default: 0 if it is served, or else any.", ge=0
    )
    id: Text | None = option(
        "COL|none", "Rows with one id are one person's. Default: a column named and used like one."
    )
    allow_pickle: bool = option(None, "Load a pickle or joblib model, which runs its code.", False)
    trust: Texts = option("TYPE", "A type that a skops model may contain.", [])
    out: Path = option("DIR", "The report's folder.", Path("fairaudit-report"))
    format: Formats = option("LIST", f"Any of {', '.join(get_args(Format))}.", ["html", "pdf", "json"])
    baseline: Path | None = option("REPORT.json", "An earlier audit, to show what changed.")
    fail_on: Literal["fail", "inconclusive", "worse"] | None = option(
        None, "Exit with 1 on this verdict, or on a new failure or a significant worsening since the baseline."
    )
    disable: Texts = option("NAME", "A plugin, metric or mitigator to switch off.", [])
    require: Texts = option("NAME", "A plugin or metric without which the audit is incomplete.", [])
    set: Texts = option("SECTION.KEY=VALUE", "A plugin's option, as under [options.SECTION] in audit.toml.", [])
    templates: Path | None = option("DIR", "Templates that extend or replace the built-in ones.")
    seed: int = option("N", "Seeds the split, the sample and the reference models.", 0, ge=0, lt=2**32)
    wording: Wording = Field(default_factory=Wording, description="The words of the report's sentences.")
    engagement: Engagement = Field(default_factory=Engagement, description="Who audited what for whom.")
    accepted: list[Accepted] = Field([], description="Known findings that do not trip the gate.")
    options: dict[str, dict[str, Any]] = Field(default_factory=dict, description="A plugin's own options, by section.")

    def options_for(self, kind: type[PluginOptions]) -> PluginOptions:
        """A plugin's options, checked."""
        return validate(kind, self.options.get(kind.section, {}), f"[options.{kind.section}] ")


def split_direction(candidate: Any) -> tuple[Any, str | None]:
    """'bureau:low' is the candidate 'bureau', whose low scores are the positive ones."""
    found = re.fullmatch(r"(.+):(high|low)", candidate) if isinstance(candidate, str) else None
    return (found[1], found[2]) if found else (candidate, None)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def validate(model: type[Strictly], values: Mapping[str, Any], where: str = "") -> Strictly:
    """Check settings, and put the first mistake in the user's terms."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        path = [part for part in problem["loc"] if isinstance(part, str)]
        if problem["type"] == "extra_forbidden":
            hint = did_you_mean(path[-1], _keys(model, path[:-1]))
            raise InputError(f"{where}there is no option '{'.'.join(path)}'. {hint}") from None
        given = f" (got {problem['input']!r})" if isinstance(problem["input"], str | int | float) else ""
        message = problem["msg"].removeprefix("Value error, ")
        raise InputError(f"{where}{'.'.join(path)}: {message}{given}.") from None


def _keys(model: Any, path: list[str]) -> list[str]:
    for part in path:
        annotation = model.model_fields[part].annotation
        model = next(kind for kind in (annotation, *get_args(annotation)) if hasattr(kind, "model_fields"))
    return list(model.model_fields)


def read_toml(path: Path) -> dict[str, Any]:
    remedy = "Put a Windows path in single quotes, as in 'C:\\data\\people.csv', or write it with forward slashes."
    backslash = f"inside double quotes, a backslash starts an escape such as \\t for a tab. {remedy}"
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from None
    except ValueError as error:
        is_escape = re.match(r"Unescaped|Invalid hex|Escaped character", str(error))
        hint = f": {backslash}" if is_escape else ". Text needs quotes around it."
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}{hint}") from None
    # "C:\temp\new.csv" is valid TOML, for text with a tab and a line break in it.
    engagement = values.get("engagement")
    logo = engagement.get("logo") if isinstance(engagement, dict) else None
    for name, value in [*((name, values.get(name)) for name in ("data", "model", "profile", *_PATHS)), ("logo", logo)]:
        if isinstance(value, str) and re.search(r"[\x00-\x1f]", value):
            raise InputError(f"in {path}, {name} is not the path that was meant: {backslash}")
    return values


def load_config(file: Path | None, overrides: Mapping[str, Any]) -> Config:
    """The file's options, if there is a file, under the flags or keywords."""
    values = with_set_applied(_anchored(read_toml(file), file.parent), f"{file}: ") if file else {}
    given = {name: value for name, value in overrides.items() if value is not None}
    if "recode" in values and "recode" in given:
        given["recode"] = merged(*(validate(Config, {"recode": own["recode"]}).recode for own in (values, given)))
    return validate(Config, with_set_applied(values | given))


def with_set_applied(values: Mapping[str, Any], where: str = "") -> dict[str, Any]:
    """Check the options, and move each one under `set` to its place in `options`."""
    config, values, seen = validate(Config, values, where), dict(values), dict[object, str]()
    for text in config.set:
        if not (parts := re.fullmatch(rf"((?:{_KEY})(?:\.(?:{_KEY}))+)=(.*)", text, re.DOTALL)):
            raise InputError(f"--set takes SECTION.KEY=VALUE, such as population.shares.sex.F=0.5, and got '{text}'.")
        # A plain value stays text, which the plugin's own field then reads: so 007 stays 007 where text is wanted.
        value: Any = parts[2].strip()
        try:
            value = tomllib.loads(f"value = {value}")["value"] if value.startswith(("[", "{")) else value
        except ValueError:
            raise InputError(f'in --set {text}, write the list as in audit.toml, such as ["a", "b"].') from None
        keys = tuple(key.strip().strip('"') for key in re.findall(_KEY, parts[1]))
        if seen.setdefault(keys, value) != value:
            raise InputError(f'--set gives {".".join(keys)} two values. Keep one, or write a list: ["a", "b"]')
        for key in reversed(keys):
            value = {key: value}
        values["options"] = merged(values.get("options", {}), value)
    values.pop("set", None)
    return values


def merged(under: Any, over: Any) -> Any:
    """Two tables of options as one, key by key."""
    if not isinstance(under, Mapping) or not isinstance(over, Mapping):
        return over
    return {**under, **{key: merged(under.get(key), value) for key, value in over.items()}}


def _anchored(values: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Paths are relative to the file. A bare word that names nothing there is a plugin, model or profile."""
    if specs := _many(values.get("candidate", [])):
        # Anything else is a column, a module or an address.
        files = [spec for spec in specs if os.path.exists(folder / str(split_direction(spec)[0]))]  # noqa: PTH110
        values["candidate"] = [str(folder / spec) if spec in files else spec for spec in specs]
    engagement = values.get("engagement")
    for table, name in [*((values, name) for name in ("data", "model", "profile", *_PATHS)), (engagement, "logo")]:
        if not isinstance(table, dict) or not isinstance(value := table.get(name), str) or "://" in value:
            continue
        path = folder / Path(value).expanduser()
        looks_like_path = ("." in value or "/" in value) and not (name == "model" and ":" in value)
        if name in _PATHS or looks_like_path or (path.exists() if name in ("data", "model") else path.is_file()):
            table[name] = os.fspath(path)
    return values
