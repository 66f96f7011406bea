"""How often the verdict is right, at the 14 group sizes of New York City's worked example."""

from collections import Counter

import numpy as np
import pandas as pd

import fairaudit

RACES = ["Hispanic", "White", "Black", "Pacific Islander", "Asian", "Native American", "Two or more"]
SIZES = np.array([205, 412, 226, 87, 321, 24, 115, 190, 385, 164, 32, 295, 17, 98])
AUDITS = 300


def verdicts(scale=1, black_men=1.0):
    random, sizes = np.random.default_rng(0), SIZES * scale
    rates = np.where(np.arange(14) == 2, 0.475 * black_men, 0.475)
    frame = pd.DataFrame({"race": RACES * 4, "sex": (["Male"] * 7 + ["Female"] * 7) * 2, "hired": [1] * 14 + [0] * 14})
    found = Counter()
    for hired in random.binomial(sizes, rates, (AUDITS, 14)):
        counted = frame.assign(n=np.append(hired, sizes - hired))
        options = {"sensitive": ["race", "sex"], "decision": "hired", "count": "n", "positive_is": "favorable"}
        found[fairaudit.audit(counted, **options).verdict] += 1
    return {verdict: found[verdict] / AUDITS for verdict in ("fail", "pass")}


def test_equal_treatment_rarely_fails():
    assert verdicts()["fail"] <= 0.05


def test_a_real_gap_in_one_intersection_fails():
    assert verdicts(black_men=0.6)["fail"] >= 0.85


def test_equal_treatment_passes_with_four_times_the_people():
    assert verdicts(scale=4)["pass"] >= 0.80
