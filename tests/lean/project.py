"""The Lean project, and how to build it."""

import subprocess
from pathlib import Path

PROJECT = Path(__file__).parents[2] / "spec/lean"
EXECUTABLE = "trajspec-lean"


def lake_build(*targets, project=PROJECT):
    """The finished process, with all that it printed in `stdout`."""
    command = ["lake", "build", *targets]
    return subprocess.run(command, cwd=project, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def built_executable(project=PROJECT):
    if (build := lake_build(EXECUTABLE, project=project)).returncode:
        raise RuntimeError(f"the Lean executable does not build:\n{build.stdout}")
    return project / ".lake/build/bin" / EXECUTABLE
