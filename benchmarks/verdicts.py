"""How often the verdict is right, in 1,000 simulated audits of each kind. Give a smaller number to try it quickly."""

import sys
from collections import Counter
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

import fairaudit

AUDITS = int(sys.argv[1]) if sys.argv[1:] else 1000
RACES = ["Hispanic", "White", "Black", "Pacific Islander", "Asian", "Native American", "Two or more"]
NEW_YORK = np.array([205, 412, 226, 87, 321, 24, 115, 190, 385, 164, 32, 295, 17, 98])
ROLES = {"decision": "hired", "positive_is": "favorable"}
#: Each draws every person's number of rows.
REPEATS: dict[str, Callable[[], np.ndarray]] = {
    "600 people, 1.4 rows each": lambda: random.geometric(1 / 1.4, 600),
    "600 people, a heavy tail up to 60 rows": lambda: np.minimum(random.zipf(2, 600), 60),
    "80 people, 40 rows each": lambda: np.full(80, 40),
}
random = np.random.default_rng(1)


def table(*headings: str) -> None:
    print(f"\n| {' | '.join(headings)} |\n| --- |{' ---: |' * (len(headings) - 1)}")


def row(case: str, *counts: float) -> None:
    print(f"| {case} | {' | '.join(f'{count / AUDITS:.1%}' for count in counts)} |", flush=True)


def several_columns(women: float, with_labels: bool) -> str:
    """Half are qualified. Four in five of the selected men are, and women's chances are scaled alike either way."""
    sex, qualified = random.choice(["F", "M"], 600), random.random(600) < 0.5
    chance = np.where(qualified, 0.64, 0.16) * np.where(sex == "F", women, 1)
    frame = pd.DataFrame(
        {
            "sex": sex,
            "race": random.choice(RACES[:5], 600, p=[0.18, 0.55, 0.15, 0.04, 0.08]),
            "age": random.choice(["under 40", "40 and over"], 600),
            "qualified": qualified,
            "hired": random.random(600) < chance,
        }
    )
    label = "qualified" if with_labels else None
    return fairaudit.audit(frame, sensitive=["sex", "race", "age"], label=label, **ROLES).verdict


def new_york(scale: int, black_men: float) -> tuple[str, bool]:
    """The verdict, and whether a bare four-fifths rule would flag it."""
    sizes = NEW_YORK * scale
    hired = random.binomial(sizes, np.where(np.arange(14) == 2, 0.475 * black_men, 0.475))
    groups = {"race": RACES * 4, "sex": (["Male"] * 7 + ["Female"] * 7) * 2}
    frame = pd.DataFrame(groups | {"hired": [1] * 14 + [0] * 14, "n": np.append(hired, sizes - hired)})
    verdict = fairaudit.audit(frame, sensitive=["race", "sex"], count="n", **ROLES).verdict
    return verdict, min(hired / sizes) < 0.8 * max(hired / sizes)


def repeated(rows: np.ndarray, correlation: float, women: float) -> pd.DataFrame:
    """Of the luck that decides a row, the share `correlation` is the person's own. Men are hired 40% of the time."""
    person = np.repeat(np.arange(len(rows)), rows)
    sex, own = random.choice(["F", "M"], len(rows))[person], random.normal(size=len(rows))[person]
    luck = np.sqrt(correlation) * own + np.sqrt(1 - correlation) * random.normal(size=len(person))
    frame = pd.DataFrame({"person": person, "sex": sex, "hired": luck < ndtri(0.4 * np.where(sex == "F", women, 1))})
    return frame.assign(score=ndtr(luck), job=random.integers(0, 8, len(person)))


def covers(result: fairaudit.AuditResult, metric: str, group: str, truth: float) -> bool:
    (found,) = [one for one in result.report.measurements if (one.metric, one.group) == (metric, group)]
    return found.low <= truth <= (np.inf if found.high is None else found.high)


table("600 people by sex, five races and two ages", "Fail")
for with_labels in (False, True):
    for case, women in {"Equal rates": 1, "Women at 0.7 of men's 40%": 0.7}.items():
        failed = sum(several_columns(women, with_labels) == "fail" for _ in range(AUDITS))
        row(f"{case}, with{'' if with_labels else 'out'} labels", failed)

table("New York City's sizes", "Fail", "Inconclusive", "Pass", "Some ratio is under 0.8")
cases = {"Equal rates": (1, 1), "Black men at 0.6 of that rate": (1, 0.6), "Equal rates, four times the people": (4, 1)}
for case, truth in cases.items():
    verdicts, bare = zip(*(new_york(*truth) for _ in range(AUDITS)), strict=True)
    row(case, *map(verdicts.count, ["fail", "inconclusive", "pass"]), sum(bare))

table("Repeats", "Fair ones fail", "Without --id", "Least coverage", "Power", "With one row each")
for case, draw in REPEATS.items():
    for correlation in (0.3, 0.9):
        found: Counter[str] = Counter()
        roles = ROLES | {"sensitive": "sex", "reference": "sex=M"}
        for _ in range(AUDITS):
            fair, unfair = (repeated(draw(), correlation, women) for women in (1, 0.7))
            result = fairaudit.audit(fair, id="person", **roles)
            found["false"] += result.verdict == "fail"
            found["naive"] += fairaudit.audit(fair, **roles).verdict == "fail"
            found["rate"] += covers(result, "selection_rate", "F", 0.4)
            found["ratio"] += covers(result, "impact_ratio", "F", 1)
            result = fairaudit.audit(fair, id="person", score="score", strata="job", **roles)
            found["within strata"] += covers(result, "stratified_impact_ratio", "F", 1)
            found["mean"] += covers(result, "mean_prediction", "F", 0.5)
            found["power"] += fairaudit.audit(unfair, id="person", **roles).verdict == "fail"
            found["one row"] += fairaudit.audit(unfair.drop_duplicates("person"), **roles).verdict == "fail"
        coverage = min(found[name] for name in ("rate", "ratio", "within strata", "mean"))
        figures = found["false"], found["naive"], coverage, found["power"], found["one row"]
        row(f"{case}, correlation {correlation}", *figures)
