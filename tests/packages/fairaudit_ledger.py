"""A third party's package: a file format, a kind of address and a kind of model, through the public API alone."""

import json

import numpy as np
import pandas as pd

import fairaudit

#: Stands in for a database, by its tables' names.
VAULT = {}


class Scorecard:
    """Points for each feature, whose total is the log odds of the positive class."""

    def __init__(self, points, start):
        self.points, self.start = points, start
        self.feature_names_in_, self.classes_ = np.array(list(points)), np.array([0, 1])

    def predict_proba(self, X):
        chance = 1 / (1 + np.exp(-(X.to_numpy(float) @ list(self.points.values()) + self.start)))
        return np.column_stack([1 - chance, chance])

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)


def read_ledger(request):
    """A line for each column: its name, a colon, and a JSON list."""
    lines = [line.split(":", 1) for line in request.path.read_text().splitlines()]
    return pd.DataFrame({name: json.loads(values) for name, values in lines})


@fairaudit.hookimpl
def fairaudit_sources():
    return [
        fairaudit.Source(name="ledger", meaning="A line for each column.", suffixes=[".ledger"], read=read_ledger),
        fairaudit.Source(
            name="vault",
            meaning="A table in the vault.",
            accepts=lambda data: isinstance(data, str) and data.startswith("vault://"),
            read=lambda request: VAULT[request.data.rpartition("/")[2]],
        ),
    ]


@fairaudit.hookimpl
def fairaudit_model_loaders():
    return [
        fairaudit.ModelLoader(
            name="scorecard",
            meaning="Points for each feature.",
            suffixes=[".card"],
            load=lambda request: Scorecard(**json.loads(request.path.read_text())),
            types=["fairaudit_ledger.Scorecard"],
        )
    ]
