import json
import os
import re
import shutil
import signal
import subprocess

import jsonschema
import pytest
from conftest import ROOT, SCHEMA, run, wait_until, wrap

pytestmark = pytest.mark.slow

ADAM = "adam 4000 20 2 --variant tuned"
H100 = "type=4,units=132,shared=0,vendor=NVIDIA,name=NVIDIA H100,major=9,minor=0,bus=0x17,slot=0"


@pytest.fixture(scope="module")
def disguised(tmp_path_factory):
    """Variables that give PoCL two devices behind `disguise.c`, beside the stand-in for NVML."""
    folder, sources = tmp_path_factory.mktemp("stand-ins"), ROOT / "common/src/testing"
    for source, library in [("disguise.c", "disguise.so"), ("nvml.c", "libnvidia-ml.so.1")]:
        flags = ["-shared", "-fPIC", "-Wl,--no-as-needed", "-l:libOpenCL.so.1"]
        subprocess.run(["cc", "-o", folder / library, sources / source, *flags], check=True)
    return {
        "OPENCL_DYLIB_PATH": str(folder / "disguise.so"),
        "LD_LIBRARY_PATH": str(folder),
        "POCL_DEVICES": "pthread pthread",
    }


def command(kit, cases, flags):
    (kit / "cases.txt").write_text(cases)
    chosen = ["--cases", kit / "cases.txt"] if cases else []
    return [kit / "clmark", "soak", "--bin", kit, "--out", kit / "out", *chosen, *flags.split()]


def soak(kit, cases, flags="--duration 2s", **environment):
    return run(*command(kit, cases, flags), cwd=kit, env={**os.environ, **environment})


def files(kit):
    found = [json.loads(path.read_text()) for path in sorted(kit.glob("out/*/round-1/*.json"))]
    for file in found:
        jsonschema.validate(file, SCHEMA)
    return found


def records(kit):
    return [record for file in files(kit) for record in file["results"]]


def test_the_default_load_leaves_a_verdict_a_report_and_files_that_compare_reads(kit):
    done = soak(kit, "", "--duration 2s --memory 1% --device cpu")
    assert done.returncode == 0, done.stderr
    assert all(words in done.stdout for words in ["only right results", "burst rate", "worst window"])
    assert [record["name"] for record in records(kit)] == ["rewrite", "gemm"]
    assert all(record["rate"] and record["soak"]["spans"] for record in records(kit))
    [page] = kit.glob("out/*/report.html")
    assert "<svg" in page.read_text() and "MHz" in page.read_text()
    assert "sustained" in run(kit / "compare", kit / "out").stdout


def test_a_model_of_which_some_layers_run_is_scaled_to_all_of_them(kit):
    done = soak(kit, "transformer --model tiny --layers 1 -p 0 -n 2 --variant tuned", "--duration 1s")
    assert done.returncode == 0, done.stderr
    [record] = records(kit)
    last = record["soak"]["spans"][-1]
    assert record["samples_s"][-1] == pytest.approx(2 * last["busy_s"] / last["iterations"])


def test_every_benchmark_and_kind_of_case_can_be_the_load(kit):
    cases = f"""adam 2^10 20 5
        babelstream -s 2^12 -n 3 -o All --variant tuned
        babelstream --levels -s 256
        babelstream --latency -s 512
        blocked-transform --size 2^12 --block-size 1024 --iterations 16
        matrix-mul --size 64 --variant host,naive,tuned
        clkernel {ROOT}/clkernel/examples/saxpy.toml --size n=4099
        clkernel {ROOT}/clkernel/examples/sort.toml --size n=331
        clkernel {ROOT}/clkernel/examples/blur.toml --size width=37,height=23
        clkernel {ROOT}/clkernel/examples/particles.toml --size n=2003"""
    done = soak(kit, cases, "--duration 1s")
    assert done.returncode == 0, done.stderr
    assert len(files(kit)) == 10 and all(record["status"] == "pass" for record in records(kit))


