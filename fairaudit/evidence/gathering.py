"""Everything that a metric may look at, gathered from one table of records."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, Literal

import narwhals as nw
import numpy as np

from fairaudit.config import Config
from fairaudit.evidence.cutoff import Cutoff, at_budget, at_median
from fairaudit.evidence.grouping import build_groups
from fairaudit.evidence.groups import Attribute, Group
from fairaudit.evidence.rows import Rows, read_rows
from fairaudit.evidence.tally import Tally, count
from fairaudit.records.roles import Roles
from fairaudit.records.system import System

if TYPE_CHECKING:
    from fairaudit.evidence.halves import Halves
    from fairaudit.models.model import Model

Need = Literal["label", "decision", "score", "model", "features", "strata", "budget", "classification", "regression"]
#: What a higher value of a metric goes with. 'score' is whatever a higher score goes with.
Direction = Literal["favorable", "adverse", "positive", "negative", "score"]


@dataclass(eq=False)
class Evidence:
    everyone: Group
    attributes: list[Attribute]
    config: Config
    roles: Roles
    #: Where scores were cut, if the decisions came from scores.
    cutoff: Cutoff | None
    model: Model | None
    features: list[str]
    #: The columns that tell a person's group: the sensitive ones, and any that they were made from.
    protected: list[str]
    tally: Tally = field(repr=False)
    #: The needs that this audit cannot meet, each with the reason.
    lacks: dict[Need, str] = field(default_factory=dict)
    #: In the comparison of mitigators, the audit of the system that they are alternatives to.
    original: Evidence | None = field(default=None, repr=False)

    @property
    def groups(self) -> Iterator[Group]:
        """Everyone, then each attribute's groups, with those that are counted but not compared."""
        yield self.everyone
        for attribute in self.attributes:
            yield from attribute.counted

    @property
    def singles(self) -> list[Attribute]:
        """The attributes that are not intersections."""
        return [each for each in self.attributes if not each.is_intersection]

    @property
    def rows(self) -> Rows:
        return self.everyone.rows

    @cached_property
    def without_estimated(self) -> Evidence:
        """For the metrics that need each person's own group."""
        return replace(self, attributes=[each for each in self.attributes if not each.is_estimated])

    @cached_property
    def halves(self) -> Halves:
        """For a metric that searches or learns: the people in two seeded halves, with their features coded."""
        from fairaudit.evidence.halves import halve

        return halve(self.rows, [name for name in self.features if name not in self.protected], self.config.seed)

    @property
    def adverse(self) -> bool:
        return self.config.positive_is == "adverse"

    @property
    def low_is_positive(self) -> bool:
        return self.config.score_direction == "low"

    @property
    def audits_label(self) -> bool:
        """With no decision, score or model, it is the data itself that is audited."""
        return not (self.model or self.roles.decision or self.roles.score)

    def helps(self, direction: Direction) -> bool:
        """Whether more of a thing is good for the person."""
        if direction in ("favorable", "adverse"):
            return direction == "favorable"
        positive = direction == "positive" or (direction == "score" and not self.low_is_positive)
        return positive != self.adverse

    def unmet(self, needs: Iterable[Need]) -> str | None:
        """Why a plugin with these needs does not apply, or None if it does."""
        return next((reason for need, reason in self.lacks.items() if need in needs), None)


def gather(system: System) -> Evidence:
    records, roles, config = system.records, system.roles, system.config
    if roles.task == "regression" and "score" not in records.columns:
        records = replace(records, frame=records.frame.with_columns(score=nw.col("label")))
    cutoff = None
    if "score" in records.columns and "decision" not in records.columns:
        low = config.score_direction == "low"
        threshold = config.threshold
        if threshold is not None and roles.single_precision:
            threshold = float(np.float32(threshold))
        if config.budget:
            cutoff = at_budget(records, low, config.budget)
        else:
            cutoff = at_median(records, low) if threshold is None else Cutoff(threshold, low)
    tally = count(system, records, cutoff)
    everyone, attributes = build_groups(tally, system, cache(lambda: read_rows(records, tally, cutoff, config.seed)))
    evidence = Evidence(
        everyone, attributes, config, roles, cutoff, system.model, system.features, system.protected, tally
    )
    evidence.lacks = _lacks(evidence)
    if system.nested:
        evidence.lacks["features"] = evidence.lacks["model"] = (
            f"The feature '{system.nested[0]}' holds lists or records."
        )
    return evidence


def _lacks(evidence: Evidence) -> dict[Need, str]:
    """The most basic reason comes first."""
    roles, tally, counts = evidence.roles, evidence.tally, evidence.everyone.counts
    lacks: dict[Need, str] = {}
    if roles.task == "regression":
        lacks["classification"] = "The outcome is a quantity, not a class."
    else:
        lacks["regression"] = "The outcome is a class, not a quantity."
    if not roles.strata:
        lacks["strata"] = "No strata were given (--strata)."
    if evidence.config.budget is None:
        lacks["budget"] = "No budget was given (--budget)."
    if evidence.audits_label:
        lacks["label"] = "The recorded outcomes were audited, so there are no predictions to compare them with."
        lacks["decision"] = lacks["label"]
    elif not roles.label:
        lacks["label"] = "No true outcomes were given (--label)."
    elif not tally.people[tally.audited & (tally.label >= 0)].sum():
        lacks["label"] = f"Nobody has a value in '{roles.label}'."
    elif evidence.cutoff is None or not evidence.cutoff.is_median:
        for decision, name in enumerate(["negative", "positive"]):
            got = tally.audited & (tally.decision == decision)
            if tally.people[got].sum() and not tally.people[got & (tally.label >= 0)].sum():
                lacks["label"] = f"Nobody with a {name} decision has a true outcome, so errors cannot be counted."
    if evidence.cutoff and evidence.cutoff.is_median:
        lacks.setdefault("decision", "The scores have no threshold (--threshold), so there are no decisions to score.")
    if not counts.scored:
        lacks["score"] = "There are no scores (--score)."
    if evidence.model is None:
        lacks["model"] = "No model was given (--model)."
    if not evidence.features:
        lacks["features"] = "No features were given (--features)."
    return lacks
