"""Everything that a metric may look at, gathered from one table of records."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, Literal

from fairaudit.config import Budget, Config
from fairaudit.evidence.grouping import Grouping, build_groups
from fairaudit.evidence.groups import Attribute, Group, Groups
from fairaudit.evidence.pairs import Pairs, pairs_of
from fairaudit.evidence.rows import RowReader, Rows
from fairaudit.evidence.scopes import Scope
from fairaudit.evidence.tally import Tally, count
from fairaudit.records.classes import Classes
from fairaudit.records.decision_rule import Cutoff
from fairaudit.records.records import Records
from fairaudit.records.roles import Roles
from fairaudit.schema import Measurement

if TYPE_CHECKING:
    from fairaudit.evidence.halves import Halves
    from fairaudit.evidence.split import Split
    from fairaudit.models.model import Model

Need = Literal["label", "decision", "score", "model", "features", "strata", "budget", "classification", "regression"]
#: What a higher value of a metric goes with. 'score' is whatever a higher score goes with.
Direction = Literal["favorable", "adverse", "positive", "negative", "score"]


@dataclass(frozen=True, kw_only=True, eq=False)
class Evidence:
    """What a metric is given: the audited people, counted by group, and their rows.

    Attributes:
        everyone: All the audited people as one group.
        attributes: Each sensitive column, and then the intersections.
        config: The audit's options.
        model: The model that decided, with its `estimator`, `features`, `predict` and `scores`. None if there is none.
        scope: Which part or view of the audit this is.
        original: For a scope, the evidence of the whole audit. Otherwise None.
    """

    everyone: Group
    attributes: Sequence[Attribute]
    config: Config
    model: Model | None = None
    scope: Scope = field(default_factory=Scope)
    original: Evidence | None = field(default=None, repr=False)
    tally: Tally = field(repr=False)
    grouping: Grouping = field(repr=False)
    reader: RowReader = field(repr=False)
    #: For a reference model, the split that it was trained on. The audited people are those that it held out.
    training_split: Split | None = field(default=None, repr=False)
    _measured: Callable[[str], Sequence[Measurement]] = field(default=lambda name: (), repr=False)
    _views: dict[tuple[Attribute, ...], Evidence] = field(default_factory=dict, repr=False)

    @property
    def records(self) -> Records:
        return self.tally.records

    @property
    def all_read(self) -> Tally:
        return self.training_split.training.tally if self.training_split else self.tally

    @property
    def roles(self) -> Roles:
        """The name of the column that has each role, such as `roles.label`, and the `task`."""
        return self.records.roles

    @property
    def features(self) -> list[str]:
        """The columns that the model takes, or that `--features` names."""
        return list(self.records.inputs.features)

    @property
    def protected(self) -> list[str]:
        """The columns that tell a person's group: the sensitive ones, and any that they were made from."""
        return self.records.protected

    @property
    def cutoff(self) -> Cutoff | None:
        """Where scores were cut, if the decisions came from scores. `cutoff.positive(scores)` decides likewise."""
        return self.tally.cutoff

    @property
    def at_median(self) -> bool:
        return self.cutoff is not None and self.cutoff.is_median

    @property
    def has_repeats(self) -> bool:
        """Whether some person has several rows, so that counts are of rows."""
        return bool(self.everyone.persons < self.everyone.counts.people)

    @property
    def budget(self) -> Budget | None:
        """The budget for these people, if there is one. `budget.places(people)` is how many it serves."""
        return self.records.rule.budget

    @property
    def adverse(self) -> bool:
        """Whether the positive decision harms the person."""
        return self.grouping.adverse

    @property
    def low_is_positive(self) -> bool:
        """Whether it is the low scores that go with the positive decision."""
        return self.records.rule.low_is_positive

    @property
    def audits_label(self) -> bool:
        """Whether it is the data itself that is audited, because there is no decision, score or model."""
        return not (self.model or self.roles.decision or self.roles.score)

    @property
    def classes(self) -> list[Classes]:
        own = self.model.classes if self.model and not self.model.trained_on else None
        return [classes for classes in (self.tally.coding.label, self.tally.coding.decision, own) if classes]

    @property
    def singles(self) -> list[Attribute]:
        """The attribute that each sensitive column makes alone."""
        return [one for one in self.attributes if not one.is_intersection and not one.is_further_cut]

    @cached_property
    def groups(self) -> Groups:
        """Everyone, then each attribute's groups, with those that are counted but not compared."""
        return Groups.of([self.everyone, *(group for attribute in self.attributes for group in attribute.counted)])

    @cached_property
    def starts(self) -> dict[Attribute, int]:
        """The position of each attribute's first group among `groups`."""
        starts = accumulate((len(attribute.counted) for attribute in self.attributes), initial=1)
        return dict(zip(self.attributes, starts, strict=False))

    @cached_property
    def pairs(self) -> Pairs:
        """Each group against its attribute's reference, that one included."""
        return pairs_of(self.groups, self.starts, checked=False)

    @property
    def group_names(self) -> list[list[str]]:
        """For each column of `rows.groups`, the name of each number in it."""
        return [categories.names for categories in self.tally.coding.groups.values()]

    @property
    def rows(self) -> Rows:
        """Everyone's rows."""
        return self.everyone.rows

    @cached_property
    def halves(self) -> Halves:
        """For a metric that searches or learns: the people in two seeded halves, with their features coded."""
        from fairaudit.evidence.halves import halve

        return halve(self.rows, [name for name in self.features if name not in self.protected], self.config.seed)

    @cached_property
    def decides_by_cohort(self) -> bool:
        """Whether the model's answer for a row depends on the other rows or on chance, so that none can be made up."""
        from fairaudit.models.cohorts import shows_cohorts

        if (
            (model := self.model) is None
            or model.calls.by_cohort
            or getattr(model.estimator, "decides_by_cohort", False)
        ):
            return model is not None
        if model.calls.shows_cohorts is None:
            model.calls.shows_cohorts = bool(model.calls.capacity) and shows_cohorts(model, self.rows.inputs)
        return model.calls.shows_cohorts

    def measured(self, metric: str) -> Sequence[Measurement]:
        """Another metric's measurements, without verdicts. There are none if it is off, does not apply or fails."""
        return self._measured(metric)

    def sharing(self, measured: Callable[[str], Sequence[Measurement]]) -> Evidence:
        return replace(self, _measured=measured, _views={})

    def helps(self, direction: Direction) -> bool:
        """Whether more of a thing is good for the person."""
        if direction in ("favorable", "adverse"):
            return direction == "favorable"
        positive = direction == "positive" or (direction == "score" and not self.low_is_positive)
        return positive != self.adverse

    def unmet(self, needs: Iterable[Need]) -> str | None:
        """Why a plugin with these needs does not apply, or None if it does."""
        return next((reason for need, reason in self._lacks.items() if need in needs), None)

    @cached_property
    def _lacks(self) -> dict[Need, str]:
        """The needs that the audit cannot meet, each with the reason. The most basic comes first."""
        roles, labeled = self.roles, self.tally.labeled_by_decision()
        lacks: dict[Need, str] = {}
        if roles.task == "regression":
            lacks["classification"] = "The outcome is a quantity, not a class."
        else:
            lacks["regression"] = "The outcome is a class, not a quantity."
        if not roles.strata:
            lacks["strata"] = "No strata were given (--strata)."
        if self.budget is None:
            lacks["budget"] = "No budget was given (--budget)."
        unlabeled = ["positive" if decision else "negative" for decision, (_, known) in labeled.items() if not known]
        if self.audits_label:
            lacks["label"] = "The recorded outcomes were audited, so there are no predictions to compare them with."
            lacks["decision"] = lacks["label"]
        elif not roles.label:
            lacks["label"] = "No true outcomes were given (--label)."
        elif len(unlabeled) == len(labeled):
            lacks["label"] = f"Nobody has a value in '{roles.label}'."
        elif unlabeled and not self.at_median:
            lacks["label"] = f"Nobody with a {unlabeled[0]} decision has a true outcome, so errors cannot be counted."
        if self.at_median:
            lacks.setdefault(
                "decision", "The scores have no threshold (--threshold), so there are no decisions to score."
            )
        if not self.everyone.counts.scored:
            lacks["score"] = "There are no scores (--score)."
        if self.model is None:
            lacks["model"] = "No model was given (--model)."
        if not self.features:
            lacks["features"] = "No features were given (--features)."
        if nested := self.records.inputs.nested:
            lacks["features"] = lacks["model"] = f"The feature '{nested[0]}' holds lists or records."
        return lacks

    def only(self, attributes: list[Attribute]) -> Evidence:
        if len(attributes) == len(self.attributes):
            return self
        if (key := tuple(attributes)) not in self._views:
            self._views[key] = replace(self, attributes=key, _views={})
        return self._views[key]

    def of_scope(self, scope: Scope, records: Records, model: Model | None) -> Evidence:
        """Other records, such as some of these people under another model, read and grouped as these are."""
        coding = self.tally.coding if records.roles.decision else replace(self.tally.coding, decision=None)
        return gather(count(records, coding), self.grouping, self.config, model=model, scope=scope, original=self)


def gather(
    tally: Tally,
    grouping: Grouping,
    config: Config,
    *,
    model: Model | None = None,
    scope: Scope | None = None,
    original: Evidence | None = None,
    training_split: Split | None = None,
) -> Evidence:
    """Form the groups of the people who were counted."""
    reader = RowReader(tally, config.seed)
    everyone, attributes = build_groups(tally, reader, grouping, is_whole=original is None)
    return Evidence(
        everyone=everyone,
        attributes=tuple(attributes),
        config=config,
        model=model,
        scope=scope or Scope(),
        original=original,
        tally=tally,
        grouping=grouping,
        reader=reader,
        training_split=training_split,
    )
