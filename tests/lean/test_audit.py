"""The build fails on a claim that is not proved, in any file."""

import re
import shutil

import pytest

from tests.lean.project import PROJECT, lake_build

CHEATS = """
set_option warn.sorry false
theorem left_open : 1 = 2 := sorry
axiom assumed : 1 = 2
theorem from_an_axiom : 2 = 1 := assumed.symm
theorem by_the_compiler : 2 + 2 = 4 := by native_decide
def two := 2
@[implemented_by two] def one := 1
example : 1 = 2 := sorry
partial def endless (n : Nat) : Nat := endless n
opaque hidden : Nat := 1
unsafe def unchecked : Nat := 1
theorem honest : one = 1 := rfl
"""


@pytest.mark.slow
@pytest.mark.usefixtures("lean_executable")
def test_each_way_to_cheat_is_named(tmp_path):
    for name in ("lakefile.toml", "lean-toolchain", "Audit.lean"):
        shutil.copy(PROJECT / name, tmp_path)
    (tmp_path / "Trajspec/Deep").mkdir(parents=True)
    (tmp_path / "Trajspec/Deep/ImportedByNothing.lean").write_text(CHEATS)
    build = lake_build("Audit", project=tmp_path)
    named = set(re.findall(r"(?<![\w.])(\w+) (?:rests on|runs other code)", build.stdout))
    refused = set(re.findall(r"may not use the word (\w+)", build.stdout))
    assert build.returncode == 1
    assert named == {"left_open", "assumed", "from_an_axiom", "by_the_compiler", "one"}, build.stdout
    assert refused == {"example", "set_option", "partial", "opaque", "unsafe"}, build.stdout
