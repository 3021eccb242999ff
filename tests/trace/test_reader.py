import codecs
import gc
import gzip
import json
import lzma
import tracemalloc
import zlib
from itertools import chain
from math import nan

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.audit.support import CLEAN, DATA, FIRST, REALIGNING, answered, audit, export, run, sample, turn
from trajspec_conformance import CannotJudge
from trajspec_conformance.audit.account import Options
from trajspec_conformance.audit.run import audit_files
from trajspec_conformance.trace import expansion, reader
from trajspec_conformance.trace.encoding import as_json_lines

TRACE = (DATA / "sessions" / "strip-eos-openai.jsonl").read_bytes()
COMPACT = turn("u2", "a2", [3], [20], extends={"turn": 1, "messages": 2, "tokens": 4})
ANSWERED = export(sample([1, 2, 10, 11, 3, 20], [1, 1, 0, 1]))


def encoded(*lines):
    return as_json_lines(lines).encode()


@pytest.fixture
def read(tmp_path):
    def numbers_and_warnings(data):
        (path := tmp_path / "trace").write_bytes(data)
        warnings = []
        return [number for number, _ in reader.read_trace(path, warnings.append)], warnings

    return numbers_and_warnings


FORMS = {
    "byte-order mark": codecs.BOM_UTF8 + TRACE,
    "byte-order mark and a blank line": codecs.BOM_UTF8 + b"\r\n" + TRACE,
    "CRLF": TRACE.replace(b"\n", b"\r\n"),
    "blank lines": TRACE.replace(b"\n", b"\n \t\n\n"),
    "no final newline": TRACE.rstrip(),
    "gzip under a plain name": gzip.compress(TRACE),
    "gzip in two members": gzip.compress(TRACE[:999]) + gzip.compress(TRACE[999:]),
    "unknown fields": TRACE.replace(b'"sid":', b'"at":[1],"sid":').replace(b'"turn":{', b'"turn":{"replay":null,'),
    "no reset": TRACE.partition(b"\n")[2],
    "torn": TRACE + b'{"op":"record_turn","sid":"ne',
    "torn, with a newline": TRACE + b'{"op":"record_turn","sid":"ne\n\n',
    "torn into zeros": TRACE + b'{"op":' + bytes(500),
    "gzip without its end": gzip.compress(TRACE)[:-5],
}


@pytest.mark.parametrize("form", FORMS)
def test_the_form_of_a_file_changes_nothing(tmp_path, form):
    (path := tmp_path / "trace.jsonl").write_bytes(FORMS[form])
    status, _, report = audit(path)
    assert (status, report["totals"]) == (0, audit(TRACE).report["totals"])
    assert len(report["notes"]) == ("torn" in form or "its end" in form)
    assert run("replay", path).status == 0


def test_gzip_on_standard_input(run_trajspec, tmp_path):
    (tmp_path / "data").write_bytes(gzip.compress(TRACE))
    with (tmp_path / "data").open("rb") as stream:
        assert "102 tokens sampled = 15 trained" in run_trajspec("audit", "-", stdin=stream).stdout


def test_interleaved_sessions_keep_their_own_extends():
    other = [turn("u9", "a1", [5, 6], [10, 11], sid="t"), COMPACT | {"sid": "t"}, export(sid="t")]
    other = answered(*other)
    status, _, report = audit(list(chain(*zip([FIRST, COMPACT, ANSWERED], other, strict=True))))
    assert (status, [one["trained"] for one in report["sessions"]]) == (0, [3, 3])


def test_a_line_cut_anywhere_is_torn(read):
    metadata = {"text": 'é😀"\\\x01', "values": [True, False, None, -1.5e-30, nan, float("-inf")]}
    for ensure_ascii in (True, False):
        last = json.dumps({"op": "reset", "metadata": metadata}, ensure_ascii=ensure_ascii).encode()
        for length in range(1, len(last)):
            for end in (b"", b"\n"):
                numbers, warnings = read(encoded(FIRST) + last[:length] + end)
                assert numbers == [1] and ":2: the last line is torn" in warnings[0]


def test_a_gzip_cut_anywhere_gives_its_whole_lines(read):
    packed = gzip.compress(encoded(FIRST, CLEAN, ANSWERED))
    for length in range(2, len(packed)):
        numbers, warnings = read(packed[:length])
        assert len(numbers) == zlib.decompressobj(31).decompress(packed[:length]).count(b"\n") and warnings


def nested(levels):
    return json.loads('{"a":' * levels + "1" + "}" * levels)


def by_reference(**extends):
    return export(sample([], []) | {"extends": {"turn": 1, "tokens": 4, "response": 2, "trains": [1]} | extends})


