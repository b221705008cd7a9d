"""The manual, held against real results and real files."""

import json
import re

import pytest
from conftest import BUILT, ROOT, run

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def table_under(page, heading):
    section = (ROOT / page).read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    lines = [line.strip("|").split("|") for line in section.splitlines() if line.startswith("|")]
    return [[cell.strip().strip("`") for cell in line] for line in lines[2:]]


CHECKS = dict(table_under("docs/method/checks.md", "Which checks each program has"))


@pytest.mark.slow
@pytest.mark.parametrize("command", CHECKS)
def test_results_pass_the_checks_that_the_manual_lists(command):
    program, *arguments = command.split()
    done = run(BUILT / program, *arguments, "--device", "cpu", "--json", "-", cwd=ROOT)
    assert done.returncode == 0, done.stderr
    results, listed = json.loads(done.stdout)["results"], CHECKS[command]
    # A peak that shared its CPUs is no ceiling.
    if "contended" in results[0].get("flags", []):
        listed = listed.removesuffix(", ceiling")
    assert results[-1]["check"]["passed"] == listed.split(", ")


def test_every_check_is_described_and_in_use():
    described = {row[0] for row in table_under("docs/method/checks.md", "The checks")}
    assert described == {check for checks in CHECKS.values() for check in checks.split(", ")}


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_code_names_only_pages_that_exist():
    sources = [path for folder in ("*/src", "*/tests", "scripts") for path in ROOT.glob(f"{folder}/**/*.*")]
    texts = [path.read_text() for path in sources if path.suffix in (".rs", ".py", ".sh", ".md")]
    named = {name for text in texts for name in re.findall(r"docs/[\w/-]+\.md", text)}
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []
