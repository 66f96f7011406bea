"""Profiles: which checks apply, and their limits. The built-in ones are the TOML files beside this one."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from fairaudit.config import Strict, read_toml, validate
from fairaudit.errors import InputError, did_you_mean

Condition = Literal["decisions", "scores", "favorable", "adverse"]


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


class Profile(Strict):
    name: str
    title: str
    description: str = ""
    #: Keeps a mitigator that needs a person's group to decide from being recommended.
    bars_group_at_decision: bool = False
    checks: list[Check] = Field(default_factory=list)


def built_in() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}


def load_profile(spec: str) -> Profile:
    path = built_in().get(spec.casefold(), Path(spec))
    if not path.is_file():
        raise InputError(f"'{spec}' is neither a profile nor a file. {did_you_mean(spec, built_in())}")
    return validate(Profile, {"name": path.stem, "title": path.stem} | read_toml(path), f"{path}: ")