@pytest.mark.parametrize(
    ("case", "victim"),
    [
        ("matrix-mul --size 64 --variant naive", "gemm 2"),
        ("babelstream --memory 0.1%", "rewrite 0"),
        (ADAM, "adam 0"),
        (f"clkernel {ROOT}/clkernel/examples/saxpy.toml --size n=4099", "saxpy 0"),
    ],
)
def test_one_flipped_bit_in_one_launch_is_found_and_its_window_named(kit, disguised, case, victim):
    done = soak(kit, case, "--duration 2s --device 0", **disguised, DISGUISE_FLIP=f"{victim} 23")
    [record] = records(kit)
    [fault] = record["soak"]["faults"]
    assert done.returncode == 1 and record["status"] == "fail" and "rate" not in record
    assert f"Wrong result in window {fault['window']}," in done.stdout
    assert record["soak"]["spans"][-1]["end_s"] > fault["end_s"], "it goes on after a fault"


def test_a_device_that_dies_exits_3_while_the_other_goes_on(kit, disguised):
    dies_once_the_other_works = "(until ls out/*/round-1/*-0.json; do sleep 0.1; done; kill -KILL $$)"
    wrap(kit, f"[[ $* == *device?1* ]] && {{ {dies_once_the_other_works} >/dev/null 2>&1 & }}")
    done = soak(kit, ADAM, "--duration 5s --device all", **disguised)
    alive, dead = records(kit)
    assert done.returncode == 3 and "stopped working" in done.stdout, done.stderr
    assert alive["status"] == "pass" and alive["soak"]["spans"][-1]["end_s"] > 4.5
    assert dead["status"] == "error" and re.search(r"in window \d", dead["reason"])


def test_a_load_that_is_unverified_is_no_success(kit):
    manifest = (ROOT / "clkernel/examples/saxpy.toml").read_text().split("[reference]")[0]
    (kit / "saxpy.toml").write_text(manifest)
    shutil.copy(ROOT / "clkernel/examples/saxpy.cl", kit)
    done = soak(kit, f"clkernel saxpy.toml --size n=4099\n{ADAM}")
    assert done.returncode == 4 and "could not all be verified" in done.stdout, done.stderr


def test_a_hang_exits_3(kit):
    wrap(kit, "(until ls out/*/round-1/*.json; do sleep 0.1; done; kill -STOP $$) >/dev/null 2>&1 &")
    done = soak(kit, ADAM, "--duration 20s --timeout 10")
    assert done.returncode == 3 and "timed out" in records(kit)[0]["reason"], done.stderr


def test_a_new_uncorrectable_error_fails_and_throttling_is_told_with_each_devices_own_sensors(kit, disguised):
    gpu = {**disguised, "DISGUISE_0": H100, "DISGUISE_PLATFORM": "NVIDIA CUDA"}
    load = "adam 4000 200 2 --variant baseline"
    done = soak(kit, load, "--duration 3s --device all", **gpu, NVML_FAKE="fatal=rising,reasons=4,clock=1410")
    assert done.returncode == 1 and "uncorrectable" in done.stderr and "throttled for power" in done.stdout
    on_gpu, on_cpu = (record["sensors"] for record in records(kit))
    assert on_gpu["clock_mhz"]["median"] == 1410 and "throttling" not in on_cpu


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stopped_soak_keeps_its_windows(kit, stop, status):
    with subprocess.Popen(command(kit, ADAM, "--duration 10s"), start_new_session=True) as process:
        wait_until(lambda: list(kit.glob("out/*/round-1/*.json")))
        os.killpg(process.pid, stop)
        assert process.wait(60) == status
    [file] = files(kit)
    assert not file["complete"] and file["results"][0]["rate"]
    assert "only right results" in run(kit / "compare", kit / "out").stdout


@pytest.mark.parametrize(
    ("cases", "flags", "words"),
    [
        ("", "--duration 0s", "--duration"),
        ("", "--duration soon", "10m"),
        ("", "--memory 150%", "--memory"),
        ("", "--profile full", "--cases"),
        ("adam --headline", "", "name a size"),
        (ADAM, "--args --set=nothing=1", "choose from"),
    ],
)
def test_bad_arguments_are_refused(kit, cases, flags, words):
    done = soak(kit, cases, flags)
    assert done.returncode == 2 and words in done.stderr, done.stderr
