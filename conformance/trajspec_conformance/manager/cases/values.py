"""Probes with awkward values, and sweeps across each numeric boundary."""

from collections.abc import Iterator
from itertools import product
from math import inf, nan
from typing import Any

from trajspec import Rule
from trajspec.state import DEFAULT_THRESHOLD
from trajspec_conformance.check.finding import ISOLATED
from trajspec_conformance.manager import clients
from trajspec_conformance.manager.clients import TOOL_CALL, Exchange, answered
from trajspec_conformance.trace.builders import Message, drop, export, message, reset, status, tree
from trajspec_conformance.trace.case import Case
from trajspec_conformance.trace.editing import changed
from trajspec_conformance.trace.operations import Operation, RecordTurn
from trajspec_conformance.wire.capabilities import Capabilities

TOKEN_IDS = [0, 1, 2, 255, 256, 32_768, 65_535, 65_536, 128_009, 151_643, 151_645, 2**24 + 1, 2**31 - 1]
LOGPROBS = [0.0, -1.0000001192092896, -0.12345679104328156, -1e-30, -0.1, -87.33654, -1e30, -9999.0, 0.0]
REWARDS = [0, 1, -1.0, 0.1, 1 / 3, -2.75, 1e-12, 1000.5, 1e30]
IDS: list[object] = [0, 5, None, "r-1", "", 2**40]
LABELS = ["", " x ", 0, False, None, [], {"answer": [1, None]}, [message("user", "é")], "long " * 2000]
FINISH_REASONS = ["stop", "length", "abort", "tool_calls", "content_filter", "max_tokens", "error", "LENGTH", ""]
SESSION_IDS = ["", "default", "a", "A", "a ", "a/b", "a:1", "a-1", "1", "01", "\xe9", "e\u0301", "None", "__proto__"]
SESSION_IDS += ["x" * 300 + end for end in "01"] + [start + "x" * 300 for start in "01"]
# No key that an implementation might well add of its own, such as `sid`: which one then wins is not the point.
METADATA: dict[str, object] = {
    **{"zero": 0, "null": None, "empty": "", "no": False, "_private": 1, "nested": {"list": [1, {"deep": []}]}},
    **{"reward": 9, "status": "odd", "é": "日本"},
}
TOOL_FIELDS: list[Message] = [
    {"tool_calls": []},
    {"tool_calls": None},
    {"tool_calls": [{}]},
    {"tool_calls": {}},
    {"tool_calls": ""},
    {"tool_calls": TOOL_CALL},
    {"tool_calls": [TOOL_CALL, TOOL_CALL]},
    {"tool_calls": [{"type": "function", "function": {"name": "", "arguments": '{"cut": "of'}}]},
    {"tool_calls": [{"type": "function", "function": {"name": "run", "arguments": {"_raw_arguments": "{"}}}]},
    {"content": None, "tool_calls": [TOOL_CALL]},
    {"function_call": TOOL_CALL["function"]},
    {"content": [{"type": "tool_use", "name": "search", "input": {}}]},
    {"content": "<tool_call>search</tool_call>"},
]

FIRST = answered(clients.opening(0), 0, 2)
SECOND = answered(clients.continues(FIRST, 0), 1, 2)
FORKED = answered(clients.drifts(SECOND, 3), 2, 2)
SIBLING = answered(clients.continues(FIRST, 1), 3, 2)
THREE_SAMPLES = [FIRST, SECOND, FORKED, SIBLING]


