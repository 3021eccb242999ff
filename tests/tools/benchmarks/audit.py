"""The audit and the recorder, beside the plain way: `json.loads` on each line, and slime's manager.

    python -m tests.tools.benchmarks.audit PATH_TO_SLIME [--sessions N] [--repeats N]

Sessions are made up: 100 turns, of which the last holds 50,000 tokens. Times are the least CPU time of the repeats,
in this one process. The scaling figures are of the whole command.
"""

import argparse
import contextlib
import io
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from array import array
from collections import Counter
from pathlib import Path

from trajspec_conformance import record
from trajspec_conformance.adapters.registry import load_adapter
from trajspec_conformance.cli import run
from trajspec_conformance.trace.encoding import as_json_lines

TURNS, TOKENS, OUTPUT, VOCABULARY, CHARACTERS_PER_TOKEN = 100, 50_000, 200, 150_000, 4
ROW = ("tokens", "response_length", "loss_mask", "rollout_log_probs", "reward", "metadata")


def calls(seed, branches):
    """A tool loop. With several branches, the last turns each go on from the same trunk."""
    rng = random.Random(seed)
    trunk = TURNS - branches
    observed = TOKENS // (trunk + 1) - OUTPUT

    def say(role, count):
        message = {"role": role, "content": rng.randbytes(count * CHARACTERS_PER_TOKEN // 2).hex()}
        return message, rng.choices(range(VOCABULARY), k=count)

    history, tokens = [], []
    for number in range(TURNS):
        (asked, asked_ids), (reply, output) = say("tool" if number else "user", observed), say("assistant", OUTPUT)
        # An inference server's logprobs are float32, which as doubles take 17 digits.
        logprobs = array("f", [-rng.expovariate(1) for _ in output]).tolist()
        turn = {"prompt_ids": tokens + asked_ids, "output_ids": output, "output_log_probs": logprobs}
        call = {"prompt_messages": [*history, asked], "response_message": reply}
        yield json.loads(json.dumps(call | {"turn": turn | {"finish_reason": "stop"}}))  # Fresh, as from a request.
        if number < trunk:
            history, tokens = [*history, asked, reply], tokens + asked_ids + output


def write_files(slime, folder, sessions, branches):
    """The compact and the plain file, and the milliseconds that a session costs in each way."""
    compact, plain = folder / f"compact-{branches}.jsonl", folder / f"plain-{branches}.jsonl"
    managers = {"bare": slime.manager_type(), "recorded": record(slime.manager_type(), compact)}
    spent = Counter()
    with plain.open("w") as stream:
        for sid in map(str, range(sessions)):
            for call in calls(sid, branches):
                line = {"op": "record_turn", "sid": sid, **call}
                spent["dumps"] += cpu_time(json.dumps, line)
                arguments = call | {"turn": slime.turn_type(**call["turn"])}
                for name, manager in managers.items():
                    spent[name] += cpu_time(manager.record_turn, sid, **arguments)
                stream.write(as_json_lines([line]))
            for name, manager in managers.items():
                start = time.process_time()
                samples = manager.get_trajectory(sid, base_sample=slime.base_sample_type(index=0))
                spent[f"{name} export"] += time.process_time() - start
            rows = [{name: getattr(sample, name) for name in ROW} for sample in samples]
            export = {"op": "get_trajectory", "sid": sid, "base_sample": {"index": 0}, "expect": {"samples": rows}}
            stream.write(as_json_lines([export]))
    return compact, plain, {name: seconds / sessions * 1000 for name, seconds in spent.items()}


def the_plain_way(slime, path):
    manager = slime.manager_type()
    with path.open("rb") as lines:
        for line in map(json.loads, lines):
            if line["op"] == "record_turn":
                messages = {name: line[name] for name in ("prompt_messages", "response_message")}
                manager.record_turn(line["sid"], turn=slime.turn_type(**line["turn"]), **messages)
            elif line["op"] == "get_trajectory":
                manager.get_trajectory(line["sid"], base_sample=slime.base_sample_type(**line["base_sample"]))


def the_audit(path):
    with contextlib.redirect_stdout(io.StringIO()):
        assert run(["audit", str(path), "--json", os.devnull]) == 0


def cpu_time(function, /, *args, **kwargs):
    start = time.process_time()
    function(*args, **kwargs)
    return time.process_time() - start


def compare(slime, folder, sessions, branches, repeats):
    compact, plain, spent = write_files(slime, folder, sessions, branches)
    ways = {
        "the plain way": lambda: the_plain_way(slime, plain),
        "audit, plain file": lambda: the_audit(plain),
        "audit, compact file": lambda: the_audit(compact),
    }
    rounds = [[cpu_time(way) for way in ways.values()] for _ in range(repeats)]
    least = list(map(min, zip(*rounds, strict=True)))
    print(f"{sessions} sessions with {branches} branches")
    for name, seconds in zip(ways, least, strict=True):
        print(f"  {name:20} {seconds / sessions * 1000:7.1f} ms a session  {least[0] / seconds:5.2f} times as fast")
    sizes = [path.stat().st_size / sessions / 1e6 for path in (plain, compact)]
    print(
        f"  size: plain {sizes[0]:.1f} MB a session, compact {sizes[1]:.2f} MB, {sizes[0] / sizes[1]:.1f} times smaller"
    )
    recording, dumping = (spent["recorded"] - spent["bare"]) / TURNS, spent["dumps"] / TURNS
    print(f"  a turn: recording {recording:.2f} ms, json.dumps {dumping:.2f} ms")
    print(f"  an export: recording {spent['recorded export'] - spent['bare export']:.0f} ms")
    return compact


def command(*paths):
    """Wall time, CPU time and peak memory. A small process starts it, as the peak is inherited from the parent."""
    measure = (
        "import resource, subprocess, sys, time; start = time.monotonic();"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "used = resource.getrusage(resource.RUSAGE_CHILDREN);"
        "wall, cpu = time.monotonic() - start, used.ru_utime + used.ru_stime;"
        "print(f'{wall:.1f} s, {cpu:.1f} s of CPU, {used.ru_maxrss >> 10} MiB')"
    )
    audit = [sys.executable, "-m", "trajspec_conformance", "audit", *map(str, paths), "--json", os.devnull]
    return subprocess.check_output([sys.executable, "-c", measure, *audit], text=True).strip()


def scale(compact, sessions):
    text = compact.read_bytes()
    for copies in (4, 40):
        long = compact.with_name("long.jsonl")
        with long.open("wb") as stream:
            stream.writelines([text] * copies)
        print(f"{copies * sessions} sessions in one file: {command(long)}")
    files = [compact.with_name(f"part-{number}.jsonl") for number in range(40)]
    for path in files:
        path.write_bytes(text)
    print(f"{40 * sessions} sessions in 40 files: {command(*files)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("slime", type=Path)
    parser.add_argument("--sessions", type=int, default=5)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--no-scaling", action="store_true")
    options = parser.parse_args()
    slime = load_adapter("slime", options.slime)
    with tempfile.TemporaryDirectory() as folder:
        compact = compare(slime, Path(folder), options.sessions, 1, options.repeats)
        compare(slime, Path(folder), options.sessions, 32, options.repeats)
        if not options.no_scaling:
            scale(compact, options.sessions)


if __name__ == "__main__":
    main()
