import copy
import gzip
import json
import os
import pickle
import signal
import subprocess
import sys
from array import array
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from math import nan
from types import SimpleNamespace

import pytest

from tests.audit.recorded import Manager, disk_full_at, endings, in_child, lines_of, send, whole_session
from tests.audit.support import CLEAN, DATA, FIRST, audit, run, said, turn
from tests.faults.harmless import row_per_call as to_rows
from trajspec_conformance import FunctionAdapter, record
from trajspec_conformance.adapters.reference import ReferenceAdapter
from trajspec_conformance.recorder import file


def test_what_is_read_back_is_what_was_passed(tmp_path):
    texts = [path.read_text() for path in sorted((DATA / "sessions").iterdir())]
    texts += gzip.decompress((DATA / "random.jsonl.gz").read_bytes()).decode().splitlines(keepends=True)[:600]
    adapter, sent = record(ReferenceAdapter(), tmp_path / "run"), []
    for line in map(json.loads, "".join(texts).splitlines()):
        if line["op"] == "reset":
            manager = adapter.new_manager(fork_threshold_tokens=line.get("fork_threshold_tokens"))
        elif line["op"] != "status":
            sent.append(line)
            with suppress(ValueError):
                send(manager, line)

    def calls(lines):
        """As text, so that the order of keys counts."""
        turns = [line for line in lines if line["op"] == "record_turn"]
        return sorted(json.dumps([one["prompt_messages"], one["turn"]["prompt_ids"]]) for one in turns)

    assert calls(line for path in (tmp_path / "run").iterdir() for line in lines_of(path)) == calls(sent)
    assert len(endings(tmp_path / "run")) > 38


def test_a_call_is_written_without_what_it_repeats(tmp_path):
    manager = record(Manager(7), path := tmp_path / "run.jsonl")
    assert whole_session(manager, "s") == whole_session(Manager(7), "s")
    reset, _, second, _ = map(json.loads, path.read_text().splitlines())
    assert reset["fork_threshold_tokens"] == 7
    assert second["extends"] == {"turn": 1, "messages": 2, "tokens": 4}
    assert (second["prompt_messages"], second["turn"]["prompt_ids"]) == ([said("u2")], [3])
    assert path.stat().st_mode & 0o777 == 0o600


def test_later_changes_to_the_arguments_do_not_fool_it(tmp_path):
    manager = record(Manager(), path := tmp_path / "run.jsonl")
    call = copy.deepcopy({name: FIRST[name] for name in ("turn", "prompt_messages", "response_message")})
    manager.record_turn("s", **call)
    call["prompt_messages"][0]["content"], call["turn"]["prompt_ids"][1] = "changed", 99
    manager.record_turn(sid="s", **call)
    assert [(line["prompt_messages"][0]["content"], line["turn"]["prompt_ids"]) for line in lines_of(path)[1:]] == [
        ("1", [1, 2]),
        ("changed", [1, 99]),
    ]


def test_values_that_json_cannot_hold(tmp_path):
    manager = record(Manager(), path := tmp_path / "run.jsonl")
    metadata = {"tensor": array("f", [1]), (1, 2): SimpleNamespace(ndim=0, item=lambda: 3), "text": "\ud800"}
    metadata["cycle"] = metadata
    odd = FIRST["turn"] | {"prompt_ids": array("q", [1, 2]), "output_log_probs": [nan, -1.0]}
    manager.record_turn("s", turn=odd, prompt_messages=[said("u1")], response_message=None, metadata=metadata)
    assert manager.get_trajectory("s", base_sample={}, reward={"tests": 1})[0]["reward"] == {"tests": 1}
    assert lines_of(path)[1]["metadata"] == {"tensor": "<array>", "(1, 2)": 3, "text": "\ud800", "cycle": "<dict>"}
    assert run("replay", path).text.endswith(" in 1 file; non-finite-logprob: 1\n")


def test_a_call_that_cannot_be_written_ends_only_its_sessions_recording(tmp_path, caplog):
    manager = record(Manager(), path := tmp_path / "run.jsonl")
    send(manager, FIRST)
    history = iter(CLEAN["prompt_messages"])
    manager.record_turn("s", turn=CLEAN["turn"], prompt_messages=history, response_message=None)
    assert manager.get_trajectory("s", base_sample={})[0]["loss_mask"] == (1, 1, 0, 1)
    whole_session(manager, "s")
    assert endings(path, gaps=1) == [("s", "exported", 3), ("s", "unrecorded", 0)]
    assert "session 's' is not recorded" in caplog.text


def test_malformed_samples_are_a_finding(tmp_path):
    rows = [{"tokens": [1], "response_length": "one", "loss_mask": [1], "rollout_log_probs": [0.0]}]
    assert whole_session(record(FunctionAdapter(lambda _: rows, name="bad"), tmp_path).new_manager(), "s") == rows
    assert "expect.samples[0].response_length" in audit(tmp_path).report["violations"][0]["message"]


def test_a_rejection_is_raised_and_recorded(tmp_path):
    manager = record(Manager(), tmp_path)
    with pytest.raises(ValueError, match="1 logprobs for 2"):
        send(manager, turn("u1", "a1", [1, 2], [10, 11], logprobs=[-1.0]))
    whole_session(manager, "s")
    assert endings(tmp_path) == [("s", "exported", 3)]
    assert audit(tmp_path).report["skipped_calls"][0]["reason"] == "rejected"


