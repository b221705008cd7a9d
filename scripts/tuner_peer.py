#!/usr/bin/env python3
"""Tunes two of clkernel's examples with `--tune` and with Kernel Tuner, and times the winners in turns.

It needs `pip install kernel_tuner pyopencl`. Both tuners check every candidate, and start with empty caches.
"""

from __future__ import annotations

import argparse
import os
import tempfile
import time
from pathlib import Path

from peering import kernel_tuner, ours

EXAMPLES = Path(__file__).resolve().parents[1] / "clkernel/examples"


def empty_caches(folder: Path) -> None:
    """PoCL and NVIDIA's driver keep the kernels that they have built, and so does PyOpenCL."""
    os.environ.update(POCL_CACHE_DIR=str(folder), CUDA_CACHE_PATH=str(folder), PYOPENCL_NO_CACHE="1")


def contest(suite: ours.Suite, manifest: Path, strategy: str, folder: Path) -> None:
    device = f"--device={suite.device.index}"
    empty_caches(folder / "our-cache")
    start = time.perf_counter()
    printed = ours.output_of(
        [str(suite.folder / "clkernel"), str(manifest), "--tune", "--no-roofline", device]
    )
    own_s, own = time.perf_counter() - start, printed.split("--set ")[1].split()[0]
    print(f"{manifest.stem}: clkernel took {own_s:.1f} s, and chose {own}", flush=True)

    empty_caches(folder / "peer-cache")
    peer, tried, peer_s = kernel_tuner.tune(manifest, suite.description, strategy)
    print(f"{manifest.stem}: Kernel Tuner took {peer_s:.1f} s for {tried} candidates, and chose {peer}")
    print(f"{manifest.stem}: clkernel needed {own_s / peer_s:.2f} of that time; side b is its winner")

    (folder / "cases.txt").write_text(f"clkernel {manifest.name} --no-roofline\n")
    sides = [f"--a-args=--set {peer}", f"--b-args=--set {own}", "--least-effect=2", "--time-limit=20"]
    files = [f"--cases={folder / 'cases.txt'}", f"--out={folder / 'ab'}"]
    print(ours.output_of([str(suite.folder / "clmark"), "ab", device, *sides, *files], EXAMPLES), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--device", default="default", help="as in the benchmarks")
    parser.add_argument("--only", action="append", choices=kernel_tuner.EXAMPLES, help="may be repeated")
    parser.add_argument("--strategy", default="brute_force", help="Kernel Tuner's (default brute_force)")
    parser.add_argument("--bin", type=Path, help="the executables' folder (default: build them)")
    arguments = parser.parse_args()
    suite = ours.Suite((arguments.bin or ours.build()).resolve(), arguments.device)
    print(suite.description)
    for example in arguments.only or kernel_tuner.EXAMPLES:
        with tempfile.TemporaryDirectory() as folder:
            contest(suite, EXAMPLES / f"{example}.toml", arguments.strategy, Path(folder))


if __name__ == "__main__":
    ours.run_script(main)
