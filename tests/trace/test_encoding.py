"""An operation is written as it was read, and `extends` loses nothing."""

import json

import pytest

from tests.audit.support import DATA, FIRST, export
from trajspec import JsonObject, Tokens
from trajspec_conformance.trace import builders
from trajspec_conformance.trace.decoding import decode_operation
from trajspec_conformance.trace.editing import changed, without
from trajspec_conformance.trace.encoding import CompactEncoder, request_line, trace_line
from trajspec_conformance.trace.json_text import as_ascii, parse
from trajspec_conformance.trace.plain import dumps
from trajspec_conformance.trace.reader import read_trace
from trajspec_conformance.trace.resolving import Resolver


def as_text(line):
    return json.loads(dumps(line))


@pytest.mark.parametrize(
    "line",
    [
        FIRST,
        FIRST | {"manager": 0, "metadata": None, "turn": FIRST["turn"] | {"ill_formed": False}},
        FIRST | {"turn": {"prompt_ids": [], "output_ids": [], "finish_reason": ""}, "expect": {"rejected": True}},
        export(),
        export(reward=0.0, extra_metadata=None, max_sample_tokens=0, base_sample={"index": None, "prompt": ""}),
        {"op": "reset", "version": 1, "fork_threshold_tokens": None, "gateway": {"handler_cancellation": True}},
        {"op": "request", "id": "a", "messages": [{"role": "user", "content": "hi"}], "stream": False, "sampling": {}},
    ],
)
def test_what_is_left_out_stays_left_out_and_a_default_that_is_given_stays_given(line):
    assert as_text(trace_line(decode_operation(line))) == line


def test_a_line_cannot_say_which_of_its_fields_are_spelled_out():
    assert as_text(request_line(decode_operation(export(spelled_out=["reward"])))) == export()


def test_editing_keeps_track_of_what_is_written():
    request = changed(builders.export(base_sample={}), reward=0.0, base_sample={"label": None})
    assert as_text(request_line(request)) == export(reward=0.0, base_sample={"label": None})
    assert as_text(request_line(without(request, "reward", "metadata"))) == export(base_sample={"label": None})


def test_compact_lines_read_back_as_the_same_text():
    operations = [one for path in sorted((DATA / "sessions").iterdir()) for _, one in read_trace(path, pytest.fail)]
    history = [{"role": "user", "content": {"a": 1, "b": 2}}, {"role": "user", "content": {"b": 2.0, "a": 1}}]
    operations += [builders.record([message], None, range(100), [1]) for message in history]
    compact = [*map(as_text, map(CompactEncoder(least_saving=50).trace_line, operations))]
    assert sum("extends" in line for line in compact) > 50 and "extends" in compact[-1]
    read_back = map(Resolver().whole, map(decode_operation, compact))
    assert [dumps(trace_line(one)) for one in read_back] == [dumps(trace_line(one)) for one in operations]


@pytest.mark.parametrize("value", [float("nan"), float("-inf"), "\ud83d", "é", None, 2**70, 1e30, 1.0, -0.0, "\n"])
def test_a_request_is_ascii_and_says_what_json_would(value):
    line = {"said": JsonObject({"b": [value], "a": 1}), "ids": Tokens.of([2**64 - 1])}
    assert as_ascii(line).isascii() and repr(parse(as_ascii(line))) == repr(json.loads(dumps(line)))
