import json
import os
import signal
import subprocess
from pathlib import Path

import jsonschema
import pytest
from conftest import ROOT, SCHEMA, run, wait_until, wrap

pytestmark = pytest.mark.slow

SMALL = "adam 1000 20 4 --variant tuned"


def command(kit, cases, *arguments):
    (kit / "cases.txt").write_text(cases)
    return [
        kit / "clmark",
        "ab",
        "--cases",
        kit / "cases.txt",
        "--out",
        kit / "out",
        "--time-limit=1",
        *arguments,
    ]


def files(kit, side):
    found = [json.loads(path.read_text()) for path in sorted(kit.glob(f"out/{side}/round-*/[!.]*.json"))]
    for contents in found:
        jsonschema.validate(contents, SCHEMA)
    return found


def rows(kit):
    report = json.loads(run(kit / "clmark", "compare", kit / "out/a", kit / "out/b", "--json").stdout)
    return [row for row in report["rows"] if row["base"]]


def has_its_pairs(kit, row):
    """Three pairs ran, and each counts."""
    ran = [
        result
        for file in files(kit, "b")
        for result in file["results"]
        if (result["name"], result["params"]) == (row["name"], row["params"])
        and row["variant"] == result["pairing"].get("variants", result["variant"])
    ]
    return row["pairs"] == len(ran) >= 3


def processes_of(kit):
    """The state of each live benchmark that writes into this kit."""
    states = {}
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if f"--json={kit}".encode() in (process / "cmdline").read_bytes():
                states[process.name] = (process / "stat").read_text().rsplit(") ", 1)[1][0]
        except OSError:
            pass
    return states


def test_every_benchmark_takes_checked_turns_that_compare_pairs_again(kit):
    cases = [
        SMALL,
        "babelstream -s 4099 -n 3 -o All --float --variant tuned",
        "babelstream -s 4099 -n 3 --order Isolated --variant tuned",
        "matrix-mul --size 17 --variant host,tuned,tensor",
        "blocked-transform --size 1024 --block-size 256 --iterations 64 --variant tuned",
    ]
    done = run(*command(kit, "\n".join(cases)))
    assert done.returncode == 0, done.stderr
    for a, b in zip(files(kit, "a"), files(kit, "b"), strict=True):
        for ours, theirs in zip(a["results"], b["results"], strict=True):
            assert ours["pairing"] == theirs["pairing"] and ours["pairing"]["by_turns"]
            assert len(ours["samples_s"]) == len(theirs["samples_s"])
            assert ours["variant"] == "tensor" or (ours["status"] == "pass" and "check" in ours)
    assert [has_its_pairs(kit, row) for row in rows(kit) if row["variant"] != "tensor"] == [True] * 15
    again = run(kit / "clmark", "compare", kit / "out/a", kit / "out/b", "--brief")
    assert done.stdout.startswith(again.stdout)


def test_each_edit_gets_its_own_verdict_even_in_an_included_file(kit):
    source = (ROOT / "adam/kernels/tuned.cl").read_text()
    (kit / "tuned.cl").write_text('#include "steps.h"\n' + source.replace("t < steps", "t < STEPS"))
    line = command(kit, SMALL, "--b-args", f"--kernel-dir '{kit}'")
    for steps, status, words in [
        ("steps - 1", 1, "(tolerance "),
        ("oops", 3, "oops"),
        ("steps", 0, ""),
    ]:
        (kit / "steps.h").write_text(f"#define STEPS {steps}\n")
        done = run(*line)
        assert done.returncode == status and words in done.stdout, done.stderr
    assert done.stdout.startswith("b (edited kernels) ") and len(list(kit.glob("out/earlier-runs/*/b"))) == 2


def test_a_kernel_that_is_far_slower_fails_the_gate(kit):
    source = (ROOT / "matrix-mul/kernels/teaching/naive.cl").read_text()
    again = "for (volatile int again = 0; again < 50; again++)"
    (kit / "naive.cl").write_text(source.replace("sum += a", f"{again} sum += (again == 0) * a"))
    case = "matrix-mul --size 96 --variant naive"
    done = run(*command(kit, case, "--b-args", f"--kernel-dir '{kit}'", "--fail-slower=10"))
    assert done.returncode == 1 and "× slower" in done.stderr, done.stderr
    assert [row["verdict"] for row in rows(kit)] == ["slower"]