def test_a_session_goes_on_after_a_failed_export(tmp_path):
    class Failing(Manager):
        def get_trajectory(self, sid, **request):
            raise KeyError(sid)

    manager = record(Failing(), tmp_path)
    for _ in range(2):
        with pytest.raises(KeyError):
            whole_session(manager, "s")
    report = audit(tmp_path).report
    assert ([one["line"] for one in report["violations"]], report["totals"]["unjudged"]) == ([4, 7], 6)


def test_a_session_that_began_earlier_is_left_out(tmp_path):
    send(manager := Manager(), FIRST)
    record(record(manager, tmp_path), tmp_path)
    for sid in ("s", "t"):
        whole_session(manager, sid)
    assert endings(tmp_path, gaps=1) == [("s", "unrecorded", 0), ("t", "exported", 3)]


def test_ended_sessions_are_forgotten(tmp_path):
    manager = record(Manager(), tmp_path)
    whole_session(manager, "s")
    send(manager, FIRST, "t")
    assert (manager.has_session("t"), manager.turn_count("u")) == (True, 0)
    manager.drop_session("t")
    assert list(manager.record_turn.func.__self__._sessions) == []
    assert endings(tmp_path) == [("s", "exported", 3), ("t", "dropped", 0)]


def test_threads(tmp_path):
    manager, sids = (
        record(FunctionAdapter(to_rows, name="rows"), tmp_path).new_manager(),
        [f"s{number:02}" for number in range(40)],
    )
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(whole_session, [manager] * len(sids), sids))
    status, _, report = audit(tmp_path)
    assert (status, sorted((one["sid"], one["trained"]) for one in report["sessions"])) == (
        0,
        [(sid, 3) for sid in sids],
    )


def test_managers_copies_and_children_never_share_a_file(tmp_path):
    one, other = (record(Manager(), tmp_path / "run.jsonl") for _ in range(2))
    copies = [copy.deepcopy(one), pickle.loads(pickle.dumps(one))]
    send(one, FIRST)

    def finish(manager):
        send(manager, CLEAN)
        manager.get_trajectory("s", base_sample={})

    assert in_child(finish, one) == 0
    finish(one)
    for manager in (other, *copies):
        whole_session(manager, "s")
    assert len(list(tmp_path.iterdir())) == 5
    assert endings(tmp_path) == [("s", "exported", 3)] * 5


def test_a_killed_process_leaves_every_finished_call(tmp_path):
    def work():
        send(record(Manager(), tmp_path), FIRST)
        os.kill(os.getpid(), signal.SIGKILL)

    assert in_child(work) == -signal.SIGKILL
    assert [(one["ending"], one["unjudged"]) for one in audit(tmp_path, "--forecast").report["sessions"]] == [
        ("live", 2)
    ]


def test_a_full_disk_loses_nothing_once_there_is_room(tmp_path):
    def work():
        manager = record(Manager(), tmp_path)
        with disk_full_at(500):
            assert whole_session(manager, "s")
        assert "calls are missing from the recording: a write failed with EFBIG" in audit(tmp_path).text
        whole_session(manager, "s")

    assert in_child(work) == 0
    assert endings(tmp_path) == [("s", "exported", 3)] * 2


def test_after_a_long_outage_live_sessions_start_again_in_a_new_file(tmp_path, monkeypatch):
    def work():
        manager = record(Manager(), tmp_path)
        with disk_full_at(0):
            send(manager, FIRST, "live")
            for _ in range(20):
                whole_session(manager, "lost")
        send(manager, CLEAN, "live")
        manager.get_trajectory("live", base_sample={})

    monkeypatch.setattr(file, "MAX_BACKLOG_BYTES", 100)
    assert in_child(work) == 0
    assert len(list(tmp_path.iterdir())) == 2
    status, _, report = audit(tmp_path)
    assert (status, [(one["sid"], one["trained"]) for one in report["sessions"]]) == (1, [("live", 3)])
    assert {one["rule"] for one in report["data_findings"]} == {"unrecorded"}


def test_a_path_that_cannot_be_written_is_one_warning(tmp_path, caplog):
    (tmp_path / "file").touch()
    assert whole_session(record(Manager(), tmp_path / "file" / "run"), "s") == whole_session(Manager(), "s")
    assert len(caplog.records) == 1


def test_it_is_light_on_a_training_process():
    program = (
        "import sys, trajspec_conformance as package; assert 'msgspec' not in sys.modules; package.record;"
        "assert not {'hypothesis', 'typer', 'rich', 'jinja2', 'pytest'} & sys.modules.keys()"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_agentcores_manager(tmp_path):
    gateway = pytest.importorskip("agentcore_rl_toolkit.rollout_gateway")
    manager = record(gateway.TrajectoryManager(), tmp_path)
    for line in (FIRST, turn("u1 a1 u2", "a2", [1, 2, 12], [20])):
        send(manager, line | {"turn": gateway.TurnRecord(**line["turn"])})
    manager.get_trajectory("s", base_sample=gateway.BaseTrace())
    assert audit(tmp_path).report["sessions"][0]["threshold"] == 0
    assert endings(tmp_path) == [("s", "exported", 3)]
