"""The Windows package under Wine. `portability.sh windows` runs these, with CLMARK_WINDOWS_KIT set."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import jsonschema
import pytest
from conftest import BUILT, ROOT, SAMPLES, SCHEMA, run, wait_until

KIT = Path(os.environ["CLMARK_WINDOWS_KIT"])
SMALL = "adam 1009 7 3 --variant tuned"


@pytest.fixture
def windows(tmp_path):
    def start(program, *arguments, status=0, **options):
        done = run(KIT / program, *arguments, cwd=tmp_path, stdin=subprocess.DEVNULL, **options)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    shutil.copytree(ROOT / "clkernel/examples", tmp_path / "my kernels")
    return start


def cases(folder, *lines):
    (folder / "cases.txt").write_text("\r\n".join(lines), encoding="utf-16")
    return ["--cases", "cases.txt"]


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_the_host_is_described_and_its_references_round_once(windows):
    done = windows("matrix-mul", "--peak=4099", "--precision=f64", "--repeat=1", "--json=-")
    file, own = (
        json.loads(done.stdout),
        json.loads(run(BUILT / "adam", "9", "1", "1", "--json=-").stdout)["host"],
    )
    jsonschema.validate(file, SCHEMA)
    host, setup = file["host"], file["host"]["setup"]
    assert file["results"][0]["status"] == "pass" and "Windows" in host["os"]
    assert (host["cores"], setup["cpu_model"]) == (own["cores"], own["setup"]["cpu_model"])
    assert (
        setup["caches"]["L2"] == own["setup"]["caches"]["L2"]
        and setup["memory_bytes"] > 2**30
        and setup["allowed_cpus"]
    )


def test_a_sweep_keeps_backslashes_and_compares_with_other_systems(windows, tmp_path):
    arguments = cases(
        tmp_path, "adam 10000 200 10", r'clkernel "my kernels\saxpy.toml" --size n=4096 --no-roofline'
    )
    done = windows("clmark", "sweep", *arguments, "--label", "caf\u00e9 aux", "--out", r"out\new")
    assert (
        "caf\u00e9 aux" in done.stdout
        and "3 of 3 rows passed" in done.stdout
        and "no locks" not in done.stderr
    )
    assert (
        "earlier run"
        in windows("clmark", "sweep", *arguments, "--label", "caf\u00e9 aux", "--out", r"out\new").stderr
    )
    shutil.copytree(SAMPLES / "pocl", tmp_path / "linux")
    here = run(BUILT / "compare", tmp_path / "linux", tmp_path / "out/new", "--json").stdout
    there = windows("compare", "lin*", r"out\new", "--json").stdout
    ratios = [[row["ratio"] for row in json.loads(text)["rows"] if row["ratio"]] for text in (here, there)]
    assert len(ratios[0]) == 2 and ratios[0] == pytest.approx(ratios[1])
    windows("compare", "linux", "--csv", "NUL", "--html", "page.html")


def test_ab_and_soak(windows, tmp_path):
    arguments = cases(tmp_path, "adam 10000 200 3")
    done = windows(
        "clmark", "ab", *arguments, "--a-args=--variant baseline", "--b-args=--variant tuned", "--out=ab"
    )
    assert "faster than a" in done.stdout
    done = windows("clmark", "soak", *cases(tmp_path, SMALL), "--duration=3s", "--out=soak")
    assert "only right results" in done.stdout


def test_a_crash_and_a_hang_are_recorded(windows, tmp_path):
    edit(tmp_path / "my kernels/saxpy.cl", "vload4(0, x + first)", "vload4(1ul << 40, x + first)")
    done = windows("clkernel", r"my kernels\saxpy.toml", "--no-roofline", "--json=crash.json", status=3)
    assert (
        "crashed" in done.stderr
        and json.loads((tmp_path / "crash.json").read_text())["results"][0]["status"] == "error"
    )
    done = windows(
        "clmark",
        "sweep",
        *cases(tmp_path, "adam 2^20 2^20 9 --variant baseline", SMALL),
        "--timeout=8",
        "--out=out",
        status=3,
    )
    assert "timed out after 8 s" in done.stderr and "1 row passed" in done.stdout


def test_no_case_outlives_a_sweep_that_is_interrupted_or_killed(tmp_path):
    def is_running():
        return "987654" in run("ps", "-eo", "args").stdout

    for ending in (signal.SIGINT, signal.SIGKILL):
        command = [
            KIT / "clmark",
            "sweep",
            *cases(tmp_path, "adam 2^20 987654 9 --variant baseline"),
            "--out=out",
        ]
        with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.DEVNULL) as sweep:
            wait_until(lambda: list(tmp_path.glob("out/*/logs/*")) and is_running())
            sweep.send_signal(ending)
            assert sweep.wait(60) == {signal.SIGINT: 130}.get(ending, -ending)
        wait_until(lambda: not is_running())
        shutil.rmtree(tmp_path / "out")


def test_with_no_driver_the_message_is_for_windows(windows):
    done = windows("adam", "--list", status=3, env={**os.environ, "WINEDLLOVERRIDES": "opencl=d"})
    assert "OpenCL.dll" in done.stderr and "pip install" in done.stderr and "apt" not in done.stderr
