"""What the package depends on, and what it shows."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import trajspec

PACKAGE = Path(trajspec.__file__).parent
NODES = [node for path in sorted(PACKAGE.rglob("*.py")) for node in ast.walk(ast.parse(path.read_text("utf-8")))]
PURE_STANDARD_LIBRARY = {"array", "collections", "enum", "functools", "itertools", "typing"}


def test_it_imports_only_attrs_and_parts_of_the_standard_library_that_touch_nothing():
    modules = [node.module for node in NODES if isinstance(node, ast.ImportFrom)]
    modules += [alias.name for node in NODES if isinstance(node, ast.Import) for alias in node.names]
    assert {module.partition(".")[0] for module in modules} - PURE_STANDARD_LIBRARY == {"attrs", "trajspec"}


def test_it_never_names_any_and_silences_no_type_error():
    """`mypy --strict` allows an `Any` only where one is written or its complaint is silenced."""
    names = {getattr(node, field, None) for node in NODES for field in ("id", "attr", "name")}
    assert "Mapping" in names
    assert "Any" not in names
    assert not [path.name for path in PACKAGE.rglob("*.py") if "type: ignore" in path.read_text("utf-8")]


@pytest.mark.slow
def test_mypy_finds_no_any_in_a_signature(tmp_path):
    flags = ["--strict", "--disallow-any-explicit", "--disallow-any-decorated", "--disallow-any-unimported"]
    command = [sys.executable, "-m", "mypy", *flags, PACKAGE]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def test_it_lists_every_name_that_it_shows_and_ships_its_types():
    shown = {name for name, value in vars(trajspec).items() if name[0] != "_" and not isinstance(value, type(sys))}
    assert shown == set(trajspec.__all__)
    assert (PACKAGE / "py.typed").is_file()
