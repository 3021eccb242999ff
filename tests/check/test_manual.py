import doctest
import re

import pytest

from tests.conftest import ROOT

DOCS = ROOT / "conformance" / "docs"


def test_the_python_example_gives_what_it_shows():
    result = doctest.testfile(str(DOCS / "model.md"), module_relative=False)
    assert (result.failed, result.attempted > 0) == (0, True)


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"^python3 .*pytest.*$", (ROOT / "README.md").read_text(), re.MULTILINE)
    assert command.split(" && ") == [
        line for line in (ROOT / ".ci" / "run").read_text().splitlines() if line in command and line
    ]


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(DOCS.glob("*.md"))], ids=lambda page: page.name)
def test_links_resolve(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
