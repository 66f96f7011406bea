"""Profiles: the checks, their limits and the report's sections. The built-in ones are the TOML files beside this."""

from functools import cache
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from fairaudit.config import Engagement, Strict, Text, read_toml, validate
from fairaudit.errors import InputError, did_you_mean

Condition = Literal["decisions", "scores", "median", "regression", "favorable", "adverse", "rare"]


class Check(Strict):
    """A limit on a comparison. It applies when the audit meets every condition in `when`."""

    metric: str
    at_least: float | None = None
    at_most: float | None = None
    #: A distance from parity, on the side that harms the group.
    within: float | None = Field(None, gt=0)
    when: list[Condition] = Field(default_factory=list)

    @model_validator(mode="after")
    def _has_one_limit(self) -> Self:
        if [self.at_least, self.at_most, self.within].count(None) != 2:
            raise ValueError(f"the check on {self.metric} needs exactly one of at_least, at_most and within")
        return self


class Section(Strict):
    """A part of the report that answers one requirement: some text, and the `metrics` side by side."""

    title: str
    citation: str = ""
    text: str = ""
    metrics: list[str] = Field(default_factory=list)
    intersections: bool = False
    include: list[Literal["limits", "alternatives"]] = Field(default_factory=list)
    #: Whether the public summary has it too.
    public: bool = False
    when: list[Condition] = Field(default_factory=list)


class Combination(Strict):
    """Two sensitive columns as one, in which `value` takes precedence.

    It applies when one column's name has a word of `column`, and another's a word of `over`.
    """

    name: str
    column: list[str]
    over: list[str]
    value: str
    yes: list[str]
    no: list[str]


class PublicSummary(Strict):
    """A second document, with no verdict. It is a draft until the engagement has the `required` details."""

    title: str
    text: str = ""
    required: list[str] = Field(default_factory=list)
    #: The sensitive columns that it needs, each by the words that its name may have.
    columns: list[list[str]] = Field(default_factory=list)

    @model_validator(mode="after")
    def _names_details(self) -> Self:
        for name in set(self.required) - set(Engagement.model_fields):
            raise ValueError(f"an engagement has no '{name}'. {did_you_mean(name, Engagement.model_fields)}")
        return self


class Profile(Strict):
    name: str = ""
    title: str = ""
    description: str = ""
    #: When its sources were last read.
    date: Text | None = None
    citations: list[str] = Field(default_factory=list)
    #: Shown beside the verdict on page 1.
    notice: str | None = None
    #: The most favored large group, or of any size, unless one is named; always the latter; or always a named one.
    reference: Literal["large", "highest-unless-named", "highest", "named"] = "large"
    #: Whether scores that have no threshold can pass on checks of their split at the median alone.
    median_suffices: bool = False
    #: The most that --exclude-below may be.
    most_excluded: float = Field(1, ge=0, le=1)
    #: Cut points for a numeric sensitive column whose name has this word.
    bands: dict[str, list[float]] = Field(default_factory=dict)
    #: As `bands`, but those at or past each point are compared with everyone below it, and never the other way.
    protects_older: dict[str, list[float]] = Field(default_factory=dict)
    combine: list[Combination] = Field(default_factory=list)
    #: Keeps a mitigator that needs a person's group to decide from being recommended.
    bars_group_at_decision: bool = False
    #: What alternatives are ranked by, where the audited system has scores.
    quality: Literal["accuracy", "auc"] = "accuracy"
    checks: list[Check] = Field(default_factory=list)
    sections: list[Section] = Field(default_factory=list)
    public_summary: PublicSummary | None = None

    @property
    def metrics(self) -> set[str]:
        """The metrics that it names."""
        return {check.metric for check in self.checks} | {name for part in self.sections for name in part.metrics}


@cache
def built_in() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}


def find_profile(spec: str) -> Path:
    path = built_in().get(spec.casefold(), Path(spec))
    if not path.is_file():
        raise InputError(f"'{spec}' is neither a profile nor a file. {did_you_mean(spec, built_in())}")
    return path


def load_profile(spec: str) -> Profile:
    path = find_profile(spec)
    return _read_built_in(path) if spec.casefold() in built_in() else _read(path)


def _read(path: Path) -> Profile:
    return validate(Profile, {"name": path.stem, "title": path.stem} | read_toml(path), f"{path}: ")


_read_built_in = cache(_read)
