"""Intervals and tests, for the core and for plugins. Every interval is at 95%.

Like SciPy's functions, these take one group's figures or arrays of many groups', and answer in kind.
"""

from fairaudit.stats.estimate import ALPHA, Array, Estimate, largest
from fairaudit.stats.means import Moments, interaction_p_value, mean, mean_size, standardized_difference, t_quantile
from fairaudit.stats.ranks import auc, quantiles
from fairaudit.stats.runs import Runs
from fairaudit.stats.shares import Share, average, difference, gap, ratio, widest_gap
from fairaudit.stats.significance import fisher_exact, holm, p_value, z_score
from fairaudit.stats.strata import StrataTables

__all__ = [
    "ALPHA",
    "Array",
    "Estimate",
    "Moments",
    "Runs",
    "Share",
    "StrataTables",
    "auc",
    "average",
    "difference",
    "fisher_exact",
    "gap",
    "holm",
    "interaction_p_value",
    "largest",
    "mean",
    "mean_size",
    "p_value",
    "quantiles",
    "ratio",
    "standardized_difference",
    "t_quantile",
    "widest_gap",
    "z_score",
]
