import os
import sys

import numpy as np
import pytest
from conftest import BUILT, ROOT, run


def peers(*arguments, **options):
    quick = [
        "--device",
        "cpu",
        "--only",
        "gemm",
        "--shapes",
        "8x16x32",
        "--rounds",
        "1",
        "--without",
        "clblast",
    ]
    return run(sys.executable, ROOT / "scripts/peers.py", "--bin", BUILT, *quick, *arguments, **options)


def test_peers_prints_a_ratio_that_follows_from_the_two_times():
    done = peers()
    assert done.returncode == 0, done.stderr
    _, shape, peer, ours, theirs, ratio, *_ = done.stdout.splitlines()[-1].split()
    assert (shape, peer) == ("8x16x32", "OpenBLAS")
    assert abs(float(theirs) / float(ours) - float(ratio.rstrip("x"))) < 0.011


def test_a_missing_peer_is_named_and_left_out(tmp_path):
    (tmp_path / "numpy.py").write_text("raise ImportError('no NumPy here')")
    done = peers(env={**os.environ, "PYTHONPATH": str(tmp_path)})
    assert done.returncode == 0 and "OpenBLAS is left out: no NumPy here" in done.stdout


def test_peers_refuses_bad_input():
    for arguments in (["--shapes", "2x3"], ["--rounds", "0"], ["--device", "abacus"]):
        done = peers(*arguments)
        assert done.returncode == 2 and "Traceback" not in done.stderr


def test_nothing_is_installed_without_the_flag(tmp_path):
    fakes = {"ldconfig": "true", "apt-get": f'echo "$@" >>{tmp_path}/calls', "sudo": 'exec "$@"'}
    for name, body in fakes.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    environment = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    refused = run(ROOT / "scripts/install.sh", "opencl", env=environment)
    assert refused.returncode == 3 and "--install" in refused.stderr and not (tmp_path / "calls").exists()
    allowed = run(ROOT / "scripts/install.sh", "--install", "opencl", env=environment)
    assert allowed.returncode == 0 and "Installing" in allowed.stderr
    assert "install -y -qq ocl-icd-libopencl1" in (tmp_path / "calls").read_text()


def test_drawn_shapes_are_seeded_bounded_and_as_often_odd_as_round(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    from peering.shapes import drawn

    assert drawn(1, 2**33) == drawn(1, 2**33) != drawn(2, 2**33)
    shapes = [shape for seed in range(40) for shape in drawn(seed, 2**33)]
    assert all(m * k * n <= 2**33 for m, k, n in shapes)
    sides = [side for shape in shapes for side in shape]
    long = [side for side in sides if side >= 64]
    assert (min(sides), max(sides)) == (1, 16384) and all(side % 2 or side % 16 == 0 for side in long)
    assert 0.45 < sum(side % 2 for side in long) / len(long) < 0.55 and 0.5 < len(long) / len(sides) < 0.6


@pytest.mark.parametrize(("precision", "rounding"), [("bf16", 2**-8), ("fp8", 2**-8), ("int8", 0)])
def test_numpy_can_check_saved_matrices(tmp_path, precision, rounding):
    shape = ["--m=13", "--k=71", "--n=5", "--variant=naive", "--repeat=1", "--device=cpu"]
    done = run(BUILT / "matrix-mul", *shape, f"--precision={precision}", f"--save-matrices={tmp_path}")
    assert done.returncode == 0, done.stderr
    a, b, c = (np.load(tmp_path / f"{name}.npy").astype(float) for name in ("a", "b", "c-naive"))
    assert a.min() < 0 < a.max() and (abs(c - a @ b.T) <= rounding * (abs(a @ b.T) + 1e-2)).all()
