"""Asking a model about the same people in the reference group."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairaudit import Attribute, Evidence, Group, InputError, NotApplicable
from fairaudit.stats import Array, Estimate, Moments, Share, mean_size, t_quantile
from fairaudit_plugins.counterfactual.graph import causal_parents, descendants
from fairaudit_plugins.counterfactual.options import CausalOptions, check_families, graph_of
from fairaudit_plugins.counterfactual.worlds import LEAST_PEOPLE, REFITS, Premises, Questions, worlds_of

#: The most rows in one call of the model.
BATCH = 20_000
#: A smaller relative shift is none: a matrix product's last bits depend on a row's place in its batch.
ROUNDING = 1e-13
NOTHING_TO_CHANGE = "The test could change none of the model's inputs. It cannot rewrite free text, such as names."
TOO_FEW = f"Under {LEAST_PEOPLE} people are too few to tell how the group affects the features."


@dataclass(frozen=True, eq=False)
class Answers:
    """`prediction` is the score or, without one, the decision. `favorable` is 0 or 1."""

    prediction: Array
    favorable: Array

    def take(self, which: Array) -> "Answers":
        return Answers(self.prediction[which], self.favorable[which])

    def change(self, before: "Answers", what: str) -> Array:
        if what == "shift":
            shift, size = abs(self.prediction - before.prediction), abs(before.prediction)
            return np.where(shift <= ROUNDING * np.maximum(size, np.median(size)), 0.0, shift)
        step = self.favorable - before.favorable
        return np.asarray({"flip": step != 0, "gain": step > 0, "loss": step < 0}[what], dtype=float)


@dataclass(frozen=True, eq=False)
class AttributeTest:
    """The counterfactual test of one attribute: people outside its reference group, and the model's answers."""

    attribute: Attribute
    reference: Group
    groups: list[Group]
    #: Each person's position among `groups`, and the people they stand for.
    member: Array
    weight: Array
    factual: Answers
    counterfactual: Answers
    #: With only the sensitive column changed. None if the model does not take that column.
    relabelled: Answers | None
    #: The positions of those who were asked about again, and the answers: a column for each refit.
    reasked: Array
    refitted: Answers

    def estimate(self, what: str, group: Group | None, simple: bool = False) -> Estimate:
        """The mean of a change in one group or, with None, in all of them."""
        if group is not None and group not in self.groups:
            return Estimate.undefined(TOO_FEW, group.counts.people)
        chosen = self.member == self.groups.index(group) if group else np.ones(len(self.member), dtype=bool)
        weight = self.weight[chosen]
        people, size = weight.sum(), weight.sum() ** 2 / np.sum(weight**2)
        if any(one.persons < one.counts.people for one in self.groups):
            size = min(size, sum(one.rows.size for one in ([group] if group else self.groups)))
        if (answers := self.relabelled if simple else self.counterfactual) is None:
            return Estimate(0, 0, 0, people, note="The model does not take this column.")
        change = answers.change(self.factual, what)
        if what == "shift":
            found = mean_size(Moments.of(change[chosen], weight, people, size), 0)
        else:
            found = Share(min(weight @ change[chosen], people), people, size).estimate()
        doubts = (0.0, 0.0) if simple else self._doubts(what, change, chosen)
        low, high = np.hypot([found.low - found.value, found.high - found.value], doubts)
        most = np.inf if what == "shift" else 1
        return Estimate(found.value, max(found.value - low, 0), min(found.value + high, most), people)

    def _doubts(self, what: str, change: Array, chosen: Array) -> tuple[float, float]:
        """How far below and above a mean the truth may be, at 95%, through error in the causal model.

        Noise in that model makes people move even where the group has no effect, which biases a mean of sizes
        upwards. So the bound below is on the mean size of each person's error, which covers that bias too.
        """
        among = chosen[self.reasked]
        rows = self.reasked[among]
        errors = self.refitted.take(among).change(self.factual.take(rows[:, None]), what) - change[rows, None]
        weight, t = _scaled(self.weight[rows], self.member[rows], self.groups), t_quantile(REFITS - 1)
        sizes, means = (np.average(values, axis=0, weights=weight) for values in (abs(errors), errors))
        return sizes.mean() + t * sizes.std(ddof=1), t * np.sqrt(np.mean(means**2))


