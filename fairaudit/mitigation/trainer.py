"""What each mitigator is handed to learn from, and how what it returns becomes a model of raw rows."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from fairaudit import spelling
from fairaudit.config import Config
from fairaudit.errors import NotApplicable
from fairaudit.evidence.evidence import Evidence
from fairaudit.mitigation.aim import Aim
from fairaudit.mitigation.audited import AuditedSystem
from fairaudit.mitigation.base import Mitigator, Training
from fairaudit.mitigation.estimators import Blinded
from fairaudit.mitigation.saved import SavedModel
from fairaudit.preprocessing import group_names, is_numeric
from fairaudit.preprocessing.rare import LEAST_PEOPLE, common_values, pooled
from fairaudit.records.sensitive import MAX_GROUPS
from fairaudit.schema import GroupUse
from fairaudit.tables.batch import Batch


@dataclass(frozen=True, kw_only=True, eq=False)
class Trainer:
    system: AuditedSystem
    aim: Aim
    #: The share who should get the positive decision, unless that is free.
    volume: float | None = None
    #: Why only the mitigators that take partial data can be tried.
    partly_known: str | None = None
    #: Whether a mitigator is given one value in place of a feature's rare ones, so that it cannot keep them.
    hides_rare: bool = True

    @property
    def evidence(self) -> Evidence:
        return self.system.evidence

    @cached_property
    def features(self) -> list[str]:
        barred = {*self.evidence.protected, *self.evidence.records.inputs.identifiers}
        return [name for name in self.evidence.features if name not in barred]

    @cached_property
    def budget(self) -> float | None:
        return float(self.system.rule.budget.amount) if self.system.rule.budget else None

    @cached_property
    def config(self) -> Config:
        return self.evidence.config.model_copy(update={"tolerance": self.aim.tolerance})

    @cached_property
    def _common_groups(self) -> dict[str, list[str]]:
        """For each sensitive column with a group of very few people, the spelling keys of its other groups."""
        people = self.system.split.training
        found = {name: common_values(column, people.numbers) for name, column in people.sensitive_features.items()}
        return {name: keys for name, keys in found.items() if keys is not None}

    @cached_property
    def _learned_groups(self) -> pd.DataFrame:
        """A model that learned a group of very few people would give away their outcomes, so they count as unknown."""
        groups = self.system.split.training.sensitive_features
        return groups.assign(**{name: pooled(groups[name], keys, None) for name, keys in self._common_groups.items()})

    def refuse_unsuited(self, mitigator: Mitigator) -> None:
        counts = self.evidence.everyone.counts
        if reason := (not mitigator.partial_data and self.partly_known) or self.evidence.unmet(mitigator.needs):
            raise NotApplicable(reason)
        if "features" in mitigator.needs and not self.features:
            raise NotApplicable("Every feature is a sensitive column.")
        if mitigator.ordinary and self.evidence.model and self.system.clone is None:
            raise NotApplicable("It trains your own model again, which takes a fitted estimator or a LightGBM file.")
        if "score" in mitigator.needs and self.budget is not None:
            raise NotApplicable("It moves the cut-offs itself, so it cannot keep to a budget.")
        if "score" in mitigator.needs and counts.scored < counts.people:
            raise NotApplicable(f"{counts.people - counts.scored:,.0f} people have no score.")

    def uses_group(self, mitigator: Mitigator) -> GroupUse:
        """Adjusting the scores of a model that takes a sensitive column still uses it to decide."""
        inherited = "score" in mitigator.needs and set(self.system.columns) & set(self.evidence.protected)
        return "decision" if inherited else mitigator.uses_group

    def training(self, mitigator: Mitigator, without: int | None, share: float = 1) -> Training:
        """The training people who have a label, less the fold `without`, or a `share` of them."""
        system, roles, records = self.system, self.evidence.roles, self.evidence.records
        people, reader = system.split.training, self.wrap(mitigator, None)
        # They are in random order.
        keep = (system.split.folds != without) & ~np.isnan(people.y) & (people.numbers <= share * people.numbers.max())
        targets = [name for name in self.aim.targets if name in people.sensitive_features]
        adjusts, batch = "score" in mitigator.needs, Batch(nw.from_native(people.frame))

        def kept(frame: pd.DataFrame) -> pd.DataFrame:
            return frame[keep].reset_index(drop=True)

        return Training(
            X=reader.prepare(kept(people.inputs)),
            y=people.y[keep].astype(int if roles.task == "classification" else float),
            groups=group_names(kept(self._learned_groups[targets])),
            sensitive_features=kept(self._learned_groups),
            features=self.features if "features" in mitigator.needs else [],
            sensitives=list(reader.groups),
            targets=[name for name, rule in reader.groups.items() if rule["column"] in targets],
            identity=list(records.inputs.identity) if mitigator.whole_rows else [],
            identifiers=[name for name in records.inputs.identifiers if name in reader.columns],
            columns={own.name: self.evidence.reader.values(batch, own)[keep] for own in records.having("plugin")},
            system_uses_group=not set(self.evidence.features).isdisjoint(self.evidence.protected),
            estimator=system.unfitted(),
            retrainable=system.retrainable,
            system=system.frozen(without) if adjusts else None,
            scores=system.sign * system.training_outputs["score"].to_numpy(float)[keep] if adjusts else None,
            task=roles.task,
            constraint=self.aim.constraint,
            budget=self.budget,
            volume=self.volume,
            config=self.config,
        )

    def wrap(self, mitigator: Mitigator, estimator: Any) -> SavedModel:
        """A model that reads raw rows, and passes on only the columns that the mitigator declared."""
        records, coding, model = self.evidence.records, self.evidence.tally.coding, self.evidence.model
        columns = list(self.features) if "features" in mitigator.needs else []
        columns += self.system.columns if "score" in mitigator.needs else []
        if mitigator.whole_rows:
            sensitive_names = [column.name for column in records.having("group")]
            columns += [name for name in records.inputs.identity if name not in sensitive_names]
        groups, inputs, common = {}, self.system.split.training.inputs, self._common(mitigator)
        for sensitive, found in zip(records.roles.sensitive, coding.groups.values(), strict=True):
            name = f"{sensitive.column} (group)" if sensitive.column in columns else sensitive.column
            names = {key: found.names[position] for key, position in found.positions.items()}
            if (keys := self._common_groups.get(sensitive.column)) is not None:
                common[name], names = keys, {key: own for key, own in names.items() if spelling.key(own) in keys}
            groups[name] = {
                "column": sensitive.column,
                "cuts": list(sensitive.cuts),
                "names": names,
                "unknown": sorted({*map(spelling.key, sensitive.unknown), *found.unknown}),
                "recode": dict(records.prepared.recodes.get(sensitive.column, {})),
                "style": self._styles.get(sensitive.column),
            }
        outcome = coding.label.describe() if coding.label else None
        # The user's threshold carries over only to scores on the same scale.
        same_scale = hasattr(estimator, "predict_proba") and hasattr(model and model.estimator, "predict_proba")
        same_scale |= mitigator.retrains and self.system.clone is not None
        return SavedModel(
            estimator,
            list(dict.fromkeys(columns)),
            groups if mitigator.uses_group == "decision" else {},
            classes=_classes(outcome.negative, outcome.positive) if outcome else None,
            positive_labels=tuple(outcome.positive) if outcome else (),
            strip=records.inputs.stripped,
            codes={name: values for name, values in self._codes.items() if name in columns},
            threshold=records.rule.threshold if same_scale else None,
            budget=self.budget,
            numbers={name: self._styles[name] for name in columns if name in self._styles and is_numeric(inputs[name])},
            # An ordinary model is shipped without this wrapper, so it must be judged without it.
            common={} if mitigator.ordinary and isinstance(estimator, Blinded) else common,
        )

    def _common(self, mitigator: Mitigator) -> dict[str, list[str]]:
        """For each feature whose rare values this mitigator does not get, the others."""
        if not self.hides_rare or "features" not in mitigator.needs:
            return {}
        system, model = self.system, self.evidence.model
        hidden = set(system.memorised if mitigator.retrains else system.split.common) & set(self.features)
        if "score" in mitigator.needs and not (model and model.trained_on):
            # The audited model must get its own columns as they are.
            hidden -= set(system.columns)
        return {name: keys for name, keys in system.split.common.items() if name in hidden}

    @cached_property
    def _styles(self) -> dict[str, dict[str, Any]]:
        """How the data wrote each column of text that was read as numbers."""
        return {name: asdict(style) for name, style in self.evidence.records.table.numbers.styles.items()}

    @cached_property
    def _codes(self) -> dict[str, list[str]]:
        """The values that look like numbers in each text feature, which a reader may later turn into numbers."""
        people, codes = self.system.split.training, {}
        for name in (name for name in self.evidence.features if not is_numeric(people.inputs[name])):
            counts = pd.Series(people.numbers).groupby(people.inputs[name].astype(object)).nunique()
            common = counts.index[counts >= LEAST_PEOPLE]
            found = [text for text in common if isinstance(text, str) and spelling.number(text) is not None]
            # Among very many codes, a reader changes only those with a leading zero.
            codes[name] = sorted(text for text in found if len(found) <= MAX_GROUPS or text[0] == "0")
        return {name: values for name, values in codes.items() if values}


def _classes(negative: list[str], positive: list[str]) -> list[Any]:
    """The label's two values, typed as pandas would read them."""
    if len(negative) != 1 or len(positive) != 1:
        return [f"not {' or '.join(positive)}", " or ".join(positive)]
    names = negative + positive
    if all(name.casefold() in ("true", "false") for name in names):
        return [name.casefold() == "true" for name in names]
    return [int(name) for name in names] if all(name.removeprefix("-").isdecimal() for name in names) else names
