import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


TRAJSPEC = [sys.executable, "-m", "trajspec_conformance"]


@pytest.fixture
def as_a_user(tmp_path):
    """Options for a process that runs in a folder of its own, and can import `tests` and anything in that folder."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(ROOT), "PATH": path}}


@pytest.fixture
def run_trajspec(as_a_user):
    def run(*arguments, **options):
        captured = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.run([*TRAJSPEC, *map(str, arguments)], **as_a_user | captured | options)

    return run


@pytest.fixture
def run_pytest(as_a_user, tmp_path):
    """Runs `conformance_tests(ARGUMENTS)` as a user's test file."""

    def run(arguments, *options):
        binding = (
            f"from trajspec_conformance.testing import conformance_tests\ntest_it = conformance_tests({arguments})"
        )
        (tmp_path / "test_it.py").write_text(binding)
        command = [
            sys.executable,
            "-m",
            "pytest",
            "-q",
            "--basetemp",
            "temporary",
            "--junitxml",
            "pytest.xml",
            *options,
        ]
        return subprocess.run(command, capture_output=True, text=True, **as_a_user)

    return run
