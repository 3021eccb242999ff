import doctest
import re

import pytest

from tests.conftest import ROOT
from tests.support import broken_links

DOCS = ROOT / "conformance" / "docs"


def test_the_python_example_gives_what_it_shows():
    result = doctest.testfile(str(DOCS / "model.md"), module_relative=False)
    assert (result.failed, result.attempted > 0) == (0, True)


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"^python3 .*pytest.*$", (ROOT / "README.md").read_text(), re.MULTILINE)
    assert command.split(" && ") == [
        line for line in (ROOT / ".ci" / "run").read_text().splitlines() if line in command and line
    ]


def test_the_readme_shows_what_its_first_command_prints(run_trajspec):
    readme = (ROOT / "README.md").read_text()
    result = run_trajspec(*re.search(r"\.venv/bin/trajspec (.+)", readme)[1].split())
    shown = re.search(r"```text\n(.*?)```", readme, re.DOTALL)[1].splitlines()
    assert result.returncode == 1
    assert [line for line in result.stdout.splitlines() if line in shown] == shown


@pytest.mark.parametrize("page", sorted([*ROOT.glob("*.md"), *DOCS.glob("*.md")]), ids=lambda page: page.name)
def test_links_resolve(page):
    assert broken_links(page) == []
