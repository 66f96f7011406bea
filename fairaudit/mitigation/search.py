"""Trying one mitigator: each strength on validation folds, then the chosen one on all the training people."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd

from fairaudit.errors import NotApplicable
from fairaudit.evidence.categories import encode
from fairaudit.evidence.cutoff import Cutoff, within_budget
from fairaudit.mitigation.base import Mitigator, Training
from fairaudit.mitigation.bench import Bench
from fairaudit.mitigation.outcomes import Outcomes
from fairaudit.mitigation.saved import SavedModel
from fairaudit.records.split import FOLDS, People
from fairaudit.schema import Chart, Table
from fairaudit.stats import Array

#: Folds are validated in turn until this many people have been. Small data is thus cross-fitted in full.
ENOUGH_TO_VALIDATE = 5_000
Item = TypeVar("Item")


@dataclass(eq=False)
class Attempt:
    strength: float
    validation: Outcomes
    held_out: Outcomes


@dataclass(eq=False)
class Fitted:
    mitigator: Mitigator
    attempts: list[Attempt]
    chosen: Attempt
    model: SavedModel
    exhibits: list[Chart | Table]


class Search:
    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        split = bench.split
        sizes = np.cumsum(np.bincount(split.folds, minlength=FOLDS))
        self.folds = range(min(int(np.searchsorted(sizes, ENOUGH_TO_VALIDATE)) + 1, FOLDS))
        self._validators = [split.training.take(split.folds == fold) for fold in self.folds]
        self.validation = Outcomes.joined(
            [
                self._audited(people, bench.out_of_sample[split.folds == fold])
                for fold, people in zip(self.folds, self._validators, strict=True)
            ]
        )
        self.held_out = self._audited(split.held_out, bench.held_out)

    def run(self, mitigator: Mitigator) -> Fitted:
        bench, held_out = self.bench, self.bench.split.held_out
        strengths = mitigator.strengths(bench.system.config) if callable(mitigator.strengths) else mitigator.strengths
        validated: list[list[Outcomes]] = [[] for _ in strengths]
        for fold, people in zip(self.folds, self._validators, strict=True):
            training = bench.training(mitigator, fold)
            models = [self._fit(mitigator, training, strength) for strength in strengths]
            for parts, model in zip(validated, models, strict=True):
                parts.append(self._decided(people, model))
        attempts = [
            Attempt(strength, Outcomes.joined(parts), self._decided(held_out, model))
            for strength, parts, model in zip(strengths, validated, models, strict=True)
        ]
        chosen = self.rank(attempts, lambda attempt: attempt.validation)[0]
        training = bench.training(mitigator, None)
        model = self._fit(mitigator, training, chosen.strength)
        chosen.held_out = self._decided(held_out, model)
        exhibits = list(mitigator.explain(model.estimator, training)) if mitigator.explain else []
        return Fitted(mitigator, attempts, chosen, model, exhibits)

    def rank(self, items: Sequence[Item], validation: Callable[[Item], Outcomes]) -> list[Item]:
        """Of those that cost little enough: the most accurate within the tolerance first, then the least unequal."""
        config = self.bench.system.config

        def merit(item: Item) -> tuple[bool, bool, float, float]:
            outcomes = validation(item)
            loss, gap = outcomes.loss(self.validation), np.nan_to_num(outcomes.gap.value, nan=np.inf)
            too_costly = config.max_loss is not None and loss > config.max_loss
            useless = not outcomes.is_useful(self.validation, config.max_loss)
            return useless, too_costly, loss if too_costly else max(gap, config.tolerance), loss

        return sorted(items, key=merit)

    def _fit(self, mitigator: Mitigator, training: Training, strength: float) -> SavedModel:
        return self.bench.wrap(mitigator, mitigator.fit(training, strength))

    def _decided(self, people: People, model: SavedModel) -> Outcomes:
        with warnings.catch_warnings():
            # A group too small to be in the training rows gets a model's stated fallback.
            warnings.simplefilter("ignore", UserWarning)
            output = model.decisions(model.prepare(people.inputs))
        if output.shape != people.y.shape:
            raise ValueError(f"predict gave {output.shape} values for {len(people)} rows")
        if model.classes is None:
            return self._outcomes(people, None, output.astype(float))
        if not np.isin(output, [0, 1]).all():
            raise ValueError("predict must give 0 or 1 for every row")
        return self._outcomes(people, output, None)

    def _audited(self, people: People, records: pd.DataFrame) -> Outcomes:
        classes = self.bench.evidence.tally.decision_classes
        if "decision" not in records:
            return self._outcomes(people, None, records["score"].to_numpy(float))
        decision = encode(records["decision"].tolist(), classes.code) if classes else records["decision"].to_numpy()
        return self._outcomes(people, decision, None)

    def _outcomes(self, people: People, decision: Array | None, scores: Array | None) -> Outcomes:
        """Scores are cut as the audit cuts them, with a median or a budget taken among these people."""
        bench, cutoff = self.bench, self.bench.cutoff
        if scores is not None and cutoff is not None:
            if bench.budget is not None:
                decision = within_budget(-scores if cutoff.low_is_positive else scores, bench.budget)
            elif cutoff.kind == "median":
                decision = Cutoff(float(np.median(scores)), cutoff.low_is_positive, "median").positive(scores)
            else:
                decision = cutoff.positive(scores)
        prediction = scores if bench.system.roles.task == "regression" else None
        return Outcomes(
            people.y,
            bench.groups(people),
            np.asarray(decision, dtype=int),
            prediction,
            bench.constraint,
            bench.too_small,
        )


def refuse_unsuited(bench: Bench, mitigator: Mitigator) -> None:
    if reason := bench.evidence.unmet(mitigator.needs):
        raise NotApplicable(reason)
    if "features" in mitigator.needs and not bench.features:
        raise NotApplicable("Every feature is a sensitive column.")
    if "score" in mitigator.needs and bench.budget is not None:
        raise NotApplicable("It moves the cut-offs itself, so it cannot keep to a budget.")
    if "score" in mitigator.needs and (
        unscored := bench.evidence.everyone.counts.people - bench.evidence.everyone.counts.scored
    ):
        raise NotApplicable(f"{unscored:,.0f} people have no score.")


def serialise(model: SavedModel) -> bytes:
    import skops.io

    return bytes(skops.io.dumps(model, compression=8))
