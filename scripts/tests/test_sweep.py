import json
import os
import re
import signal
import socket
import subprocess

import jsonschema
import pytest
from conftest import ROOT, SCHEMA, run, wait_until, wrap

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
    wrap(kit, f"{first}\n{smaller}")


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


@pytest.mark.slow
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


def earlier_runs(kit):
    return len(list(kit.glob("out put/*/earlier-runs/*/sweep.txt")))


def test_a_finished_sweep_is_kept_aside_and_measured_anew(kit):
    assert sweep_cases(kit, "adam 9 9 2 --variant tuned\nadam 8 9 2 --variant tuned").returncode == 0
    before = list(results(kit).values())
    done = sweep_cases(kit, "adam 9 9 2 --variant tuned")
    assert done.returncode == 0 and ": 1 of 1 row passed" in done.stdout
    assert sweep_cases(kit, "adam 9 9 2 --variant tuned").returncode == 0
    [now] = results(kit).values()
    kept = [json.loads(path.read_text()) for path in sorted(kit.glob("out put/*/earlier-runs/*/round-1/*"))]
    assert kept[:2] == before and now not in kept and earlier_runs(kit) == 2


@pytest.mark.parametrize("change", ["nothing", "cpus", "wrapper", "library"])
def test_an_unfinished_sweep_resumes_only_with_the_same_setup(kit, change):
    wrap(kit, '[[ $1 == 8 && -n "$FAULT" ]] && echo "out of luck" && exit 3')
    (kit / "cases.txt").write_text("adam 9 9 2 --variant tuned\nadam 8 9 2 --variant tuned")
    first = sweep(kit, "--cases", kit / "cases.txt", FAULT="1")
    assert first.returncode == 3 and "its log ends: out of luck" in first.stderr
    assert "1 run did not finish" in first.stdout.splitlines()[0]
    line, environment = command(kit, "--cases", kit / "cases.txt"), dict(NO_RUST)
    if change == "cpus":
        line = ["taskset", "-c", str(min(os.sched_getaffinity(0))), *line]
    elif change == "wrapper":
        wrap(kit, "true")
    elif change == "library":
        environment["LD_PRELOAD"] = "libresolv.so.2"
    done = run(*line, env=environment)
    resumes = change == "nothing"
    assert done.returncode == 0 and ("1 of 2 runs were already done" in done.stderr) == resumes
    assert earlier_runs(kit) == (0 if resumes else 1)


@pytest.mark.slow
def test_a_case_that_did_not_fit_fails_the_sweep_and_is_tried_again(kit):
    wrap(kit, '[[ -n "$TIGHT" && $1 != 9 ]] && ulimit -v 1500000')
    (kit / "cases.txt").write_text("adam 9 9 2 --variant tuned\nadam 2^25 1 1 --variant tuned")
    tight = sweep(kit, "--cases", kit / "cases.txt", TIGHT="1")
    assert tight.returncode == 3 and "the largest size that fits" in tight.stderr.splitlines()[-1]
    done = sweep(kit, "--cases", kit / "cases.txt")
    assert done.returncode == 0 and "1 of 2 runs were already done" in done.stderr


def test_a_users_files_in_the_folder_are_never_replaced(kit):
    for name in ("report.html", "sweep.txt", "round-1/x.txt"):
        mine = kit / f"out put/{name[:3]}" / name
        mine.parent.mkdir(parents=True)
        mine.write_text("mine")
        done = sweep(kit, "--only", "adam", SLURMD_NODENAME=name[:3])
        assert done.returncode == 2 and "choose another --out" in done.stderr and mine.read_text() == "mine"


@pytest.mark.parametrize(
    ("line", "arguments"),
    [
        ("adam 9 9 2 --variant baseline", "--set width=4"),
        ("babelstream --levels -s 256", "--variant baseline"),
        ("babelstream --levels -s 256 --variant baseline\nadam 9 9 2 --variant baseline", ""),
    ],
)
def test_what_had_no_effect_on_any_case_is_refused(kit, line, arguments):
    done = sweep_cases(kit, line, "--args", arguments)
    assert done.returncode == 2 and "had no effect" in done.stderr


def test_hosts_get_a_folder_each_and_tasks_on_one_host_take_turns(kit):
    log = kit / "log"
    shrink_adam(kit, f'until grep -q waiting "{log}"; do sleep 0.05; done; echo run >>"{kit}/runs"')
    with log.open("a") as stderr:
        tasks = [
            subprocess.Popen(
                command(kit, "--only", "adam"), env={**NO_RUST, "SLURMD_NODENAME": host}, stderr=stderr
            )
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
    [manifest] = kit.glob("out put/*/sweep.txt")
    manifest.write_text(manifest.read_text().replace("state: finished", "state: running"))
    assert "3 of 3 runs were already done" in sweep_cases(kit, text, "--args", "--variant tuned").stderr


@pytest.mark.parametrize(
    "line", ["adam 1 1", "adam 1 1 1 --variant x", "adam 1 1 1 --json x", "compare x", "adam " * 999]
)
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


def test_a_label_keeps_the_hosts_name_out_of_the_folder(kit):
    (kit / "cases.txt").write_text("adam 9 9 2 --variant tuned")
    done = sweep(kit, "--cases", kit / "cases.txt", "--label", "mine", SLURMD_NODENAME="secret-node")
    assert done.returncode == 0
    for path in (kit / "out put").rglob("*"):
        text = path.name + (path.read_text() if path.is_file() else "")
        assert "secret-node" not in text and not re.search(rf"\b{re.escape(socket.gethostname())}\b", text)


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
    # So many samples make the median steady, however busy the machine.
    done = sweep_cases(kit, "babelstream -s 2^16 -n 2000 -o Triad --variant tuned", "--threads", "2,1")
    assert done.returncode == 0 and done.stdout.startswith("2 threads "), done.stderr
    assert "Scaling with threads" in next(kit.glob("out put/*/report.html")).read_text()
