"""Generates the data of the hiring, lending and CI examples. No row is a real person. Needs xlsxwriter."""

from pathlib import Path

import numpy as np
import pandas as pd

HERE = Path(__file__).parent
random = np.random.default_rng(2024)


def pick(shares: dict[str, float], n: int) -> np.ndarray:
    return random.choice(list(shares), n, p=list(shares.values()))


def hiring(n: int = 3000) -> pd.DataFrame:
    """The screen advances Black applicants less often in every job."""
    races = {"White": 0.52, "Black or African American": 0.19, "Asian": 0.16, "Two or More Races": 0.05}
    races |= {"American Indian or Alaska Native": 0.01, "Declined": 0.07}
    frame = pd.DataFrame(
        {
            "Applicant ID": [f"A{index:05}" for index in range(n)],
            "Job": pick({"Warehouse": 0.5, "Support": 0.3, "Engineering": 0.2}, n),
            "Gender": pick({"Male": 0.5, "Female": 0.47, "Declined": 0.03}, n),
            "Race": pick(races, n),
            "Ethnicity": pick({"Not Hispanic or Latino": 0.8, "Hispanic or Latino": 0.17, "Declined": 0.03}, n),
            "Age": random.integers(19, 64, n),
        }
    )
    chance = frame["Job"].map({"Warehouse": 0.55, "Support": 0.45, "Engineering": 0.3})
    chance *= np.where(frame["Race"] == "Black or African American", 0.66, 1)
    status = np.where(random.random(n) < chance, "Advanced", "Rejected")
    return frame.assign(Status=np.where(random.random(n) < 0.04, "Withdrew", status))


def messy_export(n: int = 2600) -> pd.DataFrame:
    """Two years of applications as a tracking system exports them. Some people applied more than once."""
    people = hiring(n).drop(columns=["Job", "Status"])
    born = pd.Timestamp("2026-12-31") - pd.to_timedelta((people.pop("Age") + random.random(n)) * 365.25, "D")
    people["Date of birth"] = born.dt.strftime("%m/%d/%Y")
    rows = people.loc[people.index.repeat(random.geometric(0.65, n))].reset_index(drop=True)
    jobs = pick({"Warehouse": 0.5, "Support": 0.3, "Engineering": 0.2}, len(rows))
    chance = pd.Series(jobs).map({"Warehouse": 0.55, "Support": 0.45, "Engineering": 0.3})
    chance *= np.where(rows["Race"] == "Black or African American", 0.6, 1)
    status = np.where(random.random(len(rows)) < chance, "Advanced", "Rejected")
    applied = pd.Timestamp("2025-01-01") + pd.to_timedelta(random.integers(0, 730, len(rows)), "D")
    rows = rows.assign(Job=jobs, Applied=applied, Status=np.where(random.random(len(rows)) < 0.04, "Withdrew", status))
    spellings = {
        "Female": ["F", "female"],
        "Male": ["M", "MALE"],
        "Black or African American": ["Black", "African American"],
    }
    for column in ("Gender", "Race"):
        for name, others in spellings.items():
            is_respelt = (rows[column] == name) & (random.random(len(rows)) < 0.25)
            rows.loc[is_respelt, column] = random.choice(others, is_respelt.sum())
    rows = rows.sort_values("Applied", kind="stable")
    return rows.assign(Applied=rows["Applied"].dt.strftime("%d %b %Y"))


def lending(n: int = 5000) -> pd.DataFrame:
    """The score leans on the neighbourhood, which tracks race and says nothing more about repayment."""
    race = pick({"White": 0.62, "Black": 0.2, "Hispanic": 0.18}, n)
    frame = pd.DataFrame(
        {
            "race": race,
            "sex": pick({"Male": 0.55, "Female": 0.45}, n),
            "income": (random.lognormal(np.where(race == "White", 4.2, 4.1), 0.4) * 1000).round(-2).astype(int),
            "debt_ratio": random.beta(3, 6, n).round(2),
            "late_payments": random.poisson(0.6, n),
            "area_index": random.normal(np.where(race == "White", 55, 45), 10).round().astype(int),
        }
    )
    merit = 0.9 + 1.5 * (np.log(frame.income) - 11.1) - 5 * (frame.debt_ratio - 0.33) - 0.9 * frame.late_payments
    score = 660 + 35 * (merit + 0.07 * (frame.area_index - 50) + random.normal(0, 0.3, n))
    return frame.assign(score=score.round().astype(int), repaid=(random.logistic(size=n) < merit).astype(int))


def predictions(slip: float, n: int = 4000) -> pd.DataFrame:
    sex, label = pick({"Female": 0.5, "Male": 0.5}, n), random.integers(0, 2, n)
    score = 1 / (1 + np.exp(-random.normal(2 * label - 1 - slip * (sex == "Female"))))
    return pd.DataFrame({"sex": sex, "label": label, "score": score.round(2)})


if __name__ == "__main__":
    with pd.ExcelWriter(HERE / "hiring/applicants.xlsx", engine="xlsxwriter") as book:
        hiring().to_excel(book, sheet_name="Applicants", index=False, startrow=2)
        book.sheets["Applicants"].write(0, 0, "Applicant flow report (generated data)")
    lending().to_csv(HERE / "lending/applications.csv", index=False)
    predictions(slip=0).to_csv(HERE / "ci-gate/released.csv", index=False)
    predictions(slip=0.7).to_csv(HERE / "ci-gate/candidate.csv", index=False)
    messy_export().to_csv(HERE / "hiring/export.csv", index=False)
