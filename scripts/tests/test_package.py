import json
import os
import re
import tarfile

import jsonschema
import pytest
from conftest import ROOT, SCHEMA, run

NO_RUST = {**os.environ, "PATH": "/usr/bin:/bin"}


@pytest.mark.slow
def test_the_package_runs_the_default_sweep_away_from_the_checkout(tmp_path):
    packed = run(ROOT / "scripts/package.sh", tmp_path, timeout=1800)
    assert packed.returncode == 0, packed.stderr
    with tarfile.open(packed.stdout.strip()) as archive:
        kit = tmp_path / archive.getnames()[0]
    assert run("tar", "-xf", packed.stdout.strip(), "-C", tmp_path).returncode == 0
    readme = (kit / "README.md").read_text()
    named = re.findall(r"\./([\w.-]+)", readme) + re.findall(r"\]\((.*?)\)", readme)
    assert len(named) > 5 and all((kit / name).exists() for name in named)

    label = 'node "7"'
    done = run("./run_all.sh", "--label", label, cwd=kit, env=NO_RUST)
    assert done.returncode == 0, done.stderr
    files = [json.loads(path.read_text()) for path in kit.glob("results/*/round-1/*.json")]
    for file in files:
        jsonschema.validate(file, SCHEMA)
    assert {file["benchmark"] for file in files} == {"adam", "babelstream", "matrix-mul", "blocked-transform"}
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
