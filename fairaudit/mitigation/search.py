"""The people on whom models are judged, and the one way in which a model decides on them."""

from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from fairaudit.evidence.split import FOLDS
from fairaudit.mitigation.cohort import Cohort, by_other_attributes
from fairaudit.mitigation.outcomes import Outcomes
from fairaudit.mitigation.saved import SavedModel
from fairaudit.mitigation.trainer import Trainer
from fairaudit.mitigation.volume import cut_at
from fairaudit.preprocessing import finite_scores, row_draws
from fairaudit.stats import Array
from fairaudit.tables.batch import Batch

#: Folds are validated in turn until this many people have been. Small data is thus cross-fitted in full.
ENOUGH_TO_VALIDATE = 5_000


@dataclass(frozen=True, kw_only=True, eq=False)
class Attempt:
    setting: Any
    validation: Outcomes
    #: None for those that a search passed over.
    held_out: Outcomes | None
    fitted_on: int = 0


class Search:
    def __init__(self, trainer: Trainer, max_loss: float | None) -> None:
        system, split, aim = trainer.system, trainer.system.split, trainer.aim
        self.held_out = Cohort.of(split.held_out, aim, others=split.training)
        self.by_others = by_other_attributes(split.held_out, aim, trainer.evidence)
        sizes = np.cumsum(np.bincount(split.folds, ~np.isnan(split.training.y), FOLDS))
        folds = [split.folds == fold for fold in range(min(int(np.searchsorted(sizes, ENOUGH_TO_VALIDATE)) + 1, FOLDS))]
        self.validators = [Cohort.of(split.training.take(fold), aim, self.held_out.too_small) for fold in folds]
        outputs = [*(system.training_outputs[fold] for fold in folds), system.held_out_outputs]
        cohorts = [*self.validators, self.held_out]
        self._audited = {cohort: _audited(trainer, cohort, own) for cohort, own in zip(cohorts, outputs, strict=True)}
        #: The audited system's outcomes for the validation people, and for the held-out ones.
        self.validated = Outcomes.joined([self._audited[cohort] for cohort in self.validators])
        self.before = self._audited[self.held_out]
        self.aim, self.max_loss = aim.sized(self.validated, len(split.held_out)), max_loss
        everyone = _audited(trainer, Cohort.of(split.training, aim, []), system.training_outputs)
        is_fixed = trainer.evidence.config.volume != "free" and aim.quality != "rmse" and 0 < everyone.volume < 1
        self.trainer = replace(trainer, aim=self.aim, volume=everyone.volume if is_fixed else None)

    @property
    def is_volume_fixed(self) -> bool:
        return self.trainer.volume is not None

    def merit(self, attempt: Attempt) -> tuple[bool, bool, float, float]:
        """Of those that cost little enough: the best that meets the aim first, then the least unequal."""
        outcomes, loss = attempt.validation, attempt.validation.loss(self.validated)
        useless = not outcomes.is_useful(self.validated, self.max_loss, self.is_volume_fixed)
        return useless, self.is_too_costly(loss), loss if self.is_too_costly(loss) else self.aim.excess(outcomes), loss

    def is_too_costly(self, loss: float) -> bool:
        return self.max_loss is not None and loss > self.max_loss

    def decide(self, cohort: Cohort, model: SavedModel, X: pd.DataFrame, by_lot: bool) -> tuple[SavedModel, Outcomes]:
        """The model, with the cut-off at which it matches the audited system's volume among these people.

        `X` is their rows as the model prepares them, and `by_lot` whether it may split a tie by a draw.
        """
        estimator, rule, places = model.estimator, self.trainer.system.rule, self._audited[cohort].decision.sum()
        if model.classes is None:
            scores = _one_each(model.decisions(X), len(X)).astype(float)
            return model, cohort.outcomes(rule.decide(scores), scores)
        has_scores = hasattr(estimator, "predict_proba") or hasattr(estimator, "decision_function")
        own = _one_each(finite_scores(estimator, X), len(X)) if has_scores else None
        if own is not None and self.is_volume_fixed and model.budget is None and 0 < places < len(X):
            cut = cut_at(own, places, partial(row_draws, X, None) if by_lot else None)
            model = copy(model).set_params(threshold=cut.threshold, tie_share=cut.tie_share)
        decisions = _one_each(model.decisions(X, own), len(X))
        if not np.isin(decisions, [0, 1]).all():
            raise ValueError("predict must give 0 or 1 for every row")
        if own is None and self.aim.quality == "auc" and hasattr(estimator, "margins"):
            # A rule that keeps to the volume itself may still rank people.
            own = np.clip(estimator.margins(X), -1e100, 1e100)
        return model, cohort.outcomes(decisions, own)


def _audited(trainer: Trainer, cohort: Cohort, outputs: pd.DataFrame) -> Outcomes:
    """Scores are cut as the audit cuts them, with a median or a budget taken among these people."""
    if "decision" in outputs:
        decisions = trainer.evidence.tally.coding.decisions(Batch(nw.from_native(outputs)))
    else:
        decisions = trainer.system.rule.decide(outputs["score"].to_numpy(float))
    return cohort.audited(decisions, outputs.get("score"), trainer.evidence.low_is_positive)


def _one_each(output: Array, rows: int) -> Array:
    if output.shape != (rows,):
        raise ValueError(f"predict gave {output.shape} values for {rows} rows")
    return output
