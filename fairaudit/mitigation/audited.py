"""The audited system as the comparison of mitigators needs it: what it says of people whom it has not seen."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from fairaudit import spelling
from fairaudit.evidence.evidence import Evidence
from fairaudit.evidence.split import FOLDS, People, Split, split
from fairaudit.mitigation.contents import texts
from fairaudit.mitigation.estimators import Audited, Blinded
from fairaudit.mitigation.ordinary import narrowed
from fairaudit.mitigation.saved import SavedModel
from fairaudit.models.reference import reference_model
from fairaudit.models.scoring import outputs
from fairaudit.preprocessing.rare import RARE
from fairaudit.records.decision_rule import DecisionRule
from fairaudit.stats import Array

TRIAL_ROWS = 2000


@dataclass(frozen=True, kw_only=True, eq=False)
class AuditedSystem:
    evidence: Evidence
    split: Split
    seed: int

    @classmethod
    def of(cls, evidence: Evidence, with_unlabeled: bool = False) -> "AuditedSystem":
        seed = evidence.config.seed
        return cls(
            evidence=evidence, split=evidence.training_split or split(evidence.tally, seed, with_unlabeled), seed=seed
        )

    @property
    def columns(self) -> list[str]:
        """Those that its score comes from."""
        model, score = self.evidence.model, self.evidence.roles.score
        return model.features if model else [score] if score else []

    @property
    def sign(self) -> int:
        """Makes a higher score the more positive."""
        return -1 if self.evidence.low_is_positive else 1

    @cached_property
    def training_outputs(self) -> pd.DataFrame:
        """Its decisions and scores for the training people, from a model that was not fitted on them."""
        model, people = self.evidence.model, self.split.training
        if model is None or not self._twins:
            return _recorded(people)
        parts, rule = [], self.evidence.records.rule
        for fold, twin in enumerate(self._twins):
            if len(rows := people.inputs[self.split.folds == fold]):
                parts.append(pd.DataFrame(outputs(replace(model, estimator=twin), rows, rule), index=rows.index))
        return pd.concat(parts).sort_index()

    @cached_property
    def held_out_outputs(self) -> pd.DataFrame:
        model, people = self.evidence.model, self.split.held_out
        if model is None or not model.trained_on:
            return _recorded(people)
        return pd.DataFrame(outputs(model, people.inputs, self.evidence.records.rule))

    @cached_property
    def assumed_threshold(self) -> float | None:
        """Nobody decides at a median, so a classifier's scores that have no threshold get their most accurate one."""
        if not self.evidence.at_median or self.evidence.roles.task == "regression":
            return None
        scores, position = np.unique(-self.sign * self.training_outputs["score"].to_numpy(float), return_inverse=True)
        gains = np.cumsum(np.bincount(position, np.nan_to_num(2 * self.split.training.y - 1)))
        return float(-self.sign * scores[gains.argmax()])

    @cached_property
    def rule(self) -> DecisionRule:
        """For any part of the people. A budget becomes a share, since they are fewer than the audited ones."""
        rule = self.evidence.records.rule
        threshold = rule.threshold if self.assumed_threshold is None else self.assumed_threshold
        budget = rule.budget and rule.budget.as_share(self.evidence.everyone.counts.people)
        return replace(rule, threshold=threshold, budget=budget)

    def frozen(self, without: int | None) -> Audited:
        """Its score as an estimator, which has not seen the fold `without`."""
        if (model := self.evidence.model) is None:
            return Audited(None, self.columns, sign=self.sign)
        estimator = self._twins[without] if self._twins and without is not None else model.estimator
        frozen = Audited(
            estimator, model.features, sorted(model.classes.positive) if model.classes else None, self.sign
        )
        frozen.calls = model.calls
        return frozen

    def unfitted(self) -> Any:
        """An estimator for a mitigator to train: its own clone, or else the reference model."""
        if self.clone is None:
            return reference_model("boosting", self.evidence.roles.task, self.seed)
        return clone(self.clone)

    def retrainable(self, features: Sequence[str]) -> Any:
        """As `unfitted`, for some of the features alone. The user's own then has no sensitive column either."""
        if not isinstance(own := self.clone, Blinded):
            return self.unfitted()
        names = dict(zip(own.columns, own.names or own.columns, strict=True))
        columns = [name for name in own.columns if name in features]
        kept = [names[name] for name in columns]
        estimator = narrowed(own.estimator, list(names.values()), kept, meets_unseen=bool(self.memorised))
        return Blinded(estimator, columns, own.names and kept, {}, own.classes)

    @property
    def unfitted_name(self) -> str:
        model = self.evidence.model
        if model and model.trained_on:
            return f"the reference {model.name} model"
        return f"a clone of {model.name}" if model and self.clone is not None else "the reference boosting model"

    @cached_property
    def clone(self) -> Any:
        """Its estimator, ready to be trained again. None if there is none, or if it cannot be."""
        model, people = self.evidence.model, self.split.training
        if model is None or isinstance(model.estimator, SavedModel | FrozenEstimator):
            return None
        # A model's file may record its settings.
        template = model.estimator.unfitted() if hasattr(model.estimator, "unfitted") else model.estimator
        if not hasattr(template, "get_params"):
            return None
        if model.trained_on:
            return clone(model.estimator)
        own = np.asarray(getattr(model.estimator, "classes_", [])).tolist()
        classes = sorted(own, key=model.classes.code) if model.classes else None
        if classes is not None and len(classes) != 2:
            return None
        protected = [name for name in model.features if name in self.evidence.protected]
        constants = {name: people.inputs[name].mode().tolist()[0] for name in protected}
        try:
            estimator = clone(template)
            unset = [name for name, value in estimator.get_params().items() if value is None]
            estimator.set_params(**{name: self.seed for name in unset if name.endswith("random_state")})
            blinded = Blinded(estimator, model.features, model.own_names, constants, classes)
            # Some need more than X and y, such as a validation set for early stopping.
            with warnings.catch_warnings(action="ignore"):
                clone(blinded).fit(people.inputs.iloc[self._trial_rows], people.y[self._trial_rows])
        except Exception:
            return None
        return blinded

    @cached_property
    def memorised(self) -> list[str]:
        """The features whose rare values are hidden from its clone: those that it would learn one by one.

        It may instead parse a column, as dates or free text, or insist on values that it knows.
        """
        people, model, common = self.split.training, self.evidence.model, self.split.common
        if self.clone is None or model is None or model.trained_on or not common:
            return list(common)
        X, y = people.inputs.iloc[self._trial_rows], people.y[self._trial_rows]
        with warnings.catch_warnings(action="ignore"):
            held = texts(clone(self.clone).fit(X, y))
            names = [
                name
                for name in common
                if X[name].dtype == "category" or name in model.categories or held & set(map(spelling.key, X[name]))
            ]
            with suppress(Exception):
                hidden = self.split.training_features.iloc[self._trial_rows]
                clone(self.clone).fit(
                    X.assign(**{name: hidden[name].mask(hidden.index == hidden.index[0], RARE) for name in names}), y
                )
                return names
        return []

    @property
    def _trial_rows(self) -> Array:
        return np.flatnonzero(~np.isnan(self.split.training.y))[:TRIAL_ROWS]

    @cached_property
    def _twins(self) -> list[Any]:
        """A reference model has seen the training people, so each fold gets a twin of it that has not."""
        model, people = self.evidence.model, self.split.training
        if model is None or not model.trained_on:
            return []
        X, others = self.split.training_features, [self.split.folds != fold for fold in range(FOLDS)]
        return [clone(model.estimator).fit(X[keep], people.y[keep]) for keep in others]


def _recorded(people: People) -> pd.DataFrame:
    return people.frame[people.tally.records.keys("decision", "score")]
