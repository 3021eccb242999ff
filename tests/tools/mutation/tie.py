"""Record the traces of the tie with Lean's answers, so that a mutant is compared with Lean without running it.

Run as `python -m tests.tools.mutation.tie FOLDER`.
"""

import json
import sys
from pathlib import Path

from tests.lean.answers import lean_answers
from tests.lean.project import built_executable
from tests.lean.traces import edge_traces, recorded_traces, run_check, with_masks_and_channels

STEP, LARGEST = 10, 40_000


def _size(trace):
    return len(json.dumps(trace))


def record(folder):
    """Into a sample and the rest, each with its small traces first. The whole is too slow for every mutant."""
    executable = built_executable()
    process, _, played = run_check(executable, folder)
    if process.returncode:
        sys.exit(f"the Lean model fails the check:\n{process.stdout}{process.stderr}")
    recorded = recorded_traces()
    parts = {"sample": [*recorded, *edge_traces()], "rest": []}
    for number, trace in enumerate([*played, *with_masks_and_channels(recorded)]):
        parts["sample" if number % STEP == 0 and _size(trace) <= LARGEST else "rest"].append(trace)
    for name, traces in parts.items():
        traces.sort(key=_size)
        (folder / f"tie-{name}.json").write_text(json.dumps([traces, lean_answers(executable, traces)]))


if __name__ == "__main__":
    record(Path(sys.argv[1]))
