"""Trying several mitigators at once. On small data that uses the cores better than threads inside each fit do."""

import os
import warnings
from collections.abc import Callable, Sequence
from queue import Empty, SimpleQueue
from threading import Event, Thread
from typing import TypeVar

from threadpoolctl import threadpool_limits

from fairaudit.evidence.evidence import Evidence
from fairaudit.mitigation.base import Mitigator
from fairaudit.models.training import MANY_ROWS

Result = TypeVar("Result")
MOST_THREADS = 4


def side_by_side(
    mitigators: Sequence[Mitigator],
    work: Callable[[Mitigator], Result],
    evidence: Evidence,
    progress: Callable[..., None],
) -> list[Result]:
    """The user's own model may not bear two calls at once, so what calls or retrains it is tried alone."""
    is_own = evidence.model is not None and not evidence.model.trained_on
    waiting, alone, results, stop = SimpleQueue[Mitigator](), [], dict[Mitigator, Result](), Event()
    # A search takes longest, so it starts first.
    for mitigator in sorted(mitigators, key=lambda mitigator: mitigator.search is None):
        uses_own = is_own and (mitigator.retrains or "score" in mitigator.needs)
        if mitigator.thread_safe and not uses_own:
            waiting.put(mitigator)
        else:
            alone.append(mitigator)

    def run(mitigator: Mitigator) -> None:
        progress(f"Trying {mitigator.name}", len(results), len(mitigators))
        results[mitigator] = work(mitigator)

    def drain() -> None:
        while not stop.is_set():
            try:
                mitigator = waiting.get_nowait()
            except Empty:
                return
            run(mitigator)

    def help_out() -> None:
        # OpenMP's limit is each thread's own.
        threadpool_limits(1, "openmp")
        drain()

    is_small = evidence.all_read.people.sum() < MANY_ROWS
    spare = min(os.cpu_count() or 1, MOST_THREADS, waiting.qsize()) - 1 if is_small else 0
    # They are daemons, so that Ctrl-C need not wait for a fit.
    helpers = [Thread(target=help_out, daemon=True) for _ in range(spare)]
    # A group too small to be in the training rows gets a model's stated fallback, of which it may warn.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        try:
            for helper in helpers:
                helper.start()
            drain()
            for helper in helpers:
                helper.join()
        finally:
            stop.set()
        for mitigator in alone:
            run(mitigator)
    return [results[mitigator] if mitigator in results else work(mitigator) for mitigator in mitigators]
