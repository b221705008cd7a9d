"""Timing by the wall clock."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable

from peering.cases import Timer


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def wall_timer(work: Callable[[], object]) -> Timer:
    """Gives the median of a quarter of a second of calls after a warm-up; a slow call is timed once."""

    def timer() -> float:
        samples: list[float] = []
        while sum(samples) < 0.25 or (len(samples) < 5 and sum(samples) < 2):
            samples.append(seconds_of(work))
        return statistics.median(samples)

    work()
    return timer


def burst_timer(work: Callable[[], object], count: int, between: Callable[[], object]) -> Timer:
    """Samples as our own harness does: 30 ms of warm-up, and then the median of so many calls."""

    def timer() -> float:
        warmed = 0.0
        while warmed < 0.03:
            warmed += seconds_of(work)
        return statistics.median((seconds_of(work), between())[0] for _ in range(count))

    return timer


def batch_size(work: Callable[[], object]) -> int:
    """How many calls make a sample of about 5 ms, as in our own harness."""
    work()
    return max(1, min(1024, int(0.005 / seconds_of(work))))


def queued_timer(enqueue: Callable[[], object], wait: Callable[[], object]) -> Timer:
    """Times a batch of queued calls and one wait, by the wall clock."""

    def calls(count: int) -> None:
        for _ in range(count):
            enqueue()
        wait()

    count = batch_size(lambda: calls(1))
    timer = wall_timer(lambda: calls(count))
    return lambda: timer() / count
