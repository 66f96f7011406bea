"""What the benchmarks share."""

import statistics
import time
from collections.abc import Callable

import pandas as pd


def seconds(work: Callable[[], object], repeats: int = 5, warm_up: bool = True) -> float:
    """The median wall-clock time."""
    if warm_up:
        work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def show(job: str, ours: float, peer: str, theirs: float, target: float) -> None:
    outcome = "met" if theirs / ours >= target else "MISSED"
    print(
        f"{job}: {ours:.4g} s against {peer}'s {theirs:.4g} s: {theirs / ours:,.1f}x ({target:,}x {outcome})",
        flush=True,
    )


def adult() -> pd.DataFrame:
    from fairaudit_plugins.public_data import ADULT

    return pd.read_csv(ADULT.load())
