"""Write patients.csv: made-up patients, and a risk score that predicts their cost instead of their need."""

import numpy as np
import pandas as pd


def patients(n: int = 20_000, seed: int = 0) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    underserved = random.random(n) < 0.3
    age = random.integers(25, 90, n)
    # Illness has the same distribution in both groups. Only access to care, and so spending, differs.
    illness = (age - 57) / 40 + random.normal(0, 0.9, n)
    access = np.where(underserved, 0.6, 1.0)
    last_year_cost = 4000 * access * np.exp(0.8 * illness + random.normal(0, 0.4, n))
    return pd.DataFrame(
        {
            "community": np.where(underserved, "Underserved", "Well served"),
            "age": age,
            "chronic_conditions": random.poisson(np.exp(0.3 + 0.6 * illness)),
            "hba1c": (6 + 0.5 * illness + random.normal(0, 0.4, n)).round(1),
            "systolic_pressure": (128 + 9 * illness + random.normal(0, 10, n)).round(),
            "last_year_cost": last_year_cost.round(),
            "predicted_cost": (0.8 * last_year_cost + 15 * age).round(),
            "high_need": (illness + random.normal(0, 0.4, n) > 1.1).astype(int),
        }
    )


if __name__ == "__main__":
    patients().to_csv("patients.csv", index=False)
