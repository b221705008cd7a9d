import json
import os
import re
import shutil
import sys
from pathlib import Path

import jsonschema
import pytest
from conftest import ROOT, SCHEMA, run

pytestmark = pytest.mark.slow
HIDDEN = ("apt", "sudo", "cargo", "cc", "gcc", "ld", "clang", "x86_64-linux-gnu-")
BENCHMARKS = {"adam", "babelstream", "blocked-transform", "matrix-mul", "transformer"}


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    packed = run(ROOT / "scripts/package.sh", "--only", "x86_64-linux", folder, timeout=1800)
    assert packed.returncode == 0, packed.stderr
    assert run("sha256sum", "--check", "SHA256SUMS", cwd=folder).stdout.count(": OK") == 2
    return folder


@pytest.fixture
def unpacked(dist, tmp_path):
    assert run("tar", "-xf", *dist.glob("*.tar.gz"), "-C", tmp_path).returncode == 0
    return next(tmp_path.glob("clmark-*"))


def bare_machine(folder, *installers):
    """The environment of a user with no root, no compiler and no OpenCL in the system's list of libraries."""
    tools = folder / "tools"
    tools.mkdir()
    for tool in Path("/usr/bin").iterdir():
        if not tool.name.startswith((*HIDDEN, "micromamba", "python")):
            (tools / tool.name).symlink_to(tool)
    for name, command in [("ldconfig", "true"), *installers]:
        (tools / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (tools / name).chmod(0o755)
    return {**os.environ, "PATH": str(tools), "XDG_CACHE_HOME": str(folder / "cache")}


def test_the_executables_need_no_newer_glibc_and_name_no_home_folder(unpacked):
    for program in ("adam", "clkernel", "clmark", "matrix-mul"):
        contents = (unpacked / program).read_bytes()
        assert max(map(int, re.findall(rb"GLIBC_2\.(\d+)", contents))) <= 28
        assert f"{Path.home()}/".encode() not in contents
    readme = (unpacked / "README.md").read_text()
    named = re.findall(r"\./([\w.-]+)", readme) + re.findall(r"\]\(([^#)]*)", readme)
    assert len(named) > 5 and all((unpacked / name).exists() for name in named)


def test_the_default_sweep_runs_on_an_old_library_with_no_root(unpacked, tmp_path):
    kit, old = unpacked, Path(shutil.which("patchelf")).parents[1] / "x86_64-conda-linux-gnu/sysroot/lib64"
    for program in (*BENCHMARKS, "clmark"):
        linking = ["--set-interpreter", old / "ld-2.28.so", "--force-rpath", "--set-rpath", old]
        assert run("patchelf", *linking, kit / program).returncode == 0
    label, environment = 'node "7"', bare_machine(tmp_path, ("micromamba", shutil.which("micromamba")))
    done = run("./run_all.sh", "--install", "--label", label, cwd=kit, env=environment)
    assert done.returncode == 0 and "Installing PoCL from conda-forge" in done.stderr, done.stderr
    loaded = json.loads(run(kit / "adam", "1", "1", "1", "--dry-run", "--json=-", env=environment).stdout)[
        "inputs"
    ]
    assert all(any(name in path for path in loaded) for name in ("libc-2.28.so", "clmark/opencl/lib/libpocl"))

    files = [json.loads(path.read_text()) for path in kit.glob("results/*/round-1/*.json")]
    for file in files:
        jsonschema.validate(file, SCHEMA)
    assert {file["benchmark"] for file in files} == BENCHMARKS
    assert all(file["complete"] and file["host"]["label"] == label for file in files)
    assert "f32 peak" in done.stdout and "passing over" not in done.stderr
    assert "Results of" not in done.stdout, "the summary lists every row"
    scores = json.loads(run(kit / "compare", kit / "results", "--json").stdout)["machines"][0]["scorecard"]
    notes = {score["figure"]: score["notes"] for score in scores}
    assert {"Triad in L1", "Queued launch", "Both ways, pinned", "GEMM"} < notes.keys()
    assert "in cache" not in notes["Triad"]
    rows = [row for file in files for row in file["results"] if row["name"] == "triad-resident"]
    assert [row["role"]["level"] == "memory" for row in rows] == [False] * (len(rows) - 1) + [True]
    assert (kit / done.stdout.splitlines()[-1].removeprefix("Report: ")).is_file()
    logs = "".join(path.read_text() for path in kit.glob("results/*/logs/*"))
    tables = re.findall(r"^.*\n-{20,}\n(?:.+\n)+", logs, re.MULTILINE)
    assert (
        len(tables) == len(files)
        and [line for line in "".join(tables).splitlines() if len(line) > 100 and "warning" not in line] == []
    )


def test_the_wheel_sweeps_and_finds_a_runtime_beside_it(dist, tmp_path):
    assert run(sys.executable, "-m", "venv", tmp_path / "venv").returncode == 0
    installed = run(
        tmp_path / "venv/bin/pip", "install", *dist.glob("*.whl"), "intel-opencl-rt", "intel-cmplr-lib-rt"
    )
    assert installed.returncode == 0, installed.stderr
    done = run(
        tmp_path / "venv/bin/clmark", "sweep", "--only=blocked-transform", "--device=intel(r)", cwd=tmp_path
    )
    assert done.returncode == 0 and "with Intel(R) OpenCL" in done.stdout, done.stderr
    assert "Portable Computing Language" in run(tmp_path / "venv/bin/adam", "--list").stdout