MALFORMED = {
    "2: not JSON": encoded(FIRST) + b'{"op":\n' + encoded(FIRST),
    "2: not JSON in UTF-8": encoded(FIRST) + b"Traceback\n",
    "2: not JSON in UTF-8, one object a line: Extra data": encoded(FIRST) + b'{"op":"reset"}x',
    "the file is in UTF-16": TRACE.decode().encode("utf-16"),
    "1: not JSON in UTF-8: the file is in UTF-16": TRACE.decode().encode("utf-16-be"),
    "in UTF-16; save it as UTF-8": gzip.compress(TRACE.decode().encode("utf-16-le")),
    "the file is compressed with zstd": b"\x28\xb5\x2f\xfd" + bytes(20),
    "the file is compressed with xz": lzma.compress(TRACE),
    "1: this is pretty-printed JSON": json.dumps(FIRST, indent=2).encode(),
    "pretty-printed JSON, or an array": json.dumps([FIRST], indent=2).replace("\n", "\r\n").encode(),
    "or an array; a trace has one object a line": json.dumps([FIRST]).encode(),
    "1: Object missing required field `prompt_messages`": encoded(
        {k: FIRST[k] for k in FIRST if k != "prompt_messages"}
    ),
    "1: turn: output_mask: expected one item": encoded(FIRST | {"turn": FIRST["turn"] | {"output_mask": [1]}}),
    "1: turn: output_mask: expected only 0": encoded(FIRST | {"turn": FIRST["turn"] | {"output_mask": [1, 2]}}),
    "1: turn: channels.a: expected one item": encoded(FIRST | {"turn": FIRST["turn"] | {"channels": {"a": "xy"}}}),
    "2: expect.samples[0].extends.turn: names call 2": encoded(FIRST, by_reference(turn=2)),
    "2: expect.samples[0].extends.tokens: is 5": encoded(FIRST, by_reference(tokens=5)),
    "2: expect.samples[0].extends.response: is 9": encoded(FIRST, by_reference(response=9)),
    "2: expect.samples[0].extends.trains: expected": encoded(FIRST, by_reference(trains=[1, 1])),
    "[0].extends.trains: expected valid calls": encoded(FIRST, by_reference(response=1)),
    "1: op: expected one of": encoded({"op": "train"}),
    "1: version: is 3": encoded({"op": "reset", "version": 3, "fork_threshold_tokens": "new"}),
    "1: turn.prompt_ids: expected token ids": encoded(turn("u1", "a1", [True], [2])),
    "1: turn.output_log_probs[0]: ": encoded(turn("u1", "a1", [1], [2], logprobs=[None])),
    "1: expect.samples[0].tokens: ": encoded(export(sample([-1], []))),
    "1: extends.turn: is 1": encoded(COMPACT),
    "3: extends.turn: is 1": encoded(FIRST, export(), COMPACT),
    "1: metadata: is nested more than 100 levels": encoded(FIRST | {"metadata": nested(101)}),
    "1: the line is nested more than 100 levels": b'{"op":' + b"[" * 200_000,
    "CRC check failed": gzip.compress(TRACE)[:-8] + bytes(8),
}


@pytest.mark.parametrize("message", MALFORMED)
@pytest.mark.parametrize("command", ["audit", "replay"])
def test_what_is_malformed_is_located(tmp_path, command, message):
    (path := tmp_path / "trace.jsonl").write_bytes(MALFORMED[message])
    status, text, _ = run(command, path)
    assert status == 2 and text.startswith(f"{path}:") and message in text


def test_nesting_at_the_limit_can_be_compared_and_shown(tmp_path):
    deep = [nested(100) | {"role": "assistant"}, nested(99) | {"role": "assistant"}]
    lines = [FIRST | {"response_message": deep[0]}, CLEAN | {"prompt_messages": [*FIRST["prompt_messages"], deep[1]]}]
    assert audit(answered(*lines, export()), "--html", tmp_path / "page.html").report["totals"]["lost"] == {
        "rewrite": 2
    }


def test_the_limit_on_a_line(read, monkeypatch):
    monkeypatch.setattr("trajspec_conformance.trace.lines.MAX_LINE_BYTES", 2**20)
    with pytest.raises(CannotJudge, match="1: the line is longer than 1 MiB"):
        read(gzip.compress(b" " * 2**21))


def test_the_limit_on_gzip(read):
    with pytest.raises(CannotJudge, match="expands more than 100 times"):
        read(gzip.compress(b"\n" * 2**20) * 1000)


def repeats(count, sid="s"):
    again = turn("", "a1", [], [1], sid=sid, extends={"turn": 1, "messages": 1, "tokens": 100_000})
    return [turn("u1", "a1", [1] * 100_000, [1], sid=sid), *[again] * count]


