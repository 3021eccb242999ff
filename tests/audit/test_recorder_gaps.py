"""What a training process hands over is recorded as it is, or the recording says that it is not."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from math import nan
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.audit.recorded import Manager, disk_full_at, endings, in_child, lines_of, send, whole_session
from tests.audit.support import CLEAN, FIRST, REALIGNING, audit, run, sample, turn
from tests.conftest import ROOT
from tests.faults.harmless import row_per_call
from trajspec_conformance import FunctionAdapter, record
from trajspec_conformance.recorder import turn_taking
from trajspec_conformance.trace.reader import read_trace


def recording(path, to_rows):
    return record(FunctionAdapter(to_rows, name="made-up"), path).new_manager()


def test_a_disk_that_stays_full_is_no_pass(tmp_path):
    def work():
        manager = record(Manager(), tmp_path)
        whole_session(manager, "first")
        with disk_full_at(next(tmp_path.iterdir()).stat().st_size):
            for number in range(20):
                whole_session(manager, f"s{number}")
            del manager

    assert in_child(work) == 0
    status, text, report = audit(tmp_path)
    assert (status, report["totals"]["sessions"]) == (1, 1) and "calls are missing from the recording" in text


@pytest.mark.parametrize("room", [0, 50, 150])
def test_a_rank_that_could_write_nothing_is_no_pass(tmp_path, room):
    def work():
        with disk_full_at(room):
            whole_session(record(Manager(), tmp_path), "lost")

    whole_session(record(Manager(), tmp_path), "s")
    assert in_child(work) == 0
    assert endings(tmp_path, gaps=1) == [("s", "exported", 3)]


def test_what_waits_for_room_is_written_at_exit(tmp_path):
    program = (
        "import sys; from tests.audit.recorded import *; from trajspec_conformance import record\n"
        "manager = record(Manager(), sys.argv[1])\n"
        "with disk_full_at(900): [whole_session(manager, f's{number}') for number in range(9)]"
    )
    assert subprocess.run([sys.executable, "-c", program, tmp_path], cwd=ROOT, capture_output=True).returncode == 0
    assert len(endings(tmp_path)) == 9


def test_a_negative_placeholder_id_is_kept(tmp_path):
    manager = recording(tmp_path, row_per_call)
    send(manager, turn("u1", "a1", [1, -200, 2], [10]))
    manager.get_trajectory("s", base_sample={})
    status, _, report = audit(tmp_path)
    assert (status, report["totals"]["trained"]) == (0, 1)
    assert lines_of(next(tmp_path.iterdir()))[1]["turn"]["prompt_ids"] == [1, 2**64 - 200, 2]


def test_samples_under_an_unknown_name_are_no_pass(tmp_path):
    whole_session(recording(tmp_path, lambda _: [{"input_ids": [1, 2, 10], "loss_mask": [1, 1, 1]}]), "s")
    status, text, _ = audit(tmp_path)
    assert status == 2 and "a sample has no tokens or token_ids" in text
    whole_session(record(Manager(), tmp_path), "t")
    status, _, report = audit(tmp_path)
    assert (status, report["totals"]["trained"], report["totals"]["unjudged"]) == (1, 3, 3)


class Pixels(SimpleNamespace):
    def tobytes(self):
        return self.data


@pytest.mark.parametrize(
    "image",
    [
        bytes,
        lambda data: Pixels(data=b"same", getpalette=lambda: data),
        lambda data: Pixels(data=data),
        lambda data: SimpleNamespace(data=data),
    ],
)
def test_images_are_recorded_as_equal_only_if_they_are(tmp_path, image):
    manager = recording(path := tmp_path / "run.jsonl", row_per_call)
    for data in (b"cat", b"dog", b"cat"):
        send(manager, FIRST | {"prompt_messages": [{"role": "user", "content": [image(data)]}]})
    cat, dog, cat_again = (line["prompt_messages"] for line in lines_of(path)[1:])
    assert cat == cat_again != dog


def test_a_session_that_a_child_finishes_counts_once(tmp_path):
    def finish(manager):
        send(manager, CLEAN)
        manager.get_trajectory("s", base_sample={})

    send(manager := record(Manager(), tmp_path), FIRST)
    assert in_child(finish, manager) == in_child(manager.has_session, "s") == 0
    assert endings(tmp_path) == [("s", "exported", 3)]
    send(manager, REALIGNING)  # Now the parent has a session of its own.
    assert endings(tmp_path) == [("s", "exported", 3), ("s", "live", 0)]


def test_a_copy_that_a_child_drops_or_leaves_counts_nothing_twice(tmp_path):
    send(manager := record(Manager(), tmp_path), FIRST)
    assert in_child(manager.drop_session, "s") == in_child(send, manager, CLEAN) == 0
    manager.get_trajectory("s", base_sample={})
    totals = audit(tmp_path).report["totals"]
    assert (totals["trained"], totals["dropped"], totals["unjudged"]) == (2, 0, 1)


def test_a_childs_export_does_not_hide_that_its_parents_failed(tmp_path):
    send(manager := record(Manager(), tmp_path), FIRST)
    assert in_child(lambda: manager.get_trajectory("s", base_sample={})) == 0
    with pytest.raises(TypeError):
        manager.get_trajectory("s", base_sample={}, unknown=1)
    assert audit(tmp_path).report["totals"]["endings"] == {"exported": 1, "failed": 1}


def test_a_fork_in_the_middle_of_a_call_is_marked_if_the_child_goes_on(tmp_path):
    class Forking(Manager):
        def record_turn(self, sid, **call):
            super().record_turn(sid, **call)
            assert in_child(lambda: None) == 0
            assert sid == "quiet" or in_child(lambda: self.get_trajectory(sid, base_sample={})) == 0

    whole_session(manager := record(Forking(), tmp_path), "quiet")
    assert audit(tmp_path).status == 0
    send(manager, FIRST)
    assert "forked in the middle" in audit(tmp_path).text


@pytest.mark.parametrize("rotate", [Path.unlink, lambda path: os.truncate(path, 0)], ids=["gzip", "copytruncate"])
def test_recording_goes_on_after_a_rotation(tmp_path, rotate):
    send(manager := record(Manager(), path := tmp_path / "run.jsonl"), FIRST)
    shutil.copy(path, tmp_path / "run.jsonl.1")
    rotate(path)
    send(manager, CLEAN)
    manager.get_trajectory("s", base_sample={})
    assert endings(tmp_path) == [("s", "exported", 3)]


def test_a_file_system_that_shows_no_size_is_not_taken_for_a_rotation(tmp_path, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(os, "fstat", lambda _: SimpleNamespace(st_nlink=1, st_size=0))
        manager = record(Manager(), tmp_path)
        whole_session(manager, "s"), whole_session(manager, "t")
    assert endings(tmp_path) == [("s", "exported", 3), ("t", "exported", 3)]


def test_a_deadline_from_a_signal_reaches_the_caller(tmp_path):
    def expire(*_):
        raise LookupError("deadline")

    def work():
        signal.signal(signal.SIGALRM, expire)
        slow_to_read = SimpleNamespace(tolist=lambda: signal.raise_signal(signal.SIGALRM))
        with pytest.raises(LookupError, match="deadline"):
            recording(tmp_path, row_per_call).record_turn(
                "s", turn=FIRST["turn"], prompt_messages=slow_to_read, response_message=None
            )

    assert in_child(work) == 0


def test_a_managers_own_lock_causes_no_deadlock(tmp_path, monkeypatch):
    monkeypatch.setattr(turn_taking, "LONGEST_WAIT_SECONDS", 0.05)
    lock, waiting = threading.RLock(), threading.Event()

    class Locking(Manager):
        def record_turn(self, sid, **call):
            waiting.set()
            with lock:
                super().record_turn(sid, **call)

    manager = record(Locking(), tmp_path)
    with ThreadPoolExecutor(1) as pool, lock:
        call = pool.submit(send, manager, FIRST)
        assert waiting.wait(30) and not manager.has_session("s")
        manager.drop_session("s")
    call.result()
    whole_session(manager, "t")
    assert endings(tmp_path, gaps=1) == [("s", "unrecorded", 0), ("t", "exported", 3)]


def test_what_a_manager_does_to_itself_is_recorded_or_marked(tmp_path):
    class Evicting(Manager):
        def record_turn(self, sid, **call):
            super().record_turn(sid, **call)
            self.drop_session({"new": "old", "itself": "itself"}.get(sid, "nobody"))

    manager = record(Evicting(), tmp_path)
    send(manager, FIRST, "old"), whole_session(manager, "new"), send(manager, FIRST, "itself")
    assert endings(tmp_path, gaps=1) == [("itself", "unrecorded", 0), ("new", "exported", 3), ("old", "dropped", 0)]


def test_calls_without_messages(tmp_path):
    manager = recording(tmp_path, row_per_call)
    for call in (FIRST, CLEAN):
        manager.record_turn("s", turn=call["turn"], prompt_messages=None, response_message=None)
    manager.get_trajectory("s", base_sample={})
    status, _, report = audit(tmp_path)
    assert (status, report["totals"]["trained"], "complete" in report["not_judged"]) == (0, 3, False)


def test_an_image_is_read_once_however_many_calls_repeat_it(tmp_path):
    reads, manager = [], recording(tmp_path, row_per_call)
    history = [{"role": "user", "content": SimpleNamespace(tobytes=lambda: reads.append(1) or b"cat")}]
    for _ in range(3):
        manager.record_turn("s", turn=FIRST["turn"], prompt_messages=history, response_message=None)
    assert reads == [1]


def test_a_reward_of_none_is_a_finding(tmp_path):
    send(manager := record(Manager(), tmp_path), FIRST)
    manager.get_trajectory("s", base_sample={}, reward=None)
    (violation,) = audit(tmp_path).report["violations"]
    assert violation["law"] == "rewarded" and "the reward null" in violation["message"]


@pytest.mark.parametrize(("mask", "status"), [([1, 0], 0), ([1, 1], 1)])
def test_a_forks_output_mask_is_recorded(tmp_path, mask, status):
    manager = recording(tmp_path, lambda _: [sample([1, 2, 10, 11], mask)])
    send(manager, FIRST | {"turn": FIRST["turn"] | {"output_loss_mask": [1, 0]}})
    manager.get_trajectory("s", base_sample={})
    found, _, report = audit(tmp_path)
    assert (found, report["totals"]["lost"]) == (status, {"masked": 1})


def test_channels_and_a_removed_sample_are_recorded(tmp_path):
    row = sample([1, 2, 10, 11], [1, 1]) | {"channels": {"version": (4, 4)}, "remove_sample": True}
    manager = recording(path := tmp_path / "run.jsonl", lambda _: [row])
    send(manager, FIRST | {"turn": FIRST["turn"] | {"channels": {"version": (4, 5)}, "completion_tokens": 2}})
    manager.get_trajectory("s", base_sample={})
    _, (_, call), (_, export) = read_trace(path, print)
    assert (call.turn.channels, call.turn.completion_tokens) == ({"version": (4, 5)}, 2)
    assert (export.expect.samples[0].channels, export.expect.samples[0].remove_sample) == ({"version": (4, 4)}, True)


RIGHT = sample([1, 2, 10, 11, 3, 20], [1, 1, 0, 1])
EDITS = st.tuples(
    st.sampled_from(list(RIGHT)), st.integers(0, 6), st.integers(0, 2), st.lists(st.integers(0, 2), max_size=1)
)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(EDITS, max_size=3), st.integers(0, 3), st.sampled_from(["given", "given", "none", "nan"]))
def test_a_sample_is_read_back_with_whatever_fault_it_has(tmp_path_factory, edits, cut, logprobs):
    row = {name: values[: len(values) - cut] for name, values in RIGHT.items()}
    for name, at, removed, inserted in edits:
        row[name][at : at + removed] = inserted
    row["rollout_log_probs"] = {"given": row["rollout_log_probs"], "none": None, "nan": [nan] * 4}[logprobs]
    whole_session(recording(path := tmp_path_factory.mktemp("run") / "run.jsonl", lambda _: [row]), "s")
    *_, (_, export) = read_trace(path, print)
    (read,) = export.expect.samples
    assert (list(read.tokens), list(read.loss_mask)) == (row["tokens"], row["loss_mask"])
    given = row["rollout_log_probs"]
    assert repr(read.rollout_log_probs) == repr(given if given is None else tuple(float(one or 0) for one in given))


def test_a_right_sample_is_written_by_reference(tmp_path):
    whole_session(record(Manager(), path := tmp_path / "run.jsonl"), "s")
    (row,) = json.loads(path.read_text().splitlines()[-1])["expect"]["samples"]
    assert row["extends"] == {"turn": 2, "tokens": 6, "response": 4, "trains": [1, 2]}
    assert row["tokens"] == row["loss_mask"] == row["rollout_log_probs"] == []


def test_an_export_does_not_hold_up_another_session(tmp_path):
    exporting, served = threading.Event(), threading.Event()

    def waits_for_the_other(calls):
        exporting.set()
        assert served.wait(30)
        return row_per_call(calls)

    manager = recording(tmp_path, waits_for_the_other)
    with ThreadPoolExecutor(1) as pool:
        export = pool.submit(whole_session, manager, "slow")
        assert exporting.wait(30)
        send(manager, FIRST, "other")
        served.set()
        assert export.result()


@pytest.mark.slow
def test_a_thousand_turns_and_260_000_tokens(tmp_path):
    manager = record(
        SimpleNamespace(record_turn=lambda sid, **_: None, get_trajectory=lambda sid, **_: [row]), tmp_path
    )
    history, tokens = [], []
    for number in range(1000):
        history, tokens = [*history, {"role": "tool", "content": str(number)}], tokens + [number] * 200
        call = {"turn": {"prompt_ids": tokens, "output_ids": [7] * 60, "finish_reason": "stop"}}
        manager.record_turn("s", **call, prompt_messages=history, response_message={"role": "assistant"})
        history, tokens = [*history, {"role": "assistant"}], tokens + [7] * 60
    row = {"tokens": tokens, "loss_mask": ([0] * 200 + [1] * 60) * 1000}
    manager.get_trajectory("s", base_sample={})
    tracemalloc.start()
    status, _, report = audit(tmp_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (status, report["totals"]["trained"]) == (0, 60_000) and peak < 100 * 2**20
    assert "expands past" not in run("replay", tmp_path).text
