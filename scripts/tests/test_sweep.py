import json
import os
import signal
import subprocess

import jsonschema
import pytest
from conftest import BUILT, ROOT, SCHEMA, is_about, run, wait_until, wrap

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
    smaller = '[[ $1 == --headline ]] && set -- 100 9 2 "${@:2}" || set -- 100 "${@:2}"'
    wrap(kit, f'[[ $1 == --help ]] && exec "{BUILT}/adam" --help\n{first}\n{smaller}')


def test_the_quick_profile_runs_everything_and_conforms_to_the_schema(kit):
    label = 'node "7"'
    done = sweep(kit, "--label", label)
    assert done.returncode == 0, done.stderr
    files = results(kit).values()
    assert {file["benchmark"] for file in files} == {"adam", "babelstream", "matrix-mul", "blocked-transform"}
    assert all(file["complete"] and file["host"]["label"] == label for file in files)
    assert (
        "FMA peak" in done.stdout and len(done.stdout.splitlines()) < 40 and "passing over" not in done.stderr
    )
    scores = json.loads(run(kit / "compare", kit / "out put", "--json").stdout)["machines"][0]["scorecard"]
    notes = {score["figure"]: score["notes"] for score in scores}
    assert {"Triad in L1", "Queued launch", "Both ways, pinned", "GEMM"} < notes.keys()
    assert "in cache" not in notes["Triad"]
    rows = [row for file in files for row in file["results"] if row["name"] == "triad-resident"]
    assert [row["role"]["level"] == "memory" for row in rows] == [False] * (len(rows) - 1) + [True]
    assert os.path.isfile(done.stdout.splitlines()[-1].removeprefix("Report: "))


def test_the_schema_can_reject():
    real = json.loads((ROOT / "common/tests/fixtures/result-v1.json").read_text())
    real["results"][0]["status"] = "fine"
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(real, SCHEMA)


def test_a_dry_run_interleaves_rounds_and_writes_nothing(kit):
    lines = sweep(kit, "--dry-run", "--only=ADAM", "--rounds", "2").stdout.splitlines()
    assert [line.split(":")[0] for line in lines] == ["round 1"] * 3 + ["round 2"] * 3
    assert not (kit / "out put").exists()


@pytest.mark.parametrize(
    "arguments",
    [
        "--rounds 0",
        "--rounds 1e99",
        "--profile slow",
        "--only eve",
        "--label",
        "--what",
        "--install=maybe",
        "--device abacus",
    ],
)
def test_bad_arguments_are_refused(kit, arguments):
    done = sweep(kit, *arguments.split())
    assert done.returncode == 2 and done.stderr.startswith("error: ")


@pytest.mark.parametrize(("fault", "reason"), [("kill -SEGV $$", "crashed"), ("exec sleep 60", "timed out")])
def test_a_dead_case_is_recorded_and_tried_again(kit, fault, reason):
    shrink_adam(kit, f'[[ $1 == 10000 && -n "$FAULT" ]] && {fault}')
    assert sweep(kit, "--only", "adam", "--timeout", "15", FAULT="1").returncode == 3
    dead, alive, _ = results(kit).values()
    assert reason in dead["aborted"] and alive["complete"]
    assert sweep(kit, "--only", "adam").returncode == 0
    assert [file["complete"] for file in results(kit).values()] == [True] * 3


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
        wait_until((kit / "stalled").exists)
        os.killpg(process.pid, stop)
        assert process.wait(60) == status
    before = results(kit)
    assert sweep(kit, "--only", "adam").returncode == 0
    after = results(kit)
    assert (len(before), len(after)) == (1, 3) and before.items() <= after.items()


def test_another_device_or_build_is_not_mixed_in(kit):
    shrink_adam(kit)
    assert sweep(kit, "--only", "adam").returncode == 0
    other_device = sweep(kit, "--only", "adam", "--rounds", "2", POCL_MAX_PTHREAD_COUNT="1")
    shrink_adam(kit, "true")
    other_build = sweep(kit, "--only", "adam", "--rounds", "2")
    for done in (other_device, other_build):
        assert done.returncode == 2 and "another device, driver or build" in done.stderr
    assert len(results(kit)) == 3


