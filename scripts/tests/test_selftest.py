"""`clmark selftest`, with stand-ins where running every case would only repeat other tests."""

import json
import socket

import pytest
from conftest import BUILT, run, wrap


def only_adam(kit):
    """Every other benchmark runs a tiny problem of adam's."""
    for name in ("babelstream", "blocked-transform", "matrix-mul", "transformer"):
        (kit / name).unlink()
        flags = 'for word; do [[ $word =~ ^--(json|label|device|dry-run) ]] && kept+=("$word"); done'
        (kit / name).write_text(
            f'#!/bin/bash\n{flags}\nexec "{BUILT}/adam" 9 1 1 --variant=baseline "${{kept[@]}}"\n'
        )
        (kit / name).chmod(0o755)


def selftest(kit):
    return run(kit / "clmark", "selftest", "--device", "cpu", "--bin", kit, cwd=kit)


@pytest.mark.slow
def test_it_writes_one_file_that_compare_reads_with_no_host_name(kit):
    done = selftest(kit)
    assert done.returncode == 0 and " 0 went wrong" in done.stdout, done.stderr
    text = (kit / "clmark-selftest.json").read_text()
    formats = {row["params"].get("precision") for file in json.loads(text) for row in file["results"]}
    assert formats >= {"f64", "bf16", "f16", "fp8", "int8", "tf32", "int4"}
    assert f'"{socket.gethostname()}"' not in text
    assert run(kit / "compare", kit / "clmark-selftest.json", "--csv").stdout.count(",pass,") > 50


@pytest.mark.slow
def test_a_crash_is_in_the_file_and_in_the_exit_status(kit):
    only_adam(kit)
    wrap(kit, "kill -SEGV $$")
    done = selftest(kit)
    assert done.returncode == 3 and "2 went wrong" in done.stdout, done.stderr
    assert "crashed with signal 11" in (kit / "clmark-selftest.json").read_text()


def test_a_users_file_is_never_replaced(kit):
    (kit / "clmark-selftest.json").write_text('{"mine": 1}')
    done = selftest(kit)
    assert done.returncode == 2 and "would replace" in done.stderr
    assert (kit / "clmark-selftest.json").read_text() == '{"mine": 1}'
