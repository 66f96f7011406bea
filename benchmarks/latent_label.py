"""The latent label model on Adult by sex: its speed against pgmpy's EM, and its held-out figures.

pgmpy is a dependency, so there is nothing more to install.
"""

import numpy as np
import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork
from pgmpy.parameter_estimator import DiscreteEM
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split
from timing import adult, seconds, show

from fairaudit_plugins.latent_label import LatentLabelClassifier
from fairaudit_plugins.public_data import ADULT

SPLITS = 30


def speed(X: pd.DataFrame, y: pd.Series) -> None:
    model = LatentLabelClassifier(["sex"])
    fit = seconds(lambda: model.fit(X, y))
    step = seconds(LatentLabelClassifier(["sex"])._start(X, y).step, repeats=201)

    # pgmpy gets the same network and the same binned rows, and starts from the fitted tables.
    network = model.to_pgmpy()
    binned = {
        name: np.take(states.names, states.codes(X[name]))
        for name, states in zip(model.features_, model.states_, strict=True)
    }
    rows = pd.DataFrame(binned, index=X.index).assign(sex=X["sex"], recorded=y)
    start = {cpd.variable: cpd for cpd in network.get_cpds()}
    states = {name: cpd.state_names[name] for name, cpd in start.items()}
    em = DiscreteEM(states, init_cpds=start, max_iter=1, show_progress=False)
    blank = DiscreteBayesianNetwork(network.edges(), latents={"fair"})
    # pgmpy cannot take a step without setting up, so its time includes that.
    theirs = seconds(lambda: em.fit(blank, rows), repeats=1, warm_up=False)

    print(f"{len(rows):,} rows, of which {len(rows.drop_duplicates()):,} are distinct once binned")
    show("One EM step", step, "pgmpy", theirs, 1000)
    show(f"The whole fit (bins, edges and {model.n_iter_} steps)", fit, "one step of pgmpy", theirs, 1)


def quality(X: pd.DataFrame, y: pd.Series, parity: float) -> None:
    figures = []
    for seed in range(SPLITS):
        X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.3, random_state=seed)
        scores = LatentLabelClassifier(["sex"], parity=parity).fit(X_train, y_train).predict_proba(X_test)[:, 1]
        gap = np.ptp(pd.Series(scores, X_test.index).groupby(X_test["sex"]).mean())
        figures.append([np.mean((scores > 0.5) == y_test), f1_score(y_test, scores > 0.5), gap])
    table = pd.DataFrame(figures, columns=["accuracy", "f1", "discrimination"])
    met = ((table["accuracy"] >= 0.81) & (table["discrimination"] <= 0.014)).sum()
    print(f"\nHeld out, parity={parity}: accuracy >= 0.81 and discrimination <= 0.014 in {met} of {SPLITS} splits")
    print(table.agg(["mean", "min", "max"]).round(4))


if __name__ == "__main__":
    data = adult()
    X, y = data[[*ADULT.defaults["features"], "sex"]], (data["income"] == ">50K").astype(int)
    speed(X, y)
    quality(X, y, LatentLabelClassifier().parity)
    quality(X, y, 0)
