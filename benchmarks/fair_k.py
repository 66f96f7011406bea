"""Fair K's fit to the law school data, against PyMC sampling the same model: the paper's.

Install the peer with `pip install pymc`. PyMC gets one chain of 200 tuning steps and 200 draws, which is a
twentieth of the steps of its usual four chains of 1,000 and 1,000, and its compilation is not counted. It runs
on its Numba backend, since its C backend finds no BLAS when it is installed with pip.
"""

import numpy as np
import pandas as pd
import pymc as pm
from sklearn.model_selection import train_test_split
from timing import seconds, show

from fairaudit_plugins.counterfactual import FairKRegressor
from fairaudit_plugins.public_data import LAW_SCHOOL

SENSITIVES = ["race", "sex"]


def sample(people: pd.DataFrame) -> tuple[np.ndarray, float]:
    """Each person's posterior mean of K, and the seconds spent sampling."""
    groups = pd.get_dummies(people[SENSITIVES], dtype=float)
    causes = np.column_stack([np.ones(len(people)), groups - groups.mean()])
    with pm.Model():
        k = pm.Normal("k", shape=len(people))

        def predictor(name: str, intercept: float = 0.0, loading: float = 0.5) -> object:
            start = np.r_[intercept, np.zeros(groups.shape[1])]
            weights = pm.Normal(f"{name} weights", shape=len(start), initval=start)
            return pm.math.dot(causes, weights) + pm.Normal(f"{name} loading", initval=loading) * k

        grades, outcome = ((people[name] - people[name].mean()) / people[name].std(ddof=0) for name in ("UGPA", "ZFYA"))
        pm.Normal("UGPA", predictor("UGPA"), pm.math.sqrt(pm.InverseGamma("variance", 1, 1)), observed=grades)
        pm.Normal("ZFYA", predictor("ZFYA"), 1 / people["ZFYA"].std(ddof=0), observed=outcome)
        rate = pm.math.exp(predictor("LSAT", np.log(people["LSAT"].mean()), 0.05))
        pm.Poisson("LSAT", rate, observed=people["LSAT"].to_numpy())
        trace = pm.sample(
            200,
            tune=200,
            chains=1,
            init="adapt_diag",
            random_seed=0,
            progressbar=False,
            compile_kwargs={"mode": "NUMBA"},
            compute_convergence_checks=False,
        )
    draws = trace.posterior
    signs = np.sign(draws["ZFYA loading"].to_numpy()[0])
    return signs @ draws["k"].to_numpy()[0] / len(signs), draws.attrs["sampling_time"]


def main() -> None:
    law = LAW_SCHOOL.load()
    people, _ = train_test_split(law.assign(LSAT=law["LSAT"].round().astype(int)), test_size=0.2, random_state=23)
    X, y = people.drop(columns="ZFYA"), people["ZFYA"]
    model = FairKRegressor(SENSITIVES, families={"LSAT": "poisson"}, outcome_sd=1)
    ours = seconds(lambda: model.fit(X, y))
    k, theirs = sample(people)
    show(f"Fair K on {len(X):,} students", ours, "PyMC", theirs, 100)
    # PyMC's K is conditioned on the outcome too.
    agreement = np.corrcoef(k, model.posterior(X, y)["mean"])[0, 1]
    print(f"Correlation of the posterior means of K: {agreement:.4f} (0.99 {'met' if agreement > 0.99 else 'MISSED'})")


if __name__ == "__main__":
    main()
