"""Timing by the wall clock."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable

from peering.cases import Timer


def wall_timer(work: Callable[[], object]) -> Timer:
    """Gives the median of a quarter of a second of calls after a warm-up; a slow call is timed once."""

    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    def timer() -> float:
        samples: list[float] = []
        while sum(samples) < 0.25 or (len(samples) < 5 and sum(samples) < 2):
            samples.append(once())
        return statistics.median(samples)

    work()
    return timer


def batch_size(work: Callable[[], object]) -> int:
    """How many calls make a sample of about 5 ms, as in our own harness."""
    work()
    start = time.perf_counter()
    work()
    return max(1, min(1024, int(0.005 / (time.perf_counter() - start))))


def queued_timer(enqueue: Callable[[], object], wait: Callable[[], object]) -> Timer:
    """Times a batch of queued calls and one wait, by the wall clock."""

    def calls(count: int) -> None:
        for _ in range(count):
            enqueue()
        wait()

    count = batch_size(lambda: calls(1))
    timer = wall_timer(lambda: calls(count))
    return lambda: timer() / count
