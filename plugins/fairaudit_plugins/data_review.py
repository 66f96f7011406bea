"""Questions about the data itself: whom it represents, what it lacks, and which traits the system is given."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, ClassVar

from pydantic import Field

from fairaudit import (
    Attribute,
    Caution,
    Column,
    Evidence,
    InputError,
    Measurement,
    Metric,
    NotApplicable,
    Options,
    Table,
    hookimpl,
)
from fairaudit.stats import Estimate, Share

TRAITS = {
    "race": "race racial ethnicity ethnic hispanic latino",
    "color": "color colour skin",
    "national origin": "nationality national origin birthplace country citizenship language",
    "sex": "sex gender female male pregnancy pregnant",
    "age": "age dob birth birthdate",
    "disability": "disability disabled impairment",
}


class Population(Options):
    """For each sensitive column, each group's share of the people whom the system is meant for."""

    section: ClassVar[str] = "population"
    shares: dict[str, dict[str, Annotated[float, Field(gt=0, le=1)]]] = Field(default_factory=dict)


@dataclass(kw_only=True, eq=False)
class Representation(Metric):
    def measure(self, evidence: Evidence) -> Iterable[Measurement | Caution]:
        given = evidence.config.options_for(Population).shares
        if not given:
            raise NotApplicable("No population shares were given ([options.population] in audit.toml).")
        attributes = {attribute.name.casefold(): attribute for attribute in evidence.attributes}
        for name, shares in given.items():
            if (attribute := attributes.get(name.casefold())) is None:
                known = ", ".join(attribute.name for attribute in evidence.attributes)
                raise InputError(f"[options.population] has shares for '{name}', which is not among: {known}.")
            if sum(shares.values()) > 1.02:
                raise InputError(f"the population shares of '{name}' add up to more than 1. Give them as fractions.")
            yield from self._of(attribute, shares)

    def _of(self, attribute: Attribute, shares: dict[str, float]) -> Iterable[Measurement | Caution]:
        groups = {str(group.name).casefold(): group for group in [*attribute.groups, *attribute.excluded]}
        known = sum(group.persons for group in groups.values())
        for name, expected in shares.items():
            if (group := groups.get(name.casefold())) is None:
                yield Caution(
                    text=f"The data has nobody with {attribute.name} “{name}”: {expected:.1%} of the population."
                )
                continue
            found = Share(group.persons, known).estimate()
            note = f"{found.value:.1%} of the data, against {expected:.1%} of the population."
            ratio = Estimate(found.value / expected, found.low / expected, found.high / expected, known, note=note)
            yield self.measurement(group, ratio)


@dataclass(kw_only=True, eq=False)
class DataGaps(Metric):
    def measure(self, evidence: Evidence) -> Iterable[Table]:
        for attribute in evidence.singles:
            rows: list[list[str | float | None]] = []
            for group in attribute.counted:
                found = group.rows
                labeled = found.having("label").people / found.people if len(found) else math.nan
                missing = found.inputs[evidence.features].isna().any(axis=1) if evidence.features else None
                rows.append(
                    [
                        group.name,
                        group.persons,
                        1 - labeled if evidence.roles.label else "No labels",
                        "No features"
                        if missing is None
                        else found.weight @ missing.to_numpy() / (found.people or math.nan),
                        "Not compared" if group not in attribute.groups else "Yes" if group.large else "No",
                    ]
                )
            yield Table(
                attribute=attribute.name,
                title=f"Gaps in the data, by {attribute.name}",
                columns=[
                    Column(title="Group"),
                    Column(title="People", unit="people"),
                    Column(title="Outcome missing", unit="share"),
                    Column(title="A feature missing", unit="share"),
                    Column(title="Large enough to judge"),
                ],
                rows=rows,
            )


@dataclass(kw_only=True, eq=False)
class ProtectedInputs(Metric):
    def measure(self, evidence: Evidence) -> Iterable[Table | Caution]:
        found = {}
        for feature in evidence.features:
            words = set(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", feature).lower()))
            traits = [trait for trait, names in TRAITS.items() if words & set(names.split())]
            if feature in evidence.protected:
                found[feature] = "It is one of this audit's sensitive columns."
            elif traits:
                found[feature] = f"Its name suggests {' or '.join(traits)}."
        yield Table(
            title="Inputs that measure a protected trait",
            note=f"{len(found)} of the {len(evidence.features)} inputs. This goes by names, so check the rest too.",
            columns=[Column(title="Input"), Column(title="Why")],
            rows=[[feature, reason] for feature, reason in found.items()],
        )
        if found:
            yield Caution(text=f"The system's inputs appear to measure protected traits: {', '.join(found)}.")


@hookimpl
def fairaudit_metrics() -> list[Metric]:
    return [
        Representation(
            name="representation_ratio",
            title="Representation ratio",
            meaning="The group's share of the data, divided by its share of the population. Under 1 is too few.",
            unit="ratio",
            on_alternatives=False,
            options=Population,
        ),
        DataGaps(
            name="data_gaps",
            title="Gaps in the data",
            meaning="Each group's size, and how often its outcome or a feature is missing.",
            on_request=True,
        ),
        ProtectedInputs(
            name="protected_inputs",
            title="Protected traits among the inputs",
            meaning="The features that are sensitive columns, or whose names suggest a protected trait.",
            needs={"features"},
            on_request=True,
            on_estimated_groups=True,
        ),
    ]
