"""The exports for a site's tools, read by those tools."""

import csv
import io
import json
import shutil

import pytest
from conftest import BUILT, SAMPLES, copy_sample, run
from junitparser import JUnitXml

HOSTILE = '=1+1 "q" \\ <b>&amp;]]>\n\x1b\uffff\u00e9'


def export(*arguments, status=0):
    done = run(BUILT / "clmark", *arguments)
    assert done.returncode == status, done.stderr
    return done.stdout


def cases(text):
    return [case for suite in JUnitXml.fromstring(text.encode()) for case in suite]


def unsuccessful(text):
    return {
        case.name: type(case.result[0]).__name__
        for case in cases(text)
        if case.result and not case.is_skipped
    }


def slower_adam(result):
    return 3 if result["name"] == "adam" and result["params"]["size"] == 10000 else 1


@pytest.mark.slow
def test_promtool_accepts_the_metrics(tmp_path):
    copy_sample(tmp_path / "odd", HOSTILE)
    text = export(
        "compare",
        SAMPLES / "h200",
        tmp_path / "odd",
        SAMPLES / "pocl",
        "--fail-slower=1000000",
        "--prometheus",
        status=1,
    )
    checked = run(shutil.which("promtool"), "check", "metrics", input=text)
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")


def test_metrics_are_in_base_units():
    scores = json.loads(export("compare", SAMPLES / "h200", "--json"))["machines"][0]["scorecard"]
    samples = [
        line.rsplit(" ", 1)
        for line in export("compare", SAMPLES / "h200", "--prometheus").splitlines()
        if line[0] != "#"
    ]
    assert all(name.startswith("clmark_") for name, _ in samples)
    for metric, figure, field, scale in [
        ("bytes_per_second", "Triad", "rate", 1e9),
        ("operations_per_second", "GEMM on matrix units, bf16", "rate", 1e9),
        ("seconds", "Latency of memory", "rate", 1e-9),
    ]:
        [value] = [
            value
            for name, value in samples
            if name.startswith(f"clmark_figure_{metric}{{") and f'"{figure}"' in name
        ]
        assert float(value) == pytest.approx(
            scale * next(own[field] for own in scores if own["figure"] == figure)
        )


def test_junit_fails_the_rows_that_decided_a_gate_and_no_other(tmp_path):
    copy_sample(
        tmp_path / "new",
        HOSTILE,
        slowness=lambda own: slower_adam(own) if own["variant"] == "baseline" else 1,
    )
    sweep = export("compare", tmp_path / "new", "--junit")
    assert (
        len(cases(sweep)) > 100
        and not unsuccessful(sweep)
        and '=1+1 "q" \\ <b>&amp;]]>' in cases(sweep)[0].classname
    )
    gate = export("compare", SAMPLES / "pocl", tmp_path / "new", "--fail-slower=100", "--junit", status=1)
    failures = {name for name, kind in unsuccessful(gate).items() if kind == "Failure"}
    assert failures == {"the gate", "adam baseline mode=0 size=10000 steps=200"}
    assert len(cases(gate)) == len(cases(sweep)) + 1


def test_a_history_has_a_tidy_line_for_each_row_and_night(tmp_path):
    for night in range(12):
        copy_sample(
            tmp_path / str(night),
            HOSTILE,
            f"2026-03-{night + 1:02}T02:00:00Z",
            slower_adam if night >= 8 else lambda _: 1,
        )
    lines = list(csv.DictReader(io.StringIO(export("history", tmp_path, "--csv").lstrip("\ufeff"))))
    rows = json.loads(export("compare", SAMPLES / "pocl", "--json"))["rows"]
    assert len(lines) == 12 * len(rows) and lines[0]["machine"].startswith("'=1+1")
    own = [
        line for line in lines if (line["name"], line["variant"], line["size"]) == ("adam", "tuned", "10000")
    ]
    assert [line["date"] for line in own if line["change"] == "step"] == ["2026-03-09"]
    assert float(own[0]["rate"]) == pytest.approx(3 * float(own[-1]["rate"])) and own[0]["unit"] == "GFLOP/s"
    assert len(unsuccessful(export("history", tmp_path, "--fail-slower=5", "--junit", status=1))) == 3
    assert "1+1" not in "".join(
        export("history", tmp_path, "--anonymous", flag) for flag in ["--csv", "--json", "--html"]
    )
