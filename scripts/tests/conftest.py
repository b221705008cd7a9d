import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILT = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug"
PROGRAMS = ["adam", "matrix-mul", "babelstream", "blocked-transform", "compare"]


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, timeout=600, check=False, **options)


@pytest.fixture
def kit(tmp_path):
    """The sweep beside its executables, away from the checkout."""
    folder = tmp_path / "a kit"
    folder.mkdir()
    shutil.copy(ROOT / "scripts/run_all.sh", folder)
    for program in PROGRAMS:
        (folder / program).symlink_to(BUILT / program)
    return folder
