"""The small audits that plugins are tried on."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from fairaudit.config import load_config
from fairaudit.evidence.evidence import Evidence
from fairaudit.runner.plan import make_plan
from fairaudit.runner.steps import examine
from fairaudit.stats import Array

FEATURES = ["skill", "years", "job"]
COUNT = "number of people"
ROLES = {"sensitive": ["group", "sex"], "positive_is": "favorable", "features": FEATURES}


@dataclass(frozen=True, eq=False)
class Sample:
    """An audit's data and options. `title` completes "In an audit of ..."."""

    title: str
    frame: pd.DataFrame
    options: Mapping[str, Any]
    #: The metric or mitigator on trial, where that has a say in which columns are read.
    on_trial: Any = None

    @cached_property
    def evidence(self) -> Evidence:
        return examine(make_plan(load_config(None, {**self.options, "data": self.frame}), on_trial=self.on_trial))

    def forget(self) -> None:
        """A plugin that failed may have spoilt the evidence."""
        vars(self).pop("evidence", None)

    def given(self, options: Mapping[str, Any], on_trial: Any) -> Self:
        return replace(self, options={**self.options, **options}, on_trial=on_trial)

    @cached_property
    def shuffled(self) -> Self:
        return replace(self, frame=self.frame.sample(frac=1, random_state=0, ignore_index=True))

    @cached_property
    def counted(self) -> Self:
        """With identical rows as one row and a count."""
        if self.options.get("count"):
            return self
        sizes = self.frame.groupby(list(self.frame.columns), dropna=False, sort=False, observed=True).size()
        return replace(self, frame=sizes.reset_index(name=COUNT), options={**self.options, "count": COUNT})


def own_sample(data: pd.DataFrame) -> Sample:
    """Some rows are repeated, or there would be nothing to count."""
    return Sample("your data", pd.concat([data, data.iloc[::3]], ignore_index=True), {})


@cache
def metric_samples() -> list[Sample]:
    usual, awkward = _people(), _awkward_people()
    recorded = ROLES | {"label": "label", "decision": "decision", "score": "score", "strata": "job"}
    scores = ROLES | {"label": "label", "score": "score"}
    regression = ROLES | {"label": "amount", "score": "estimate", "task": "regression"}
    kinds: dict[str, Mapping[str, Any]] = {
        "recorded decisions": recorded,
        "scores with no threshold": scores,
        "scores under a budget": scores | {"budget": "30%"},
        "a regression": regression,
        "a model": ROLES | {"label": "label", "model": _model, "threshold": 0.5},
    }
    bare = {"sensitive": "group", "positive_is": "adverse"}
    return [
        *(Sample(title, usual, options) for title, options in kinds.items()),
        Sample("decisions with no label, score or features", usual, bare | {"decision": "decision"}),
        Sample("decisions in three classes", usual, bare | {"decision": "grade", "positive": "top"}),
        Sample("a regression within strata", usual, bare | {"label": "amount", "score": "estimate", "strata": "job"}),
        Sample("labels alone", usual, bare | {"label": "label"}),
        *(Sample(f"{title}, with tiny groups and missing values", awkward, roles) for title, roles in kinds.items()),
        Sample("a system that selects nobody", usual.assign(decision=0, score=0.25), recorded),
    ]


@cache
def mitigator_samples() -> list[Sample]:
    usual, awkward = _people(), _awkward_people()
    logistic = ROLES | {"label": "label", "model": "logistic"}
    regression = ROLES | {"label": "amount", "model": "linear"}
    return [
        Sample("a model that takes the group", usual, logistic | {"features": [*FEATURES, "group"]}),
        Sample("a model under a budget", usual, logistic | {"budget": "30%"}),
        Sample("a model, with tiny groups and missing values", awkward, logistic),
        Sample("a regression, with tiny groups and missing values", awkward, regression),
    ]


def _model(rows: pd.DataFrame) -> Array:
    return np.asarray(1 / (1 + np.exp(-2 * rows["skill"].fillna(0).to_numpy(float))))


def _people(n: int = 450) -> pd.DataFrame:
    """Scores are tied and rows repeated, since that is where order and counts go wrong."""
    random = np.random.default_rng(0)
    group = random.choice(["a", "b", "c"], n, p=[0.45, 0.35, 0.2])
    skill = random.normal(np.where(group == "a", 0.5, -0.4)).round(2)
    score = (1 / (1 + np.exp(-2 * skill))).round(2)
    columns = {
        "group": group,
        "sex": random.choice(["female", "male"], n),
        "skill": skill,
        "years": random.poisson(np.where(group == "a", 8, 5)),
        "job": random.choice(["clerk", "driver", "nurse"], n),
        "label": (random.random(n) < score).astype(int),
        "score": score,
        "decision": (score >= 0.5).astype(int),
        "grade": np.array(["bottom", "middle", "top"])[np.digitize(score, [0.3, 0.7])],
        "amount": random.normal(50 + 10 * skill, 5).round(1),
        "estimate": (50 + 9 * skill).round(),
    }
    frame = pd.DataFrame(columns)
    return frame.loc[frame.index.repeat(random.integers(1, 4, n))].reset_index(drop=True)


def _awkward_people() -> pd.DataFrame:
    usual, nan = _people(), np.nan
    kinds: list[tuple[int, dict[str, Any]]] = [
        (1, {"group": "one person"}),
        (6, {"group": "no positives", "label": 0, "amount": 40.0}),
        (6, {"group": "no negatives", "label": 1}),
        (6, {"group": "none selected", "decision": 0, "score": 0.01, "skill": -2.3, "estimate": 29.0}),
        (6, {"group": "no labels", "label": nan, "amount": nan}),
        (6, {"group": "no scores", "score": nan, "estimate": nan}),
        (4, {"job": "glassblower"}),
        (20, {"group": None}),
        (20, {"skill": nan, "job": None}),
    ]
    odd = [usual.sample(n, random_state=seed).assign(**cells) for seed, (n, cells) in enumerate(kinds)]
    return pd.concat([usual, *odd], ignore_index=True)