def awkward_values() -> Iterator[Case]:
    for token in TOKEN_IDS:
        first = Exchange(FIRST.history, [token, 5, token], FIRST.reply, [token, 6, token])
        second = Exchange(SECOND.history, [*first.tokens, token], SECOND.reply, [token, token])
        yield _case(f"token-id/{token}", Rule.EXPORT_LAYOUT, first.call(), second.call(), export())
    for step in (1, 2**8, 2**16, 2**24):
        first = Exchange(FIRST.history, [2**24], FIRST.reply, [7])
        second = Exchange(SECOND.history, [2**24 + step, 7, 8], SECOND.reply, [9])
        yield _case(f"token-id/off-by-{step}", Rule.DRIFT_EARLY, first.call(), second.call(), export())
    first = Exchange(FIRST.history, [5], FIRST.reply, [1, 23])
    second = Exchange(SECOND.history, [5, 12, 3, 4], SECOND.reply, [9])
    yield _case("token-id/same-digits", Rule.DRIFT_REALIGN, first.call(), second.call(), export())
    yield _case("reply/empty-object", Rule.INTAKE_REPLY_LEAF, FIRST.call(response_message={}), tree(), export())
    for number, logprobs in enumerate([LOGPROBS, [0.0, 0.0], [-0.5, -0.5, -0.5], [-0.5, 2.0**-20]]):
        call = _with(answered(clients.opening(0), 0, len(logprobs)), output_log_probs=logprobs)
        yield _case(f"logprobs/{number}", Rule.EXPORT_LOGPROBS, call, export())
    for count, value in product((1, 3, 4, 5), (-0.5, 0.0)):  # The prompt has 3 tokens, and the whole turn 5.
        bad = _with(FIRST, output_log_probs=[value] * count)
        yield _case(
            f"logprobs/{count}-of-{value}-for-2", Rule.INTAKE_LOGPROB_COUNT, bad, status(), FIRST.call(), export()
        )
    yield from _export_arguments()
    yield from _flags()
    exchanges = [answered(clients.opening(0), number, 2) for number in range(len(SESSION_IDS))]
    operations = [exchange.call(sid=sid) for exchange, sid in zip(exchanges, SESSION_IDS, strict=True)]
    ends = [drop(sid) if at % 3 == 2 else export(sid) for at, sid in enumerate(SESSION_IDS)]
    checked = [one for end in ends for one in (status(end.sid), end)]
    yield _case("session-ids/nearly-alike", ISOLATED, *operations, *checked)


def loose_values() -> Iterator[Case]:
    """What Python's `json` writes, and a strict or double-based parser cannot take."""
    for number, logprobs in enumerate([[nan, -0.5], [-0.5, -inf], [inf, nan]]):
        calls = [_with(FIRST, output_log_probs=logprobs), SECOND.call(), SIBLING.call()]
        yield _case(f"loose/logprobs-{number}", Rule.EXPORT_LOGPROBS, *calls, export())
    base = {"index": 2**53 + 1, "group_index": 2**62 + 1, "prompt": "\ud83d"}
    yield _case("loose/base-sample", Rule.EXPORT_INHERITED, FIRST.call(), export(base_sample=base))


def _export_arguments() -> Iterator[Case]:
    calls = [exchange.call() for exchange in THREE_SAMPLES]
    for reward in REWARDS:
        yield _case(f"reward/{reward}", Rule.EXPORT_REWARD, *calls, export(reward=reward))
    for number, (index, rollout_id) in enumerate(product(IDS, IDS[:5])):
        base = {"index": index, "group_index": IDS[number % 4], "rollout_id": rollout_id}
        yield _case(
            f"ids/{index}-{rollout_id}", Rule.EXPORT_ROLLOUT_ID, *calls[::3], calls[0], export(base_sample=base)
        )
    for number, value in enumerate(LABELS):
        base = {"index": 1, "prompt": value, "label": LABELS[number - 1]}
        yield _case(f"prompt-and-label/{number}", Rule.EXPORT_INHERITED, *calls, export(base_sample=base))
    given: dict[str, dict[str, Any]] = {
        "none": {"base_sample": {}},
        "all": {"reward": 0.0, "extra_metadata": None, "max_sample_tokens": 0},
        "empty": {"extra_metadata": {}},
    }
    for name, arguments in given.items():
        yield _case(f"optional-arguments/{name}", Rule.EXPORT_METADATA, *calls, export(**arguments))
    noted = [
        changed(call, metadata=METADATA | {"call": number, "truncated": True, "merged_rewrite": "mine"})
        for number, call in enumerate(calls)
    ]
    rewrite = answered(clients.rewrites(SIBLING, 0), 4, 2).call(metadata={"rewriter": 1})
    yield _case("metadata/of-turns", Rule.INTAKE_METADATA, *noted, rewrite, tree(), export())
    same = dict.fromkeys(("request_id", "rid", "retry", "skip", "error", "sub_agent"), "same")
    alike = [changed(call, metadata=same) for call in calls]
    yield _case("metadata/never-read", Rule.INTAKE_METADATA, *alike, status(), export(extra_metadata=same))
    exports = [export(extra_metadata=METADATA), *calls, export(extra_metadata={"later": 1}), *calls, export()]
    yield _case("metadata/of-exports", Rule.EXPORT_METADATA, *calls, *exports)


