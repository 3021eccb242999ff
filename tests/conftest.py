import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture
def run_trajspec(tmp_path):
    """The real command, in a folder of its own, able to import `tests` and anything in that folder."""

    def run(*arguments, **options):
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        environment = os.environ | {"PYTHONPATH": str(ROOT), "PATH": path}
        command = [sys.executable, "-m", "trajspec_conformance", *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, **options)

    return run


@pytest.fixture
def slime_checkout():
    if not os.environ.get("TRAJSPEC_SLIME"):
        pytest.skip("set TRAJSPEC_SLIME to a checkout of slime")
    return Path(os.environ["TRAJSPEC_SLIME"]).resolve()
