"""Trying one mitigator: each strength on validation folds, then the chosen one on all the training people."""

import warnings
from collections import Counter
from dataclasses import dataclass, replace

import narwhals as nw
import numpy as np
import pandas as pd

from fairaudit.evidence.grouping import LARGE_PEOPLE
from fairaudit.evidence.halves import number_people
from fairaudit.evidence.split import FOLDS, People
from fairaudit.mitigation.base import Mitigator
from fairaudit.mitigation.outcomes import Outcomes
from fairaudit.mitigation.saved import SavedModel
from fairaudit.mitigation.trainer import Trainer
from fairaudit.schema import Chart, Table
from fairaudit.stats import Array
from fairaudit.tables.batch import Batch

#: Folds are validated in turn until this many people have been. Small data is thus cross-fitted in full.
ENOUGH_TO_VALIDATE = 5_000
#: Some people, and the name of each one's group.
Cohort = tuple[People, Array]


@dataclass(frozen=True, eq=False)
class Attempt:
    strength: float | None
    validation: Outcomes
    held_out: Outcomes


@dataclass(frozen=True, kw_only=True, eq=False)
class Fitted:
    mitigator: Mitigator
    attempts: list[Attempt]
    chosen: Attempt
    model: SavedModel
    figures: list[Chart | Table]


class Search:
    def __init__(self, trainer: Trainer, tolerance: float, max_loss: float | None) -> None:
        self.trainer, self.tolerance, self.max_loss = trainer, tolerance, max_loss
        system, split = trainer.system, trainer.system.split
        sizes = np.cumsum(np.bincount(split.folds, minlength=FOLDS))
        folds = [split.folds == fold for fold in range(min(int(np.searchsorted(sizes, ENOUGH_TO_VALIDATE)) + 1, FOLDS))]
        self._validators = [(split.training.take(fold), trainer.training_groups[fold]) for fold in folds]
        self._held_out = split.held_out, trainer.groups(split.held_out)
        persons = zip(self._held_out[1].tolist(), number_people(split.held_out.person).tolist(), strict=True)
        held_out = Counter(name for name, _ in set(persons))
        names = {*trainer.training_groups, *held_out} - {""}
        small = sorted(name for name in names if held_out[name] < LARGE_PEOPLE)
        #: The groups that are left out of the gap, unless that would leave nothing to compare.
        self.too_small = small if len(names) - len(small) >= 2 else []
        parts = list(map(self._audited, self._validators, (system.training_outputs[fold] for fold in folds)))
        self.unmitigated = Attempt(None, Outcomes.joined(parts), self._audited(self._held_out, system.held_out_outputs))

    def run(self, mitigator: Mitigator) -> Fitted:
        trainer = self.trainer
        trainer.refuse_unsuited(mitigator)
        strengths = mitigator.strengths_for(trainer.evidence.config)
        validated: list[list[Outcomes]] = [[] for _ in strengths]
        for fold, cohort in enumerate(self._validators):
            training = trainer.training(mitigator, fold)
            models = [trainer.wrap(mitigator, mitigator.fit(training, strength)) for strength in strengths]
            for parts, model in zip(validated, models, strict=True):
                parts.append(self._decided(cohort, model))
        held_out = [self._decided(self._held_out, model) for model in models]
        attempts = list(map(Attempt, strengths, map(Outcomes.joined, validated), held_out))
        best, training = attempts.index(min(attempts, key=self.merit)), trainer.training(mitigator, None)
        model = trainer.wrap(mitigator, mitigator.fit(training, strengths[best]))
        attempts[best] = replace(attempts[best], held_out=self._decided(self._held_out, model))
        figures = list(mitigator.explain(model.estimator, training)) if mitigator.explain else []
        return Fitted(mitigator=mitigator, attempts=attempts, chosen=attempts[best], model=model, figures=figures)

    def merit(self, attempt: Attempt) -> tuple[bool, bool, float, float]:
        """Of those that cost little enough: the most accurate within the tolerance first, then the least unequal."""
        outcomes, before = attempt.validation, self.unmitigated.validation
        loss, gap = outcomes.loss(before), np.nan_to_num(outcomes.gap.value, nan=np.inf)
        useless, too_costly = not outcomes.is_useful(before, self.max_loss), self.is_too_costly(loss)
        return useless, too_costly, loss if too_costly else max(gap, self.tolerance), loss

    def is_too_costly(self, loss: float) -> bool:
        return self.max_loss is not None and loss > self.max_loss

    def _decided(self, cohort: Cohort, model: SavedModel) -> Outcomes:
        people = cohort[0]
        # A group too small to be in the training rows gets a model's stated fallback.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            output = model.decisions(model.prepare(people.inputs))
        if output.shape != people.y.shape:
            raise ValueError(f"predict gave {output.shape} values for {len(people)} rows")
        if model.classes is None:
            return self._outcomes(cohort, None, output.astype(float))
        if not np.isin(output, [0, 1]).all():
            raise ValueError("predict must give 0 or 1 for every row")
        return self._outcomes(cohort, output, None)

    def _audited(self, cohort: Cohort, outputs: pd.DataFrame) -> Outcomes:
        if "decision" not in outputs:
            return self._outcomes(cohort, None, outputs["score"].to_numpy(float))
        decisions = self.trainer.evidence.tally.coding.decisions(Batch(nw.from_native(outputs)))
        return self._outcomes(cohort, decisions, None)

    def _outcomes(self, cohort: Cohort, decision: Array | None, scores: Array | None) -> Outcomes:
        """Scores are cut as the audit cuts them, with a median or a budget taken among these people."""
        (people, groups), trainer = cohort, self.trainer
        return Outcomes(
            y=people.y,
            groups=groups,
            person=people.person,
            decision=np.asarray(decision if scores is None else trainer.system.rule.decide(scores), dtype=int),
            prediction=scores if trainer.evidence.roles.task == "regression" else None,
            constraint=trainer.constraint,
            too_small=self.too_small,
        )
