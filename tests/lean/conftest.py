import fcntl
import os
import shutil

import pytest

from tests.lean.project import PROJECT, built_executable


@pytest.fixture(scope="session")
def lean_executable():
    """The path of the model's executable, built if need be. A test that uses it is to be marked slow."""
    if not shutil.which("lake"):
        stop = pytest.fail if os.environ.get("TRAJSPEC_REQUIRE_LEAN") else pytest.skip
        stop("needs Lean: `lake` is not on PATH")
    with (PROJECT / "lakefile.toml").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Workers of xdist would build into the same folder.
        return built_executable()
