"""Trying one mitigator: each setting on validation folds, then the chosen one on all the training people."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairaudit.errors import NotApplicable, one_line
from fairaudit.mitigation.base import Mitigator, Training, Trial
from fairaudit.mitigation.cohort import Cohort, membership
from fairaudit.mitigation.outcomes import Outcomes, members
from fairaudit.mitigation.quality import Z
from fairaudit.mitigation.saved import SavedModel
from fairaudit.mitigation.search import Attempt, Search
from fairaudit.schema import Chart, Column, Table
from fairaudit.stats import Array

#: Where the user sets no limit on the loss, a search keeps this much of the advantage of the best model that it tried.
SEARCH_KEEPS = 0.9


@dataclass(frozen=True, kw_only=True, eq=False)
class Fitted:
    mitigator: Mitigator
    attempts: list[Attempt]
    chosen: Attempt
    #: The chosen setting's, once it is fitted on all the training people.
    held_out: Outcomes
    model: SavedModel
    figures: list[Chart | Table]


class Trials:
    """Fits and judges the settings that a mitigator's `search` asks for. The report lists every one.

    Attributes:
        training: The `Training` that the first fold's models are fitted on.
        everyone: The features of those people, and of any beside them who have no true outcome.
        worst_off, best_off: For each of `everyone`, how far they are in the group that least often, or most often,
            gets the positive decision from the audited system. That is 0 or 1, or else a probability.
        refused: For each setting that could not be fitted, why not.
    """

    def __init__(self, search: Search, mitigator: Mitigator) -> None:
        self._search, self._mitigator, self._attempts = search, mitigator, dict[Trial, Attempt]()
        self.refused: dict[str, str] = {}
        self._prepared: dict[tuple[Any, ...], pd.DataFrame] = {}
        self._trainings: dict[tuple[int, float], Training] = {}

    def run(self, setting: Any, share: float = 1) -> Trial:
        """Fit with this setting on a `share` of the training people, and judge it on others."""
        search, mitigator, parts = self._search, self._mitigator, []
        for fold, cohort in enumerate(search.validators):
            training = self._training(fold, share)
            estimator = mitigator.fit(training, setting)
            parts.append(self.decide(cohort, estimator)[1])
        validation = Outcomes.joined(parts)
        held_out = None if mitigator.search else self.decide(search.held_out, estimator)[1]
        trial = Trial(
            setting=setting,
            estimator=estimator,
            loss=validation.loss(search.validated),
            excess=search.aim.excess(validation),
        )
        self._attempts[trial] = Attempt(
            setting=setting, validation=validation, held_out=held_out, fitted_on=len(training.y)
        )
        return trial

    def run_if_possible(self, setting: Any, share: float = 1) -> Trial | None:
        """As `run`, for a setting that the user's model may not take. The report then says that it could not."""
        try:
            return self.run(setting, share)
        except Exception as error:
            self.refused[str(setting)] = str(error) if isinstance(error, NotApplicable) else one_line(error)
            return None

    def ranked(self, trials: Sequence[Trial]) -> list[Trial]:
        """From the nearest to the aim, except that those which cost too much beside the best of them come last.

        Without `--max-loss`, each may give up only a tenth of that one's advantage, beyond chance.
        """
        if not trials:
            return []
        search, best = self._search, self._attempts[min(trials, key=lambda trial: trial.loss)].validation

        def is_costly(trial: Trial) -> bool:
            own = self._attempts[trial].validation
            if search.max_loss is not None:
                return own.loss(best) > search.max_loss
            change = own.quality_less(best)
            error = np.nan_to_num(change.high - change.value) / Z
            return bool(own.loss(best) - error > (1 - SEARCH_KEEPS) * max(best.advantage(search.is_volume_fixed), 0))

        costly = {trial: is_costly(trial) for trial in trials}
        return sorted(trials, key=lambda trial: (costly[trial], 0 if costly[trial] else trial.excess, trial.loss))

    @property
    def training(self) -> Training:
        return self._training(0, 1)

    @cached_property
    def everyone(self) -> pd.DataFrame:
        trainer = self._search.trainer
        return trainer.wrap(self._mitigator, None).prepare(trainer.system.split.training.inputs)

    @property
    def worst_off(self) -> Array:
        return self._ends[0]

    @property
    def best_off(self) -> Array:
        return self._ends[1]

    @cached_property
    def _ends(self) -> list[Array]:
        search = self._search
        names, shares = search.validated.rates(search.aim.hardest(search.validated).labels)
        own, weights = members(membership(search.trainer.system.split.training, search.aim.targets))
        ends = np.nanargmin(shares.rate), np.nanargmax(shares.rate)
        return [weights[:, [own.index(names[end])]].toarray().ravel() for end in ends]

    @property
    def attempts(self) -> list[Attempt]:
        return list(self._attempts.values())

    def attempt(self, trial: Trial) -> Attempt:
        return self._attempts[trial]

    def decide(self, cohort: Cohort, estimator: Any) -> tuple[SavedModel, Outcomes]:
        model = self._search.trainer.wrap(self._mitigator, estimator)
        if (key := (cohort, *model.feature_names_in_)) not in self._prepared:
            self._prepared[key] = model.prepare(cohort.people.inputs)
        return self._search.decide(cohort, model, self._prepared[key], by_lot=not self._mitigator.ordinary)

    def _training(self, fold: int, share: float) -> Training:
        if (fold, share) not in self._trainings:
            self._trainings[fold, share] = self._search.trainer.training(self._mitigator, fold, share)
        return self._trainings[fold, share]


def fit_best(search: Search, mitigator: Mitigator) -> Fitted:
    search.trainer.refuse_unsuited(mitigator)
    trials = Trials(search, mitigator)
    if mitigator.search:
        chosen = trials.attempt(mitigator.search(trials))
    else:
        tried = [trials.run(strength) for strength in mitigator.strengths_for(search.trainer.config)]
        chosen = min(map(trials.attempt, tried), key=search.merit)
    training = search.trainer.training(mitigator, None)
    model, held_out = trials.decide(search.held_out, mitigator.fit(training, chosen.setting))
    final = replace(chosen, held_out=held_out)
    figures = list(mitigator.explain(model.estimator, training)) if mitigator.explain else []
    if trials.refused:
        columns = [Column(title="Setting"), Column(title="Why")]
        figures.append(
            Table(title="Could not be fitted", columns=columns, rows=list(map(list, trials.refused.items())))
        )
    return Fitted(
        mitigator=mitigator,
        attempts=[final if attempt is chosen else attempt for attempt in trials.attempts],
        chosen=final,
        held_out=held_out,
        model=model,
        figures=figures,
    )
