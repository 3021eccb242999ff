"""Those who do not have Lean get its sources, none of its build output, and no failing test."""

import os
import shutil
import subprocess
import sys
import tarfile
import zipfile

import pytest

from tests.lean.project import PROJECT

pytestmark = pytest.mark.slow

ROOT = PROJECT.parents[1]


@pytest.mark.parametrize(("required", "status", "summary"), [("", 0, "SKIPPED"), ("1", 1, "ERROR")])
def test_the_tie_is_skipped_unless_lean_is_required(tmp_path, required, status, summary):
    command = [sys.executable, "-m", "pytest", "-m", "slow", "-rsE", "-p", "no:cacheprovider", "tests/lean/test_tie.py"]
    environment = os.environ | {"PATH": str(tmp_path), "TRAJSPEC_REQUIRE_LEAN": required}
    process = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert process.returncode == status
    assert summary in process.stdout
    assert "`lake` is not on PATH" in process.stdout


def test_the_packages_hold_the_whole_specification_and_no_build_output(tmp_path):
    source = tmp_path / "source"
    for folder in ("spec", "reference", "conformance"):
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns(".lake", "__pycache__"))
    for file in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / file, source)
    wanted = {str(path.relative_to(source / "spec")) for path in (source / "spec").rglob("*") if path.is_file()}
    assert {"01-values.md", "lean/lakefile.toml", "lean/Trajspec/Values.lean"} <= wanted
    (source / "spec/lean/.lake/build").mkdir(parents=True)
    (source / "spec/lean/.lake/build/Values.olean").touch()

    subprocess.run([sys.executable, "-m", "build", "--sdist", "--wheel", "--outdir", tmp_path, source], check=True)
    with zipfile.ZipFile(*tmp_path.glob("*.whl")) as wheel, tarfile.open(*tmp_path.glob("*.tar.gz")) as sdist:
        in_sdist = [name.partition("/")[2] for name in sdist.getnames()]
        for names, folder in [(wheel.namelist(), "trajspec_conformance/spec/"), (in_sdist, "spec/")]:
            assert {name.removeprefix(folder) for name in names if name.startswith(folder)} == wanted
