"""What users stored with release 0.1.0, and the programs that they wrote for it, work as they are."""

import sys

import pytest

from tests.audit.support import DATA, audit, run
from tests.conftest import ROOT
from tests.support import check_only
from trajspec_conformance.check.waivers import read_waivers
from trajspec_conformance.manager.cases.golden import golden_cases
from trajspec_conformance.wiring import Target

RELEASED = DATA / "release-0.1.0"
# It refuses whatever version 1 of the protocol does not have.
PROGRAM = """
import json, sys
turns = {}
for line in map(json.loads, sys.stdin):
    answer, key = {}, (line.get("manager", 0), line.get("sid"))
    assert line.get("version", 1) == 1
    if line["op"] == "hello":
        answer = {"version": 1, "capabilities": {"name": "old", "level": "laws", "supports": ["branches"]}}
    elif line["op"] == "reset":
        turns = {other: kept for other, kept in turns.items() if other[0] != key[0]}
    elif line["op"] == "record_turn":
        assert line["turn"].keys() <= {"prompt_ids", "output_ids", "finish_reason", "output_log_probs", "ill_formed"}
        assert line["prompt_messages"]
        turns.setdefault(key, []).append(line["turn"])
    else:
        assert line["op"] == "get_trajectory"
        answer["samples"] = [
            {
                "tokens": turn["prompt_ids"] + turn["output_ids"],
                "loss_mask": [1] * len(turn["output_ids"]),
                "rollout_log_probs": turn["output_log_probs"],
            }
            for turn in turns.pop(key, [])
        ]
    print(json.dumps(answer), flush=True)
"""


def test_a_recording_is_read_whole():
    status, _, report = audit(RELEASED / "recording.jsonl")
    sessions = {
        one["sid"]: (one["trained"], one["lost"], one["unjudged"], one["dropped"]) for one in report["sessions"]
    }
    assert (status, run("replay", RELEASED / "recording.jsonl").status) == (0, 0)
    assert sessions == {
        "a": (3, {"realign": 2, "rejected": 1}, 0, 0),
        "b": (1, {}, 0, 0),
        "eval": (0, {}, 0, 1),
        "given-up": (0, {}, 1, 0),
        "killed": (0, {}, 2, 0),
    }


def test_a_saved_failure_and_its_waiver(run_trajspec):
    pytest.importorskip("agentcore_rl_toolkit")
    fork = "--impl", "my_fork:adapter", "--source", ROOT / "conformance" / "docs" / "examples"
    result = run_trajspec("replay", RELEASED / "witness.jsonl", *fork)
    assert result.returncode == 1 and "export.whole-reward" in result.stdout
    assert run("replay", RELEASED / "witness.jsonl").status == 0
    assert [waiver.rule for waiver in read_waivers(RELEASED / "waivers.toml")] == ["export.whole-reward"]
    assert audit(RELEASED / "recording.jsonl", "--waivers", RELEASED / "waivers.toml").status == 0


def test_a_program_is_sent_nothing_of_version_2(tmp_path):
    (path := tmp_path / "old.py").write_text(PROGRAM)
    command = f"{sys.executable} {path}"
    assert check_only(Target(command=command).start(), golden_cases()).ok
    for name in ("channel-shifted", "no-messages-turn-lost"):
        (trace := tmp_path / f"{name}.jsonl").write_text(
            (DATA / "reported" / f"{name}.jsonl").read_text().replace('"expect"', '"ignored"')
        )
        assert run("replay", trace, "--command", command).status == 0
