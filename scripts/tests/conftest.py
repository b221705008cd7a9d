import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILT = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug"
SAMPLES = ROOT / "docs/samples"
PROGRAMS = [
    "adam",
    "matrix-mul",
    "babelstream",
    "blocked-transform",
    "transformer",
    "clkernel",
    "compare",
    "clmark",
]
# The Rust tests' cache, so that each kernel is compiled once.
os.environ["POCL_CACHE_DIR"] = str(BUILT.parent / "tmp/pocl")
SCHEMA = json.loads((ROOT / "docs/result.schema.json").read_text())


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: only `scripts/test.sh --all` runs it")


def run(*command, timeout=600, **options):
    return subprocess.run(command, capture_output=True, text=True, timeout=timeout, check=False, **options)


def copy_sample(folder, label, started="2026-03-01T02:00:00Z", slowness=lambda _: 1, devices=1):
    """The CPU's sweep, with each result's times multiplied by its slowness."""
    (folder / "round-1").mkdir(parents=True)
    for path in (SAMPLES / "pocl").glob("round-1/*.json"):
        file = json.loads(path.read_text())
        file["host"]["label"], file["started"] = label, started
        file["results"] = [
            {**own, "device": {**own["device"], "index": index}}
            for index in range(devices)
            for own in file["results"]
        ]
        for result in file["results"]:
            result["samples_s"] = [sample * slowness(result) for sample in result["samples_s"]]
        (folder / "round-1" / path.name).write_text(json.dumps(file))


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it hangs"
        time.sleep(0.01)


def wrap(kit, script):
    """Puts a shell script in front of the runs of the kit's adam."""
    real = f'exec "{BUILT}/adam" "$@"'
    (kit / "adam").unlink()
    (kit / "adam").write_text(f"#!/bin/bash\n[[ $* == *--dry-run ]] && {real}\n{script}\n{real}\n")
    (kit / "adam").chmod(0o755)


@pytest.fixture
def kit(tmp_path):
    """The sweep beside its executables, away from the checkout."""
    folder = tmp_path / "a kit"
    folder.mkdir()
    shutil.copy(ROOT / "scripts/run_all.sh", folder)
    for program in PROGRAMS:
        (folder / program).symlink_to(BUILT / program)
    return folder
