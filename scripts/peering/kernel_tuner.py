"""Kernel Tuner's search over the knobs of two of clkernel's examples."""

from __future__ import annotations

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import tomllib

from peering.ours import Failure

EXAMPLES = ["stencil", "transpose"]


def problem(example: str, sizes: dict[str, int]) -> dict[str, Any]:
    """The example's launch and its right answer, in Kernel Tuner's terms."""
    import numpy as np

    rows, columns = (sizes["n"], sizes["n"]) if example == "stencil" else (sizes["rows"], sizes["columns"])
    grid = np.random.default_rng(1).uniform(-1, 1, (rows, columns)).astype(np.float32)
    if example == "stencil":
        wide = np.pad(grid, 1, mode="edge")
        answer = 0.6 * grid + 0.1 * (wide[1:-1, :-2] + wide[1:-1, 2:] + wide[:-2, 1:-1] + wide[2:, 1:-1])
        sides, across, down = [rows], ["GROUP_X", "COLUMNS"], ["GROUP_Y", "ROWS"]
    else:
        answer, sides, across, down = grid.T.copy(), [rows, columns], ["TILE_X"], ["TILE_Y"]
    return {
        "problem_size": (columns, rows),
        "arguments": [np.zeros_like(answer), grid, *map(np.int32, sides)],
        "answer": [answer, None, *[None] * len(sides)],
        "block_size_names": ["GROUP_X", "GROUP_Y"],
        "grid_div_x": across,
        "grid_div_y": down,
    }


def without_min(restriction: str) -> list[str]:
    """Kernel Tuner's restrictions call no functions, so `x <= min(a, b)` becomes two."""
    left, call, bounds = restriction.partition("min(")
    return [left + bound for bound in bounds.rstrip(")").split(", ")] if call else [restriction]


def search(manifest: Path, description: str, strategy: str) -> tuple[str, int, float]:
    import kernel_tuner
    import pyopencl

    places = (
        {"platform": platform, "device": index}
        for platform, devices in enumerate(each.get_devices() for each in pyopencl.get_platforms())
        for index, device in enumerate(devices)
        if device.name in description
    )
    spec, start = tomllib.loads(manifest.read_text()), time.perf_counter()
    results, _ = kernel_tuner.tune_kernel(
        spec["kernel"],
        manifest.with_suffix(".cl").read_text(),
        tune_params=spec["knobs"],
        restrictions=[rule for each in spec["restrictions"] for rule in without_min(each)],
        strategy=strategy,
        lang="OpenCL",
        quiet=True,
        **next(places),
        **problem(manifest.stem, spec["sizes"]),
    )
    best = min((each for each in results if isinstance(each["time"], float)), key=lambda each: each["time"])
    winner = ",".join(f"{knob}={best[knob]}" for knob in spec["knobs"])
    return winner, len(results), time.perf_counter() - start


def tune(manifest: Path, description: str, strategy: str) -> tuple[str, int, float]:
    """The winner as `--set` takes it, how many candidates were tried, and the search's seconds."""
    # A driver reads the cache's folder from the environment once in each process.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        try:
            return process.submit(search, manifest, description, strategy).result()
        except ImportError as error:
            raise Failure(f"{error}; run `pip install kernel_tuner pyopencl`", 2) from error
