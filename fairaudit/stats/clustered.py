"""How much rows are worth when several are one person's."""

from typing import Any

import numpy as np
from scipy.special import ndtri, stdtrit

from fairaudit.stats.estimate import quietly, rounded

#: The allowance for having few people is made this far into the tail, which is where Holm's correction reads it.
TAIL = 0.0025


@quietly
def clustered_size(total: Any, spread: Any, squared_totals: Any, variance: Any) -> Any:
    """How many people with one row each would estimate a mean as precisely (Korn and Graubard, 1998).

    The rows weigh `total` in all, and their values have the variance `spread`. `squared_totals` is the sum of each
    person's squared weight, and `variance` that of the rows' weighted sum, clustered by person.

    A variance from few people is itself uncertain, so the size is cut by one person's worth of doubt and by Student's
    t. It is not cut below what the people would be worth if each one's rows were copies.
    """
    as_copies = np.divide(total**2, squared_totals)
    size = np.divide(spread * total**2, np.maximum(variance, 0))
    allowance = (ndtri(TAIL) / stdtrit(np.maximum(as_copies - 1, 1), TAIL)) ** 2 * (1 - 1 / as_copies)
    cut = allowance / (1 / size + 1 / as_copies**2)
    return rounded(np.nan_to_num(np.where(spread > 0, np.maximum(cut, np.minimum(size, as_copies)), as_copies)))
