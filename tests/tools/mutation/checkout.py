"""Check every single-edit mutant of one file of an implementation, and compare those that pass with the original.

    python -m tests.tools.mutation.checkout slime CHECKOUT slime/agent/trajectory.py --seeds 5

The checkout is left alone: each mutant lives in a temporary copy of its package.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.tools.mutation.edits import mutants


def check_mutant(options, description, source):
    """One result for each seed. A mutant that passes or will not load is tried once."""
    with tempfile.TemporaryDirectory() as scratch:
        package = options.file.parts[0]
        shutil.copytree(options.checkout / package, Path(scratch, package), ignore=shutil.ignore_patterns("*.pyc"))
        Path(scratch, options.file).write_text(source)
        results = []
        for seed in range(options.seeds):
            command = [sys.executable, "-m", "trajspec_conformance", "check", options.impl, "--source", scratch]
            command += ["--fail-fast", "--seed", str(seed), "--json", "report.json"]
            started = time.perf_counter()
            status = subprocess.run(command, cwd=scratch, capture_output=True).returncode
            result = {"mutant": description, "seed": seed, "status": status, "seconds": time.perf_counter() - started}
            if status == 1:
                failure = json.loads(Path(scratch, "report.json").read_text())["failures"][0]
                turns = sum(line["op"] == "record_turn" for line in failure["trace"])
                result |= {name: failure[name] for name in ("rule", "kind", "case")} | {"turns": turns}
            results.append(result)
            print(json.dumps(result), file=sys.stderr, flush=True)
            if status == 0:
                against = [*command, "--against", options.checkout.absolute()]
                result["differs"] = subprocess.run(against, cwd=scratch, capture_output=True).returncode != 0
            if status != 1:
                break
        return results


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("impl")
    parser.add_argument("checkout", type=Path)
    parser.add_argument("file", type=Path, help="relative to the checkout")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()

    with ThreadPoolExecutor(options.jobs) as pool:
        edits = mutants((options.checkout / options.file).read_text())
        runs = list(pool.map(lambda edit: check_mutant(options, *edit), edits))
    outcomes = Counter(
        {0: "passed", 1: "caught on every seed"}.get(results[-1]["status"], "unloadable") for results in runs
    )
    caught = [result for results in runs for result in results if result["status"] == 1]
    print(f"{len(runs)} mutants: {dict(outcomes)}")
    print(f"median seconds to a failing verdict: {statistics.median(result['seconds'] for result in caught):.2f}")
    print(f"turns in the counterexample: {sorted(Counter(result['turns'] for result in caught).items())}")
    for last in (results[-1] for results in runs if results[-1]["status"] == 0):
        print(f"passed, {'but differs from' if last['differs'] else 'and equals'} the original: {last['mutant']}")


if __name__ == "__main__":
    main()