class Experiment:
    def __init__(self, evidence: Evidence) -> None:
        assert evidence.model is not None
        self._model, self._cutoff, self._adverse = evidence.model, evidence.cutoff, evidence.adverse
        self._budget_line = _budget_line(evidence)
        if (score := (evidence.original or evidence).roles.score) in self._model.features:
            raise NotApplicable(f"It adjusts the recorded '{score}', which cannot be worked out again.")
        self.sensitives = [sensitive.column for sensitive in evidence.roles.sensitive]
        for name in evidence.protected:
            if name in self._model.features and name not in self.sensitives:
                raise NotApplicable(f"The model takes '{name}', from which the groups were made, so it cannot be set.")
        others = [*evidence.protected, evidence.roles.id, evidence.roles.count]
        features = [name for name in evidence.features if name not in others]
        options = evidence.config.options_for(CausalOptions)
        check_families(options.families, features)
        parents = causal_parents(self.sensitives, features, *graph_of(evidence.config))

        # In the order read, since that of the scores differs from model to model.
        rows = evidence.rows.take(np.argsort(evidence.rows.position))
        premises = Premises(
            inputs=rows.inputs,
            groups=rows.groups,
            weight=rows.weight,
            person=rows.person,
            sensitives=self.sensitives,
            parents=parents,
            families=options.families,
            seed=evidence.config.seed,
        )
        self._worlds = worlds_of((evidence.original or evidence).everyone, premises)
        self.causal_model = self._worlds.causal_model
        self.has_scores = bool(evidence.everyone.counts.scored)
        #: The attributes for which another group would leave all of the model's inputs as they are.
        self.unmoved = [one for one in evidence.singles if not self._can_move(one.name)]
        if len(self.unmoved) == len(evidence.singles):
            raise NotApplicable(NOTHING_TO_CHANGE)
        movable = [attribute for attribute in evidence.singles if attribute not in self.unmoved]
        tests = [self._test_attribute(attribute, _reference(attribute, evidence)) for attribute in movable]
        self.tests = [test for test in tests if test is not None]
        if not self.tests:
            raise NotApplicable(f"It needs a reference group and another, each of at least {LEAST_PEOPLE} people.")

    def _can_move(self, sensitive: str) -> bool:
        """A model with no input downstream of the group, by the user's own graph, is unmoved for a real reason."""
        causal = self.causal_model
        downstream = [name for name in descendants(causal.parents, [sensitive]) if name in self._model.features]
        changeable = [name for name in downstream if name in causal.mechanisms and name not in self.free_text]
        return sensitive in self._model.features or bool(changeable) or not downstream

    @property
    def free_text(self) -> list[str]:
        """The model's inputs that the test cannot write as they would be in another group."""
        variables = self.causal_model.variables
        return [name for name in self._model.features if name in variables and variables[name].is_free_text]

    def _number(self, group: Group) -> int:
        (column,) = [place for place, name in enumerate(self.sensitives) if name == group.attribute]
        return int(group.rows.groups[0, column])

    def _test_attribute(self, attribute: Attribute, reference: Group | None) -> AttributeTest | None:
        enough = [group for group in attribute.groups if group.counts.people >= LEAST_PEOPLE]
        if reference is None or reference not in enough or len(enough) < 2:
            return None
        groups = [group for group in enough if group is not reference]
        moved = self._worlds.moved(attribute.name, tuple(map(self._number, groups)), self._number(reference))
        answers, everyone = self._ask(moved.worlds), np.arange(len(moved.member))
        refits = np.arange(REFITS * len(moved.reasked)).reshape(REFITS, -1).T
        return AttributeTest(
            attribute=attribute,
            reference=reference,
            groups=groups,
            member=moved.member,
            weight=_scaled(moved.weight, moved.member, groups),
            factual=answers.take(everyone),
            counterfactual=answers.take(len(everyone) + everyone),
            relabelled=self._ask(moved.relabelled) if attribute.name in self._model.features else None,
            reasked=moved.reasked,
            refitted=answers.take(2 * len(everyone) + refits),
        )

    def _ask(self, questions: Questions) -> Answers:
        rows, position = questions.distinct(self._model.features)
        parts = [self._ask_once(rows.iloc[start : start + BATCH]) for start in range(0, len(rows), BATCH)]
        answers = Answers(np.hstack([part.prediction for part in parts]), np.hstack([part.favorable for part in parts]))
        return answers.take(position)

    def _ask_once(self, inputs: pd.DataFrame) -> Answers:
        inputs = inputs.reset_index(drop=True)
        try:
            with warnings.catch_warnings():
                # Whatever the model has to say of these people, it said when it was audited.
                warnings.simplefilter("ignore", UserWarning)
                output = {"score": self._model.scores(inputs)} if self._cutoff else self._model.predict(inputs)
        except InputError as error:
            raise NotApplicable(f"The model refused the counterfactual rows: {error}") from error
        if not all(values is not None and np.isfinite(values).all() for values in output.values()):
            raise NotApplicable("The model gave no prediction for some of the counterfactual rows.")
        prediction = np.asarray(output.get("score", output.get("decision")))
        if self._cutoff:
            positive = self._cutoff.positive(prediction)
        else:
            positive = output["decision"] == 1 if self._budget_line is None else prediction > self._budget_line
        return Answers(prediction, (positive != self._adverse).astype(int))


def _budget_line(evidence: Evidence) -> float | None:
    """A model with a budget ranks whoever it is given. Each person must instead meet the bar of the real cohort."""
    if evidence.model is None or not evidence.decides_by_cohort:
        return None
    if not evidence.everyone.counts.scored or not getattr(evidence.model.estimator, "decides_by_cohort", False):
        raise NotApplicable("The model's answer for one person depends on the others, or on chance.")
    return float(evidence.rows.score[evidence.rows.decision == 0].max(initial=-np.inf))


def _reference(attribute: Attribute, evidence: Evidence) -> Group | None:
    """An alternative keeps the audited system's reference, so that their shifts are of the same people."""
    references = {audited.name: audited.reference for audited in (evidence.original or evidence).attributes}
    name = getattr(references[attribute.name], "name", None)
    return next((group for group in attribute.groups if group.name == name), None)


def _scaled(weight: Array, member: Array, groups: list[Group]) -> Array:
    """Weights that add up to each group's people."""
    people = np.array([group.counts.people for group in groups])
    return np.asarray(weight * people[member] / np.bincount(member, weight)[member])
