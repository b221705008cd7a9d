import json
import os
import signal
import subprocess
import time

import jsonschema
import pytest
from conftest import BUILT, ROOT, run

SCHEMA = json.loads((ROOT / "docs/result.schema.json").read_text())
NO_RUST = {**os.environ, "PATH": "/usr/bin:/bin"}


def command(kit, *arguments):
    return [kit / "run_all.sh", "--out", kit / "out put", *arguments]


def sweep(kit, *arguments, **environment):
    return run(*command(kit, *arguments), cwd="/", env={**NO_RUST, **environment})


def results(kit):
    files = {path: json.loads(path.read_text()) for path in sorted(kit.glob("out put/*/round-*/*.json"))}
    for contents in files.values():
        jsonschema.validate(contents, SCHEMA)
    return files


def shrink_adam(kit, first=""):
    """Makes each of adam's cases a moment's work, after running the shell command `first`."""
    (kit / "adam").unlink()
    (kit / "adam").write_text(
        f'#!/bin/bash\n[[ $1 == --list ]] && exec "{BUILT}/adam" "$@"\n{first}\nexec "{BUILT}/adam" 100 "${{@:2}}"\n'
    )
    (kit / "adam").chmod(0o755)


def test_the_quick_profile_runs_everything_and_conforms_to_the_schema(kit):
    label = 'node "7"'
    done = sweep(kit, "--label", label)
    assert done.returncode == 0, done.stderr
    files = results(kit).values()
    assert {file["benchmark"] for file in files} == {"adam", "babelstream", "matrix-mul", "blocked-transform"}
    assert all(file["complete"] and file["host"]["label"] == label for file in files)
    assert "fma-peak" in done.stdout and "passing over" not in done.stderr
    assert os.path.isfile(done.stdout.splitlines()[-1].removeprefix("Report: "))


def test_the_schema_can_reject():
    real = json.loads((ROOT / "common/tests/fixtures/result-v1.json").read_text())
    real["results"][0]["status"] = "fine"
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(real, SCHEMA)


def test_a_dry_run_interleaves_rounds_and_writes_nothing(kit):
    lines = sweep(kit, "--dry-run", "--only=ADAM", "--rounds", "2").stdout.splitlines()
    assert [line.split(":")[0] for line in lines] == ["round 1", "round 1", "round 2", "round 2"]
    assert not (kit / "out put").exists()


@pytest.mark.parametrize(
    "arguments",
    ["--rounds 0", "--rounds 1e99", "--profile slow", "--only eve", "--label", "--what", "--device abacus"],
)
def test_bad_arguments_are_refused(kit, arguments):
    done = sweep(kit, *arguments.split())
    assert done.returncode == 2 and done.stderr.startswith("error: ")


@pytest.mark.parametrize(("fault", "reason"), [("kill -SEGV $$", "crashed"), ("exec sleep 60", "timed out")])
def test_a_dead_case_is_recorded_and_tried_again(kit, fault, reason):
    shrink_adam(kit, f'[[ $1 == 10000 && -n "$FAULT" ]] && {fault}')
    assert sweep(kit, "--only", "adam", "--timeout", "10", FAULT="1").returncode == 3
    dead, alive = results(kit).values()
    assert reason in dead["aborted"] and alive["complete"]
    assert sweep(kit, "--only", "adam").returncode == 0
    assert [file["complete"] for file in results(kit).values()] == [True, True]


def test_a_wrong_result_sets_the_exit_status_on_every_run(kit):
    source = (ROOT / "adam/kernels/baseline.cl").read_text()
    (kit / "baseline.cl").write_text(source.replace("t <= steps", "t < steps"))
    shrink_adam(kit, f'set -- "$@" --kernel-dir "{kit}"')
    assert [sweep(kit, "--only", "adam").returncode for _ in range(2)] == [1, 1]


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stopped_sweep_does_only_what_is_missing(kit, stop, status):
    shrink_adam(kit, f'[[ $1 != 10000 && -n "$STALL" ]] && touch "{kit}/stalled" && exec sleep 600')
    with subprocess.Popen(
        command(kit, "--only", "adam"), env={**NO_RUST, "STALL": "1"}, start_new_session=True
    ) as process:
        while not (kit / "stalled").exists() and process.poll() is None:
            time.sleep(0.02)
        os.killpg(process.pid, stop)
        assert process.wait(60) == status
    before = results(kit)
    assert sweep(kit, "--only", "adam").returncode == 0
    after = results(kit)
    assert (len(before), len(after)) == (1, 2) and before.items() <= after.items()


def test_another_device_or_build_is_not_mixed_in(kit):
    shrink_adam(kit)
    assert sweep(kit, "--only", "adam").returncode == 0
    other_device = sweep(kit, "--only", "adam", "--rounds", "2", POCL_MAX_PTHREAD_COUNT="1")
    shrink_adam(kit, "true")
    other_build = sweep(kit, "--only", "adam", "--rounds", "2")
    for done in (other_device, other_build):
        assert done.returncode == 2 and "another device, driver or build" in done.stderr
    assert len(results(kit)) == 2


def test_hosts_get_a_folder_each_and_tasks_on_one_host_take_turns(kit):
    shrink_adam(kit, f'echo run >>"{kit}/runs"')
    tasks = [
        subprocess.Popen(command(kit, "--only", "adam"), env={**NO_RUST, "SLURMD_NODENAME": host})
        for host in ("n1", "n2", "n2")
    ]
    assert [task.wait(300) for task in tasks] == [0, 0, 0]
    assert len((kit / "runs").read_text().split()) == 4
    report = json.loads(run(kit / "compare", kit / "out put", "--json").stdout)
    assert [machine["name"] for machine in report["machines"]] == ["n1", "n2"]