@pytest.mark.parametrize("change", ["--kernel-dir '{kit}'", "--set step_unroll=1"])
def test_a_change_that_had_no_effect_is_refused(kit, change):
    (kit / "baseline.cl").write_text("garbage")
    (kit / "tuned.cl").write_text((ROOT / "adam/kernels/tuned.cl").read_text())
    done = run(*command(kit, SMALL, "--b-args", change.format(kit=kit), "--fail-slower=10"))
    assert done.returncode == 2 and "had no effect" in done.stderr, done.stderr


def test_two_that_do_not_fit_together_alternate_whole(kit):
    # The device then has 1 GiB, and the arrays take 0.56.
    case = "babelstream -s 25e6 -n 2 -o Dot --variant tuned"
    done = run(*command(kit, case), env={**os.environ, "POCL_MEMORY_LIMIT": "1"})
    assert done.returncode == 0 and "do not fit in memory together" in done.stderr
    assert not files(kit, "a")[0]["results"][0]["pairing"]["by_turns"]
    assert "whole processes" in done.stdout and rows(kit)[0]["pairs"] >= 3


@pytest.mark.parametrize(("fault", "cause"), [("kill -KILL $$", "crashed"), ("exec sleep 60", "timed out")])
def test_a_dead_side_is_recorded_and_the_rest_goes_on(kit, fault, cause):
    wrap(kit, f'[[ $1 == 77 && $* == *--take-turns && -n "$FAULT" ]] && {fault}')
    line = command(kit, f"adam 77 9 2 --variant tuned\n{SMALL}", "--b-bin", kit, "--timeout=15")
    done = run(*line, env={**os.environ, "FAULT": "1"})
    assert done.returncode == 3 and f"side b {cause}" in done.stderr
    assert [row["status"] for row in rows(kit)] == ["missing", "pass"]
    assert run(*line).returncode == 0 and [row["status"] for row in rows(kit)] == ["pass", "pass"]


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_spinning_side_is_frozen_and_a_stop_keeps_pairs_and_leaves_no_child(kit, stop, status):
    run("cc", "-shared", "-fPIC", "-pthread", "-o", kit.parent / "spin.so", ROOT / "scripts/tests/spinner.c")
    # Side a's long turns keep side b frozen for most of the time, so that polling finds it so.
    sides = ["--a-args=--variant baseline", "--b-args=--variant tuned"]
    preload = f"{kit.parent}/spin.so:{os.environ.get('LD_PRELOAD', '')}"
    line = command(kit, "adam 5000 200 4", *sides, f"--b-env=LD_PRELOAD={preload}")
    with subprocess.Popen(line) as process:
        wait_until(lambda: files(kit, "b"))
        wait_until(lambda: "T" in processes_of(kit).values())
        process.send_signal(stop)
        assert process.wait(60) == status
    wait_until(lambda: not processes_of(kit))
    before = files(kit, "b")
    assert run(*line).returncode == 0
    assert len(files(kit, "b")) >= 3 and before[0] in files(kit, "b")


@pytest.mark.parametrize("arguments", ["--a-env X", "--b-args=--what", "--b-device all", "--a-device abacus"])
def test_bad_sides_are_refused_before_anything_runs(kit, arguments):
    done = run(*command(kit, SMALL, *arguments.split()))
    assert done.returncode == 2 and done.stderr.startswith("error: ") and not (kit / "out").exists()


def test_two_variants_can_be_the_two_sides_of_the_cases_that_have_them(kit):
    cases = f"{SMALL}\nbabelstream --levels\nblocked-transform --floors"
    done = run(*command(kit, cases, "--a-args=--variant baseline", "--b-args=--variant=tuned"))
    assert done.returncode == 0 and done.stdout.startswith("b (tuned) "), done.stderr
    assert done.stderr.count("leaving out") == 2
    assert [(row["variant"], has_its_pairs(kit, row)) for row in rows(kit)] == [("baseline:tuned", True)]


def test_a_row_that_both_variants_share_keeps_its_name(kit):
    case = "matrix-mul --size 17 --peak 99"
    assert run(*command(kit, case, "--a-args=--variant naive", "--b-args=--variant tuned")).returncode == 0
    assert sorted(row["variant"] for row in rows(kit)) == ["naive:tuned", "tuned"]
