"""What each mitigator is handed: its columns, its estimator, and scores that are out of sample."""

import warnings
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from fairaudit import spelling
from fairaudit.config import Constraint
from fairaudit.evidence.categories import Categories
from fairaudit.evidence.cutoff import Cutoff
from fairaudit.evidence.gathering import Evidence
from fairaudit.evidence.grouping import LARGE_PEOPLE
from fairaudit.mitigation.base import Mitigator, Training
from fairaudit.mitigation.estimators import Audited, Blinded
from fairaudit.mitigation.saved import SavedModel
from fairaudit.models.reference import reference_model
from fairaudit.models.scoring import decide
from fairaudit.preprocessing import group_names, is_numeric
from fairaudit.records.roles import MAX_GROUPS
from fairaudit.records.split import FOLDS, People, Split
from fairaudit.records.system import System
from fairaudit.schema import GroupUse
from fairaudit.stats import Array

TRIAL_ROWS = 2000


@dataclass(eq=False)
class Bench:
    system: System
    evidence: Evidence
    split: Split
    #: The sensitive columns to equalise.
    targets: list[str]
    constraint: Constraint

    @cached_property
    def sensitive(self) -> list[str]:
        return [each.column for each in self.system.roles.sensitive]

    @cached_property
    def features(self) -> list[str]:
        return [name for name in self.system.features if name not in self.system.protected]

    @cached_property
    def budget(self) -> float | None:
        """As a share, since the training and the held-out people are fewer than the audited ones."""
        budget, counts = self.system.config.budget, self.evidence.everyone.counts
        return float(budget.share(counts.people)) if budget else None

    @cached_property
    def cutoff(self) -> Cutoff | None:
        """How the audited scores are cut. Nobody decides at a median, so a classifier gets its best threshold."""
        cutoff = self.evidence.cutoff
        if cutoff is None or not cutoff.is_median or self.system.roles.task == "regression":
            return cutoff
        sign = -1 if cutoff.low_is_positive else 1
        scores, position = np.unique(-sign * self.out_of_sample["score"].to_numpy(float), return_inverse=True)
        gains = np.cumsum(np.bincount(position, 2 * self.split.training.y - 1))
        return Cutoff(float(-sign * scores[gains.argmax()]), cutoff.low_is_positive)

    @cached_property
    def _clone(self) -> Any:
        """The audited estimator, ready to be trained again. None if there is none, or if it cannot be."""
        model = self.system.model
        if (
            model is None
            or not hasattr(model.estimator, "get_params")
            or isinstance(model.estimator, SavedModel | FrozenEstimator)
        ):
            return None
        if model.trained_on:
            return clone(model.estimator)
        classes = (
            sorted(np.asarray(model.estimator.classes_).tolist(), key=model.classes.code) if model.classes else None
        )
        if classes and len(classes) != 2:
            return None
        people = self.split.training
        constants = {
            name: people.inputs[name].mode().tolist()[0] for name in model.features if name not in self.features
        }
        try:
            estimator = clone(model.estimator)
            unseeded = [
                name
                for name, value in estimator.get_params().items()
                if name.endswith("random_state") and value is None
            ]
            estimator.set_params(**dict.fromkeys(unseeded, self.system.config.seed))
            blinded = Blinded(estimator, model.features, model.own_names, constants, classes)
            # Some need more than X and y, such as a validation set for early stopping.
            with warnings.catch_warnings(action="ignore"):
                clone(blinded).fit(people.inputs[:TRIAL_ROWS], people.y[:TRIAL_ROWS])
        except Exception:
            return None
        return blinded

    @property
    def estimator_name(self) -> str:
        model = self.system.model
        if model and model.trained_on:
            return f"the reference {model.name} model"
        return f"a clone of {model.name}" if model and self._clone is not None else "the reference boosting model"

    def uses_group(self, mitigator: Mitigator) -> GroupUse:
        """Adjusting the scores of a model that takes a sensitive column still uses it to decide."""
        inherited = "score" in mitigator.needs and set(self._system_columns) & set(self.system.protected)
        return "decision" if inherited else mitigator.uses_group

    @property
    def _categories(self) -> list[Categories]:
        """Those that the split was coded with. A reference model's evidence lacks any group with nobody held out."""
        return (self.system.whole or self.evidence.tally).categories

    def sensitive_features(self, people: People) -> pd.DataFrame:
        names = [np.array([*each.names, None], dtype=object) for each in self._categories]
        columns = {column: names[index][people.groups[:, index]] for index, column in enumerate(self.sensitive)}
        return pd.DataFrame(columns, dtype=object)

    def groups(self, people: People) -> Array:
        return group_names(self.sensitive_features(people)[self.targets])

    @cached_property
    def too_small(self) -> list[str]:
        """Unless that would leave nothing to compare."""
        held_out = Counter(self.groups(self.split.held_out))
        names = (set(self.groups(self.split.training)) | set(held_out)) - {""}
        small = sorted(name for name in names if held_out[name] < LARGE_PEOPLE)
        return small if len(names) - len(small) >= 2 else []

    def wrap(self, mitigator: Mitigator, estimator: Any) -> SavedModel:
        """A model that reads raw rows, and passes on only the columns that the mitigator declared."""
        config, label = self.system.config, self.evidence.tally.label_classes
        columns = list(self.features) if "features" in mitigator.needs else []
        if "score" in mitigator.needs:
            columns += self._system_columns
        if mitigator.whole_rows:
            columns += [name for name in self.system.identity if name not in self.sensitive]
        groups = {}
        if mitigator.uses_group == "decision":
            for each, found in zip(self.system.roles.sensitive, self._categories, strict=True):
                groups[f"{each.column} (group)" if each.column in columns else each.column] = {
                    "column": each.column,
                    "cuts": list(each.cuts),
                    "names": {key: found.names[position] for key, position in found.positions.items()},
                    "unknown": [spelling.key(value) for value in config.unknown_in(each.column)],
                }
        outcome = label.describe() if label else None
        # The user's threshold carries over only to scores on the same scale.
        probabilities = all(
            hasattr(each, "predict_proba") for each in (estimator, self.system.model and self.system.model.estimator)
        )
        same_scale = probabilities or (mitigator.retrains and self._clone is not None)
        return SavedModel(
            estimator,
            list(dict.fromkeys(columns)),
            groups,
            classes=_classes(outcome.negative, outcome.positive) if outcome else None,
            positive_labels=tuple(outcome.positive) if outcome else (),
            strip=self.system.stripped,
            codes={name: values for name, values in self._codes.items() if name in columns},
            threshold=config.threshold if same_scale else None,
            budget=self.budget,
        )

    def training(self, mitigator: Mitigator, without: int | None) -> Training:
        """The training people, less the fold `without`."""
        keep = self.split.folds != without
        people, reader = self.split.training.take(keep), self.wrap(mitigator, None)
        adjusts = "score" in mitigator.needs
        sign = -1 if self.evidence.low_is_positive else 1
        return Training(
            X=reader.prepare(people.inputs),
            y=people.y.astype(int) if self.system.roles.task == "classification" else people.y,
            groups=self.groups(people),
            sensitive_features=self.sensitive_features(people),
            features=self.features if "features" in mitigator.needs else [],
            sensitives=list(reader.groups),
            targets=[name for name, rule in reader.groups.items() if rule["column"] in self.targets],
            identity=self.system.identity if mitigator.whole_rows else [],
            system_uses_group=self.features != self.system.features,
            estimator=self._estimator(),
            system=self._audited(without, sign) if adjusts else None,
            scores=sign * self.out_of_sample["score"].to_numpy(float)[keep] if adjusts else None,
            task=self.system.roles.task,
            constraint=self.constraint,
            budget=self.budget,
            config=self.system.config,
        )

    @cached_property
    def _twins(self) -> list[Any]:
        """A reference model has seen the training people, so each fold gets a twin of it that has not."""
        model, people = self.system.model, self.split.training
        if model is None or not model.trained_on:
            return []
        X = people.inputs[model.features]
        others = [self.split.folds != fold for fold in range(FOLDS)]
        return [clone(model.estimator).fit(X[keep], people.y[keep]) for keep in others]

    @cached_property
    def out_of_sample(self) -> pd.DataFrame:
        """The training people's records, with the audited system's decisions and scores."""
        model, people = self.system.model, self.split.training
        if model is None or not self._twins:
            return people.records
        inputs = people.inputs
        parts = [
            pd.DataFrame(decide(self.system, replace(model, estimator=twin), rows), index=rows.index)
            for fold, twin in enumerate(self._twins)
            if len(rows := inputs[self.split.folds == fold])
        ]
        return people.records.join(pd.concat(parts))

    @cached_property
    def held_out(self) -> pd.DataFrame:
        """The held-out people's records, likewise."""
        model, people = self.system.model, self.split.held_out
        if model is None or not model.trained_on:
            return people.records
        return people.records.assign(**decide(self.system, model, people.inputs))

    @cached_property
    def _system_columns(self) -> list[str]:
        model, score = self.system.model, self.system.roles.score
        return model.features if model else [score] if score else []

    def _audited(self, without: int | None, sign: int) -> Audited:
        model = self.system.model
        if model is None:
            return Audited(None, self._system_columns, sign=sign)
        estimator = self._twins[without] if self._twins and without is not None else model.estimator
        return Audited(estimator, model.features, sorted(model.classes.positive) if model.classes else None, sign)

    def _estimator(self) -> Any:
        if self._clone is None:
            return reference_model("boosting", self.system.roles.task, self.system.config.seed)
        return clone(self._clone)

    @cached_property
    def _codes(self) -> dict[str, list[str]]:
        """The values that look like numbers in each text feature, which a reader may later turn into numbers."""
        inputs = self.split.training.inputs
        text = {
            name: inputs[name].dropna().unique().tolist()
            for name in self.system.features
            if not is_numeric(inputs[name])
        }
        codes = {
            name: sorted(each for each in values if isinstance(each, str) and spelling.number(each) is not None)
            for name, values in text.items()
        }
        return {name: values for name, values in codes.items() if 0 < len(values) <= MAX_GROUPS}


def _classes(negative: list[str], positive: list[str]) -> list[Any]:
    """The label's two values, typed as pandas would read them."""
    if len(negative) != 1 or len(positive) != 1:
        return [f"not {' or '.join(positive)}", " or ".join(positive)]
    names = negative + positive
    if all(name.casefold() in ("true", "false") for name in names):
        return [name.casefold() == "true" for name in names]
    return [int(name) for name in names] if all(name.removeprefix("-").isdecimal() for name in names) else names
