"""The requests on which the two models are compared. A trace is the lines of one manager, from its reset on."""

import json
import random
import shlex
import subprocess
import sys
from itertools import permutations
from pathlib import Path

from trajspec_conformance.trace.builders import export, message, record, reset, tree
from trajspec_conformance.trace.encoding import request_line
from trajspec_conformance.trace.plain import dumps
from trajspec_conformance.trace.reader import read_trace

DATA = Path(__file__).parents[1] / "data"


def run_check(executable, folder):
    """The process of a whole `trajspec check`, its report, and the traces that it played."""
    requests, report = folder / "requests.jsonl", folder / "report.json"
    # tee writes to its own output first, so each request is in the file before it is answered.
    logging = ["sh", "-c", 'tee /dev/fd/3 3>&1 >>"$0" | "$1"', str(requests), str(executable)]
    command = [sys.executable, "-m", "trajspec_conformance", "check", "--command", shlex.join(logging), "--strict"]
    process = subprocess.run([*command, "--json", report], cwd=folder, capture_output=True, text=True)
    lines = map(json.loads, requests.read_bytes().splitlines())
    return process, json.loads(report.read_bytes()), _by_manager(line for line in lines if line["op"] != "hello")


def recorded_traces():
    files = sorted(DATA.rglob("*.jsonl*"))
    operations = ([one for _, one in read_trace(file, warn=lambda _: None)] for file in files)
    return [trace for each in operations for trace in _by_manager(_lines(each))]


def with_masks_and_channels(traces):
    """Few of the check's turns have either, and no recorded turn of slime's has."""
    dice = random.Random(0)

    def varied(line):
        if line["op"] != "record_turn":
            return line
        outputs = line["turn"]["output_ids"]
        mask = dice.choice([None, [0] * len(outputs), *[[dice.randrange(2) for _ in outputs]] * 4])
        names = dice.sample(["entropy", "experts", "version"], dice.randrange(3))
        channels = {name: [dice.choice([0, 1, 0.5, "v", None, [2, 3]]) for _ in outputs] for name in names}
        return line | {"turn": line["turn"] | {"output_mask": mask, "channels": channels}}

    return [[*map(varied, trace)] for trace in traces]


def edge_traces():
    """Where the way that Python holds a value could show: blocks of tokens, large ids, empty objects and integers."""
    ask, reply = message("user", "q"), message("assistant", "a")
    traces = []
    for length in (1022, 1023, 1024, 1025, 2047, 2048):
        prompt = [*range(length)]
        turns = record([ask], reply, prompt, [7]), record([ask, reply, ask], reply, [*prompt, 7], [8, 2**64 - 1])
        traces += [[*turns, export(max_sample_tokens=cap, reward=1)] for cap in (0, length + 2)]
    for contents in permutations([{}, {"k": None}, []]):
        traces.append([*(record([message("user", one)], reply | {"tool_calls": {}}, [1], [2]) for one in contents)])
        traces[-1] += [tree(), export()]
    return [_lines([reset(), *trace]) for trace in traces]


def _lines(operations):
    return [json.loads(dumps(request_line(operation))) for operation in operations]


def _by_manager(lines):
    traces, latest = [], {}
    for line in lines:
        manager = line.pop("manager", 0)
        if line["op"] == "reset" or manager not in latest:
            traces.append([] if line["op"] == "reset" else [{"op": "reset"}])
            latest[manager] = traces[-1]
        latest[manager].append(line)
    return traces
