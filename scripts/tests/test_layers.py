"""The order of the folders in docs/internals/architecture.md, held against each file's imports."""

import graphlib
import re

import pytest
from conftest import PROGRAMS, ROOT

LAYERS = {
    "common": "base results system output device cl kernel check measure tune program testing",
    "compare": "statistics model input judge report outputs args history",
    "clmark": "cases run store args sweep ab soak selftest",
    "clkernel": "manifest kernel check answers shares workload prepare tune roofline args sized init benchmark",
    "transformer": (
        "lists model args problem portion weights decoder check workload attention_alone table benchmark"
    ),
    "matrix-mul": (
        "int4 gemm plan families launch check workload self_test peak tune variant saving args products benchmark"
    ),
}


def module_of(path, source):
    parts = path.relative_to(source).with_suffix("").parts
    return parts[:-1] if parts[-1] in ("mod", "lib", "main") else parts


def paths_in(text, own):
    """Every path into the crate, with groups in braces spelled out."""
    for start, rest, group in re.findall(
        r"(?<!\$)\b(crate|super)((?:::\w+)*)(?:::\{(.*?)\})?", text, re.DOTALL
    ):
        head = (*(own[:-1] if start == "super" else ()), *rest.split("::")[1:])
        if rest or group:
            yield from ((*head, *name.strip().split("::")) for name in group.split(","))


def imports(crate):
    source = ROOT / crate / "src"
    # A library comes after the executable that only calls it, and so takes its place as the root.
    paths = sorted(source.rglob("*.rs"), key=lambda path: path.name == "lib.rs")
    texts = {module_of(path, source): re.sub("//.*", "", path.read_text()) for path in paths}

    def file_of(path):
        return max((module for module in texts if path[: len(module)] == module), key=len)

    # The crate's root holds only the macros' names.
    found = {own: {file_of(path) for path in paths_in(text, own)} - {own, ()} for own, text in texts.items()}
    for own, text in texts.items():
        found[own] |= {(*own, child) for child in re.findall(r"use (\w+)::", text)} & texts.keys()
    return found


@pytest.mark.parametrize("crate", [*PROGRAMS, "common"])
def test_no_files_import_each_other(crate):
    found = imports(crate)
    assert len(list(graphlib.TopologicalSorter(found).static_order())) == len(found) > 5


@pytest.mark.parametrize("crate", LAYERS)
def test_each_folder_uses_only_those_before_it(crate):
    rank = LAYERS[crate].split().index
    found = imports(crate)
    assert [(own, used) for own in found if own for used in found[own] if rank(used[0]) > rank(own[0])] == []


def test_only_the_reader_of_old_files_names_a_benchmark():
    names = re.compile(
        "babelstream|adam|matrix-mul|blocked.?transform|clkernel|transformer|gemm|triad", re.IGNORECASE
    )
    naming = [path.name for path in (ROOT / "compare/src").rglob("*.rs") if names.search(path.read_text())]
    assert naming == ["old_files.rs"]
