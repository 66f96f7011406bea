"""How often the verdict is right at the group sizes of New York City's example, beside a bare four-fifths rule."""

from collections import Counter

import numpy as np
import pandas as pd

import fairaudit

RACES = ["Hispanic", "White", "Black", "Pacific Islander", "Asian", "Native American", "Two or more"]
SIZES = np.array([205, 412, 226, 87, 321, 24, 115, 190, 385, 164, 32, 295, 17, 98])
FRAME = pd.DataFrame({"race": RACES * 4, "sex": (["Male"] * 7 + ["Female"] * 7) * 2, "hired": [1] * 14 + [0] * 14})
ROLES = {"sensitive": ["race", "sex"], "decision": "hired", "count": "n", "positive_is": "favorable"}
CASES = {"Equal rates": (1, 1), "Black men at 0.6 of that rate": (1, 0.6), "Equal rates, four times the people": (4, 1)}
AUDITS = 1000

random = np.random.default_rng(1)
print("| The truth | Fail | Inconclusive | Pass | Some ratio is under 0.8 |\n| --- | ---: | ---: | ---: | ---: |")
for case, (scale, black_men) in CASES.items():
    sizes, found = SIZES * scale, Counter()
    for hired in random.binomial(sizes, np.where(np.arange(14) == 2, 0.475 * black_men, 0.475), (AUDITS, 14)):
        found[fairaudit.audit(FRAME.assign(n=np.append(hired, sizes - hired)), **ROLES).verdict] += 1
        found["bare"] += min(hired / sizes) < 0.8 * max(hired / sizes)
    print(
        f"| {case} |",
        " | ".join(f"{found[name] / AUDITS:.1%}" for name in ("fail", "inconclusive", "pass", "bare")),
        "|",
    )
