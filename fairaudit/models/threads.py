"""How many threads model fitting may use."""

from contextlib import AbstractContextManager

from threadpoolctl import threadpool_limits

MANY_ROWS = 200_000


def threads_for(rows: int) -> AbstractContextManager[object]:
    """One thread for small data, where more gain little and, on a busy machine, can be forty times slower."""
    limits: AbstractContextManager[object] = threadpool_limits(1 if rows < MANY_ROWS else None)
    return limits
