"""What a chapter shows of a theorem is all that Lean proved: not a comment, and with no hypothesis out of sight."""

import re
import subprocess

import pytest

from tests.lean.project import PROJECT, lake_build
from tests.tools.include_lean import shown_in
from trajspec_conformance.spec_text import chapters

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("lean_executable")]

SHOWN = [one for chapter in chapters().values() for one in shown_in(chapter) if one.is_theorem]
# Lean adds such a variable to a theorem only where the statement names it. It adds one in square brackets unasked.
SCOPE = re.compile(r"^(?:namespace|open|variable) [^\[\n]*(?:\n  [^\[\n]*)*$", re.MULTILINE)


def _restated(source, statements):
    """Lean that compiles only if each statement, read alone, is the whole type of the theorem of its name."""
    lines = SCOPE.findall(source)
    for name, statement in statements.items():
        lines += [
            f"{statement.replace(name, f'shown_{name}', 1)} := sorry",
            f"example : type_of% @shown_{name} := @{name}",
        ]
    return "\n".join(lines)


def _lean(text):
    command = ["lake", "env", "lean", "--stdin"]
    return subprocess.run(command, cwd=PROJECT, input=text, capture_output=True, encoding="utf-8")


@pytest.mark.parametrize("file", sorted({one.file for one in SHOWN}), ids=lambda file: file.stem)
def test_each_shown_statement_is_the_proved_one(file):
    module = ".".join(file.relative_to(PROJECT).with_suffix("").parts)
    assert lake_build(module).returncode == 0
    statements = {one.name: one.text for one in SHOWN if one.file == file}
    result = _lean(f"import {module}\n{_restated(file.read_text('utf-8'), statements)}")
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize(
    ("source", "status"),
    [
        ("theorem claim (n : Nat) : n < n + 1 := by omega", 0),
        ("/-\ntheorem claim (n : Nat) : n < n + 1 := by omega\n-/", 1),
        ("variable (never : 1 = 2)\ninclude never\ntheorem claim (n : Nat) : n < n + 1 := by omega", 1),
        ("variable [Inhabited Empty]\ntheorem claim (n : Nat) : n < n + 1 := by omega", 1),
    ],
    ids=["proved", "commented out", "included hypothesis", "instance"],
)
def test_a_statement_that_hides_something_is_refused(source, status):
    restated = _restated(source, {"claim": "theorem claim (n : Nat) : n < n + 1"})
    assert _lean(f"section\n{source}\nend\n{restated}").returncode == status
