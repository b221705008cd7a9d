"""Running clmark's executables and reading their results."""

from __future__ import annotations

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from peering.cases import Device, gemm_command
from peering.shapes import Shape

Results = list[dict[str, Any]]


class Failure(Exception):
    def __init__(self, message: str, status: int = 3) -> None:
        super().__init__(message)
        self.status = status


def run_script(main: Callable[[], None]) -> None:
    try:
        main()
    except Failure as failure:
        print(f"error: {failure}", file=sys.stderr)
        sys.exit(failure.status)
    except KeyboardInterrupt:
        sys.exit(130)


def output_of(command: list[str], folder: Path | None = None) -> str:
    try:
        # Python's copy of the environment: an OpenCL loader in this process cuts OCL_ICD_FILENAMES short.
        done = subprocess.run(
            command, cwd=folder, capture_output=True, text=True, check=False, env=os.environ
        )
    except OSError as error:
        raise Failure(
            f"cannot run {command[0]}: {error.strerror}; give --bin the executables' folder"
        ) from error
    if done.returncode != 0:
        raise Failure(f"{' '.join(command)} failed:\n{done.stderr.strip()}", done.returncode)
    return done.stdout


def build() -> Path:
    checkout = Path(__file__).resolve().parents[2]
    output_of(["cargo", "build", "--release", "--locked"], checkout)
    return checkout / os.environ.get("CARGO_TARGET_DIR", "target") / "release"


def seconds(results: Results, title: str, wanted: tuple[object, ...]) -> float:
    """The median wall time, which has the gaps between launches in it, as each peer's time has."""
    name, *rest = wanted
    for result in results:
        traits = [result["variant"], result["params"].get("size")]
        if result["name"].startswith(name) and traits[: len(rest)] == rest and result["status"] == "pass":
            return float(statistics.median(result["samples_s"]))
    reasons = "; ".join(result["reason"] for result in results if "reason" in result)
    raise Failure(f"{title}: {reasons or 'it did not run'}; leave it out with --only")


class Suite:
    def __init__(self, folder: Path, device: str) -> None:
        self.folder = folder
        self.description = output_of([str(folder / "adam"), "--list", "--device", device]).strip()
        found = re.fullmatch(r"\[(\d+)\] .*\((\w+), (\d+) compute units;.*", self.description)
        if not found:
            raise Failure(f"--device must select one of these:\n{self.description}", 2)
        self.device = Device(int(found[1]), found[2] == "gpu", int(found[3]))

    def run(self, command: list[str]) -> Results:
        line = [str(self.folder / command[0]), *command[1:], f"--device={self.device.index}", "--json=-"]
        results: Results = json.loads(output_of(line))["results"]
        return results

    def tensor_errors(self, shape: Shape) -> str:
        """Both sides' worst error over all of C, on the very same input."""
        from peering import gpu

        with tempfile.TemporaryDirectory() as folder:
            self.run([*gemm_command(shape, "tensor"), "--repeat=1", f"--save-matrices={folder}"])
            own, peer = gpu.gemm_errors(shape, Path(folder))
        return f"tensor {'x'.join(map(str, shape))}: worst error against f64 {own:.2e}, cuBLAS f32 {peer:.2e}"
