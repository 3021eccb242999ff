"""The audit and the recorder, beside the plain way: `json.loads` on each line, and slime's manager.

    python -m tests.tools.benchmarks.audit PATH_TO_SLIME [--sessions N] [--repeats N]

Sessions are made up. The commands are whole processes, taken in turns, and each time is the median of the repeats.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from array import array
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from trajspec_conformance import record
from trajspec_conformance.adapters.registry import load_adapter
from trajspec_conformance.trace.encoding import as_json_lines

VOCABULARY, CHARACTERS_PER_TOKEN = 150_000, 4
ROW = ("tokens", "response_length", "loss_mask", "rollout_log_probs", "reward", "metadata")
THE_PLAIN_WAY = """
import json, pathlib, sys
from trajspec_conformance.adapters.registry import load_adapter
slime = load_adapter("slime", pathlib.Path(sys.argv[1]))
manager = slime.manager_type()
for line in map(json.loads, open(sys.argv[2], "rb")):
    if line["op"] == "record_turn":
        messages = {name: line[name] for name in ("prompt_messages", "response_message")}
        manager.record_turn(line["sid"], turn=slime.turn_type(**line["turn"]), **messages)
    else:
        manager.get_trajectory(line["sid"], base_sample=slime.base_sample_type(**line["base_sample"]))
"""
# A small process starts the command, as the peak of memory is inherited from the parent.
MEASURE = """
import os, resource, subprocess, sys, time
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(sys.argv[1])])
start = time.monotonic()
subprocess.run(sys.argv[2:], check=True, stdout=subprocess.DEVNULL)
print(time.monotonic() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000)
"""


class Shape(NamedTuple):
    """A tool loop in which every fifth reply drifts, and after which `branches` turns each go on from its end."""

    turns: int
    tokens: int
    branches: int = 0

    def __str__(self):
        return f"{self.turns:,} turns, {self.tokens:,} tokens" + f", {self.branches} branches" * bool(self.branches)


def calls(seed, shape):
    rng, per_turn = random.Random(seed), shape.tokens // shape.turns

    def say(role, count):
        message = {"role": role, "content": rng.randbytes(count * CHARACTERS_PER_TOKEN // 2).hex()}
        return message, rng.choices(range(VOCABULARY), k=count)

    history, tokens = [], []
    for number in range(shape.turns + shape.branches):
        asked, asked_ids = say("tool" if number else "user", per_turn * 3 // 5)
        reply, output = say("assistant", per_turn - len(asked_ids))
        # An inference server's logprobs are float32, which as doubles take 17 digits.
        logprobs = array("f", [-rng.expovariate(1) for _ in output]).tolist()
        turn = {"prompt_ids": tokens + asked_ids, "output_ids": output, "output_log_probs": logprobs}
        yield {
            "prompt_messages": [*history, asked],
            "response_message": reply,
            "turn": turn | {"finish_reason": "stop"},
        }
        if number < shape.turns:
            echoed = [*output[:-9], 0, *output[-8:]] if number % 5 == 2 else output
            history, tokens = [*history, asked, reply], tokens + asked_ids + echoed


def send(slime, manager, sid, call):
    manager.record_turn(sid, **call | {"turn": slime.turn_type(**call["turn"])})


def write_files(slime, recording, plain, shape, sessions):
    manager = record(slime.manager_type(), recording)
    with (plain or Path(os.devnull)).open("w") as stream:
        for sid in map(str, range(sessions)):
            for call in calls(sid, shape):
                send(slime, manager, sid, call)
                stream.write(as_json_lines([{"op": "record_turn", "sid": sid, **call}] if plain else []))
            samples = manager.get_trajectory(sid, base_sample=slime.base_sample_type(index=0), reward=1.0)
            rows = [{name: getattr(sample, name) for name in ROW} for sample in samples]
            export = {"op": "get_trajectory", "sid": sid, "base_sample": {"index": 0}, "reward": 1.0}
            stream.write(as_json_lines([export | {"expect": {"samples": rows}}] if plain else []))


def measured(command, cores=1):
    """Seconds, and the peak of memory in MB."""
    return tuple(map(float, subprocess.check_output([sys.executable, "-c", MEASURE, str(cores), *command]).split()))


def audit(path):
    return [sys.executable, "-m", "trajspec_conformance", "audit", path, "--json", os.devnull]


def compare(slime, folder, shape, options):
    recording, plain = folder / f"recording-{shape.branches}.jsonl", folder / "plain.jsonl"
    write_files(slime, recording, plain, shape, options.sessions)
    ways = {
        "the plain way": [sys.executable, "-c", THE_PLAIN_WAY, options.slime, plain],
        "audit of the plain file": audit(plain),
        "audit of the recording": audit(recording),
    }
    rounds = [[measured(command)[0] for command in ways.values()] for _ in range(options.repeats)]
    medians = list(map(statistics.median, zip(*rounds, strict=True)))
    print(f"{options.sessions} sessions of {shape}, on one core")
    for name, seconds in zip(ways, medians, strict=True):
        print(f"  {name:24} {seconds:6.2f} s  {medians[0] / seconds:5.1f} times as fast")
    whole, small = (path.stat().st_size / 1e6 for path in (plain, recording))
    print(f"  plain {whole:,.0f} MB, recording {small:.1f} MB: {whole / small:.1f} times smaller", flush=True)
    return recording


def scale(slime, folder, recording, sessions):
    (longer := folder / "longer.jsonl").write_bytes(recording.read_bytes() * 10)
    for count, path, cores in ((sessions, recording, 1), (10 * sessions, longer, 1), (10 * sessions, longer, 2)):
        print(
            "{} sessions in one file, cores: {}: {:.2f} s, {:.0f} MB".format(
                count, cores, *measured(audit(path), cores)
            )
        )
    sys.setrecursionlimit(10_000)
    for shape in (Shape(100, 26_000), Shape(1000, 260_000)):
        write_files(slime, path := folder / f"deep-{shape.turns}.jsonl", None, shape, 1)
        print("one session of {}: {:.2f} s, {:.0f} MB".format(shape, *measured(audit(path))))


def longest_stall(slime, manager, shape):
    """Of a thread that serves a small call each millisecond, while another one exports."""
    for call in calls(0, shape):
        send(slime, manager, "large", call)
    export = threading.Thread(target=lambda: manager.get_trajectory("large", base_sample=slime.base_sample_type()))
    small, times = next(calls(0, Shape(1, 100))), [time.monotonic()]
    export.start()
    while export.is_alive():
        send(slime, manager, str(len(times)), small)
        time.sleep(0.001)
        times.append(time.monotonic())
    return max(later - earlier for earlier, later in pairwise(times))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("slime", type=Path)
    parser.add_argument("--sessions", type=int, default=40)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    slime = load_adapter("slime", options.slime)
    with tempfile.TemporaryDirectory() as name:
        folder, shape = Path(name), Shape(84, 100_000, 16)
        for label, wrap in (("not recorded", lambda one: one), ("recorded", lambda one: record(one, folder / "stall"))):
            stalls = [longest_stall(slime, wrap(slime.manager_type()), shape) for _ in range(5)]
            middle, worst = (round(of(stalls) * 1000) for of in (statistics.median, max))
            print(f"longest stall while {shape} are exported, {label}: {middle} ms, at worst {worst} ms", flush=True)
        recording = compare(slime, folder, Shape(100, 50_000), options)
        compare(slime, folder, Shape(60, 30_000, 32), options)
        scale(slime, folder, recording, options.sessions)


if __name__ == "__main__":
    main()
