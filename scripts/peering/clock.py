"""Timing by the wall clock."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable

from peering.cases import Timer


def wall_timer(work: Callable[[], object]) -> Timer:
    """Gives the median of half a second of calls after a warm-up; a slow call is timed once."""

    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    def timer() -> float:
        samples: list[float] = []
        while sum(samples) < 0.5 or (len(samples) < 5 and sum(samples) < 2):
            samples.append(once())
        return statistics.median(samples)

    work()
    return timer