def test_hosts_get_a_folder_each_and_tasks_on_one_host_take_turns(kit):
    shrink_adam(kit, f'echo run >>"{kit}/runs"')
    tasks = [
        subprocess.Popen(command(kit, "--only", "adam"), env={**NO_RUST, "SLURMD_NODENAME": host})
        for host in ("n1", "n2", "n2")
    ]
    assert [task.wait(300) for task in tasks] == [0, 0, 0]
    assert len((kit / "runs").read_text().split()) == 6
    report = json.loads(run(kit / "compare", kit / "out put", "--json").stdout)
    assert [machine["name"] for machine in report["machines"]] == ["n1", "n2"]


def sweep_cases(kit, text, *arguments):
    (kit / "cases.txt").write_bytes(text.encode())
    return sweep(kit, "--cases", kit / "cases.txt", *arguments)


def test_a_cases_file_needs_only_its_own_executables_and_reformatted_results_stay_done(kit):
    for unneeded in ("matrix-mul", "babelstream", "blocked-transform", "compare"):
        (kit / unneeded).unlink()
    text = "\ufeff# mine\r\n\r\nadam 9 9 2  # small\r\nadam 9 9 2 --decay 1e-1\r\nadam 9 9 2 --decay 1e+1"
    assert sweep_cases(kit, text, "--args", "--variant tuned").returncode == 0
    before = results(kit)
    assert [[result["variant"] for result in file["results"]] for file in before.values()] == [["tuned"]] * 3
    for path, contents in before.items():
        path.write_text(json.dumps(contents, sort_keys=True), encoding="utf-8-sig")
    assert "3 of 3 runs were already done" in sweep_cases(kit, text, "--args", "--variant tuned").stderr
    assert sweep_cases(kit, text, "--args", "--variant baseline").returncode == 2


@pytest.mark.parametrize("line", ["adam 1 1", "adam 1 1 1 --variant x", "adam 1 1 1 --json x", "compare x"])
def test_a_bad_line_is_named_before_anything_runs(kit, line):
    done = sweep_cases(kit, f"adam 1 1 1\n{line}")
    assert done.returncode == 2 and "cases.txt, line 2" in done.stderr and not (kit / "out put").exists()


def test_every_profile_has_only_good_lines(kit):
    for profile in (ROOT / "clmark/profiles").iterdir():
        assert sweep(kit, "--cases", profile, "--dry-run").returncode == 0


def test_labels_in_any_script_get_folders_of_their_own(kit):
    labels = ["東京", "大阪", "🐇", "🐢"]
    for label in labels:
        assert sweep_cases(kit, "adam 9 9 2 --variant tuned", "--label", label).returncode == 0
    assert sorted(file["host"]["label"] for file in results(kit).values()) == sorted(labels)


def test_a_sweep_in_which_nothing_could_run_is_no_success(kit):
    done = sweep_cases(kit, "adam 2^50 1 1")
    assert done.returncode == 3 and "no case could run" in done.stderr


def test_only_a_yes_is_consent_to_install(kit):
    (kit / "install.sh").write_text("#!/bin/sh\nexit 77")
    (kit / "install.sh").chmod(0o755)
    assert [sweep(kit, flag, "--rounds=0").returncode for flag in ("--install=no", "--install")] == [2, 77]


def test_a_sweep_survives_a_hang_up_under_nohup(kit):
    shrink_adam(kit, "kill -HUP $PPID $$")
    assert run("nohup", *command(kit, "--only", "adam")).returncode == 0


def test_a_list_of_threads_gives_a_chart_of_scaling(kit):
    done = sweep_cases(kit, "adam 9999 9 200 --variant tuned", "--threads", "2,1")
    assert done.returncode == 0 and is_about(done.stdout, "2 threads"), done.stderr
    assert "Scaling with threads" in next(kit.glob("out put/*/report.html")).read_text()