def _flags() -> Iterator[Case]:
    for reason, last in product(FINISH_REASONS, (False, True)):
        operations = (
            [FIRST.call(), _with(SECOND, finish_reason=reason)] if last else [_with(FIRST, finish_reason=reason)]
        )
        operations += [] if last else [SECOND.call()]
        yield _case(f"finish-reason/{reason}-{'last' if last else 'first'}", Rule.FLAG_TRUNCATED, *operations, export())
    for number, fields in enumerate(TOOL_FIELDS):
        call = FIRST.call(response_message=message("assistant", "a") | fields)
        yield _case(f"tool-use/{number}", Rule.FLAG_USE_TOOL, call, export())
    for flagged, length in product(range(len(THREE_SAMPLES)), (2, 0)):
        exchanges: list[Exchange] = []
        for number, (behaviour, variant, parent) in enumerate(
            [(clients.retries, 0, 0), (clients.continues, 0, 0), (clients.drifts, 3, 1), (clients.continues, 1, 0)]
        ):
            earlier = exchanges[parent] if exchanges else FIRST
            plain = answered(behaviour(earlier, variant), number, length if number == flagged else 2)
            reply = message("assistant", "a", tool_calls=[TOOL_CALL]) if number == flagged else plain.reply
            exchanges.append(Exchange(plain.history, plain.prompt, reply, plain.output))
        operations = [exchange.call() for exchange in exchanges]
        operations[flagged] = _with(exchanges[flagged], ill_formed=True, finish_reason="length")
        for cap in (0, 5):
            name = f"flags/on-turn-{flagged + 1}-of-length-{length}-cut-at-{cap}"
            yield _case(name, Rule.FLAG_ILL_FORMED, *operations, export(max_sample_tokens=cap))


def boundaries(capabilities: Capabilities) -> Iterator[Case]:
    for cap in range(1, len(FORKED.tokens) + 2):
        calls = [exchange.call() for exchange in THREE_SAMPLES]
        yield _case(f"cut/at-{cap}", Rule.CUT_TRUNCATES, *calls, export(max_sample_tokens=cap, reward=2.0))
    settings: dict[str, dict[str, Any]] = {"omitted": {}, "null": {"fork_threshold_tokens": None}}
    settings |= {str(given): {"fork_threshold_tokens": given} for given in (1, 2, 100, 2500)}
    if "threshold" not in capabilities.supports:
        settings = {"fixed": {"fork_threshold_tokens": capabilities.fixed_threshold or None}}
    for name, setting in settings.items():
        limit = setting.get("fork_threshold_tokens") or DEFAULT_THRESHOLD
        for before, after in ((limit - 1, limit), (limit, limit - 1), (limit + 1, limit + 1), (limit - 1, limit - 1)):
            first = answered(clients.opening(0), 0, before)
            for behaviour in (clients.drifts, clients.rewrites):
                operations = [reset(**setting), first.call(), answered(behaviour(first, 0), 1, after).call(), export()]
                rules = () if setting.get("fork_threshold_tokens") else (Rule.THRESHOLD_DEFAULT,)
                yield Case(f"threshold/{name}-{behaviour.__name__}-{before}-{after}", rules, operations)


def _with(exchange: Exchange, **turn: object) -> RecordTurn:
    return exchange.call(turn=turn)


def _case(name: str, rule: str, *operations: Operation) -> Case:
    return Case(name, (rule,), [reset(), *operations])
