"""Time whole `trajspec check` processes beside slime's own branching tests, in one run.

python -m tests.tools.benchmarks.check PATH_TO_SLIME PYTHON_WITH_TORCH
"""

import argparse
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from tests.tools.mutation.edits import mutants

MANAGER = "slime/agent/trajectory.py"
THEIR_TESTS = "tests/test_agent/test_trajectory_manager_branching.py"
TRAJSPEC = str(Path(sys.executable).with_name("trajspec"))
PLUGIN = (
    "from trajspec_conformance.testing import conformance_tests\ntest_it = conformance_tests('slime', source='.')\n"
)
ROUNDS, MUTANTS_A_ROUND = 5, 12


def timed(command, folder):
    """The status is None for a process that had to be stopped."""
    started = time.perf_counter()
    try:
        status = subprocess.run(command, cwd=folder, capture_output=True, timeout=60).returncode
    except subprocess.TimeoutExpired:
        status = None
    return status, time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("python_with_torch", type=Path)
    options = parser.parse_args()
    original = (options.checkout / MANAGER).read_text()
    edits = [source for _, source in mutants(original)]
    random.Random(0).shuffle(edits)

    pytest = ["-m", "pytest", "-q", "-p", "no:cacheprovider"]
    check = [TRAJSPEC, "check", "slime", "--source", "."]
    passing = {
        "slime's own tests": [options.python_with_torch.absolute(), *pytest, THEIR_TESTS],
        "check": check,
        "check --level laws": [*check, "--level", "laws"],
        "check --command": [TRAJSPEC, "check", "--command", f"{TRAJSPEC} serve slime --source ."],
        "pytest": [sys.executable, *pytest, "test_conformance.py"],
    }
    seconds = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        for part in ("slime", "tests/test_agent"):
            shutil.copytree(options.checkout / part, Path(folder, part))
        Path(folder, "test_conformance.py").write_text(PLUGIN)
        for _ in range(ROUNDS):
            Path(folder, MANAGER).write_text(original)
            for name, command in passing.items():
                status, taken = timed(command, folder)
                assert status == 0, name
                seconds[name].append(taken)
            for _ in range(MUTANTS_A_ROUND):
                Path(folder, MANAGER).write_text(edits.pop())
                status, taken = timed([*check, "--fail-fast"], folder)
                seconds["check --fail-fast, failing"] += [taken] * (status == 1)
    theirs = statistics.median(seconds["slime's own tests"])
    for name, taken in seconds.items():
        median = statistics.median(taken)
        print(f"{name:28} median {median:5.2f} s  {median / theirs:4.2f} x  max {max(taken):5.2f} s  n={len(taken)}")


if __name__ == "__main__":
    main()