def test_the_limit_on_extends_comes_before_the_memory_is_taken():
    whole = sample([], []) | {"extends": {"turn": 1, "tokens": 100_001, "response": 100_001}}
    tracemalloc.start()
    status, text, _ = audit([*repeats(0), export(*[whole] * 700)])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert status == 2 and "extends: the session expands past" in text and peak < 2**25


@pytest.mark.parametrize(("command", "count"), [("replay", 2700), ("audit", 43_000)])
def test_the_limit_on_the_tokens_of_a_session(tmp_path, command, count):
    (path := tmp_path / "trace.jsonl").write_bytes(encoded(*repeats(count)))
    status, text, _ = run(command, path)
    assert status == 2 and "extends: the session expands past" in text


def test_a_file_that_grows_while_it_is_read_is_torn(tmp_path):
    data, warnings = encoded(FIRST, CLEAN, ANSWERED), []
    (path := tmp_path / "trace.jsonl").write_bytes(data[: len(encoded(FIRST)) + 30])

    def read_as_it_grows(text):
        path.write_bytes(data) if not text.endswith(b"\n") else None
        return reader.read_operation(text)

    assert [number for number, _, _ in reader.read_lines(path, warnings.append, read_as_it_grows)] == [1]
    assert ":2: the last line is torn" in warnings[0]


def test_the_limit_on_extends_counts_live_sessions_only(read, monkeypatch):
    monkeypatch.setattr(reader, "WHEN_SPELLED_OUT", expansion.TokenLimits(2**28, 250_000))
    assert not read(encoded(*repeats(2), export(), *repeats(2), {"op": "reset"}, *repeats(2)))[1]
    with pytest.raises(CannotJudge, match="5: extends: the live sessions expand past"):
        read(encoded(*repeats(2), *repeats(2, "t")))


def test_memory_does_not_follow_the_length_of_the_file(tmp_path, monkeypatch):
    lines = [line | {"sid": f"s{number}"} for number in range(500) for line in (FIRST, COMPACT, ANSWERED)]
    (path := tmp_path / "trace").write_bytes(encoded(*lines))
    held = []
    monkeypatch.setattr("trajspec_conformance.audit.run.BATCH_BYTES", 1)
    monkeypatch.setattr("trajspec_conformance.audit.run.BATCHES_WITHOUT_WORKERS", None)
    tracemalloc.start()
    for number, _ in enumerate(audit_files([path], Options())):
        if number in (90, 490):
            gc.collect()
            held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[1] - held[0] < 400 * 50


JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 6) | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["role", "turn"]), inner, max_size=2),
    max_leaves=4,
)
SEED = encoded(
    {"op": "reset", "fork_threshold_tokens": 5},
    FIRST,
    COMPACT,
    REALIGNING,
    ANSWERED | {"max_sample_tokens": 6},
    {"op": "record_turn", "sid": "s", "turn": FIRST["turn"] | {"output_mask": [1, 0], "channels": {"a": [1, 2]}}},
    export(
        by_reference()["expect"]["samples"][0] | {"reward": 1, "group_index": 1, "channels": {"a": [1, 2]}}, reward=1
    ),
)


def places(value):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    return [place for key in keys for place in [(value, key), *places(value[key])]]


@st.composite
def with_other_values(draw):
    lines = [json.loads(text) for text in SEED.splitlines()]
    for holder, key in draw(st.lists(st.sampled_from(places(lines)), min_size=1, max_size=3)):
        holder[key] = draw(JSON)
    return encoded(*lines)


@st.composite
def with_other_bytes(draw):
    data = draw(st.sampled_from([SEED, gzip.compress(SEED, mtime=0)]))
    start = draw(st.integers(0, len(data)))
    return data[:start] + draw(st.binary(max_size=4)) + data[start + draw(st.integers(0, 8) | st.just(len(data))) :]


@pytest.mark.parametrize("examples", [40, pytest.param(3000, marks=pytest.mark.slow)])
def test_any_damage_ends_in_a_verdict_or_a_located_refusal(tmp_path, examples):
    @settings(derandomize=True, max_examples=examples, deadline=None)
    @given(with_other_values() | with_other_bytes())
    def check(data):
        (path := tmp_path / "trace.jsonl").write_bytes(data)
        audited = audit(path, "--forecast", "--what-if", "0", "--html", tmp_path / "page.html")
        for status, text, _ in (audited, run("replay", path)):
            last_line = text.splitlines()[-1].removeprefix("trajspec: ")  # A note on torn data may come first.
            assert status in (0, 1) or last_line.startswith(f"{path}:") or "nothing to " in last_line
        if totals := audited.report and audited.report["totals"]:
            assert totals["sampled"] == totals["trained"] + sum(totals["lost"].values())

    check()
