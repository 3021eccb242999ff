"""Probes for what must leave no mark: a session that has ended, and a call that was ignored or rejected.

The one that comes first is loud in every way, and the session that follows is quiet, so any carry-over shows.
"""

from collections.abc import Iterator
from itertools import product

from attrs import evolve

from trajspec import Rule
from trajspec_conformance.cases import clients
from trajspec_conformance.cases.clients import TOOL_CALL, Exchange, answered
from trajspec_conformance.cases.script import Script, ask, export, message, reset
from trajspec_conformance.trace import Line

THRESHOLD = 3
LOUD_EXPORT = export(
    base_sample={"index": 90, "group_index": 91, "rollout_id": 92, "prompt": "earlier", "label": "earlier"},
    reward=93.0,
    extra_metadata={"earlier": 94},
    max_sample_tokens=4,
)


def leftovers() -> Iterator[Script]:
    endings = {Rule.SESSION_DROP: ask("drop_session"), Rule.EXPORT_CONSUMES: LOUD_EXPORT}
    quiet = [exchange.line() for exchange in _chain(clients.continues)]
    checked = [ask("status"), ask("tree"), export()]
    moves = (clients.continues, clients.rewrites, clients.drifts, clients.retries)
    for (rule, ending), move in product(endings.items(), moves):
        loud = [*map(_loud, _chain(move)), ask("status"), ask("tree")]
        name = f"residue/{ending['op']}-after-{move.__name__}"
        yield _script(name, rule, *loud, ending, ask("status"), *quiet, *checked)
        yield _script(
            f"{name}-in-another-session", "isolated", *quiet[:2], *_elsewhere(*loud, ending), quiet[2], *checked
        )
    yield _script("residue/unknown-export", Rule.EXPORT_UNKNOWN, LOUD_EXPORT, *quiet, *checked)
    yield _script("residue/reset", "isolated", *loud, reset(fork_threshold_tokens=THRESHOLD), *quiet, *checked)

    call = _loud(_chain(clients.rewrites)[1])
    refused = {
        Rule.INTAKE_EMPTY_HISTORY: call | {"prompt_messages": []},
        Rule.INTAKE_LOGPROB_COUNT: call | {"turn": call["turn"] | {"output_log_probs": [-1.0]}},
    }
    for (rule, line), at in product(refused.items(), range(len(quiet) + 1)):
        yield _script(f"residue/{rule}-after-{at}-turns", rule, *quiet[:at], line, *quiet[at:], *checked)


def twins() -> Iterator[Script]:
    """Two sessions that differ in one thing, as the rollouts of a group do. A cache keyed on the rest mixes them."""
    calls = [exchange.line() for exchange in _chain(clients.continues)]
    base = {"index": 7, "group_index": 3, "prompt": "one", "label": "one"}
    first, turn = calls[0], calls[0]["turn"]
    in_turn: Line = {"prompt_ids": [1, 2, 11], "output_ids": [1000, 1002], "output_log_probs": [-0.25, -0.75]}
    others: dict[str, tuple[list[Line], Line]] = {
        name: ([first | {"turn": turn | {name: value}}, *calls[1:]], {}) for name, value in in_turn.items()
    }
    others["reply"] = [first | {"response_message": message("assistant", "reply 9")}, *calls[1:]], {}
    others |= {name: (calls, {"base_sample": base | {name: 8}}) for name in (*base, "rollout_id")}
    others |= {name: (calls, {name: value}) for name, value in (("reward", 2.0), ("max_sample_tokens", 7))}
    for name, (other_calls, changes) in others.items():
        one = [*calls, export(base_sample=base, reward=1.0)]
        other = [*other_calls, one[-1] | changes]
        side_by_side = [line for pair in zip(one, _elsewhere(*other), strict=True) for line in pair]
        yield _script(f"twins/{name}-in-turn", "isolated", *one, *other, ask("drop_session"))
        yield _script(f"twins/{name}-side-by-side", "isolated", *side_by_side)


def _chain(move: clients.Behaviour) -> list[Exchange]:
    first = answered(clients.opening(0), 0, 2)
    second = answered(move(first, 0), 1, 2)
    return [first, second, answered(move(second, 0), 2, 2)]


def _loud(exchange: Exchange) -> Line:
    """Every assistant message calls a tool, in the history too, so that a reply still matches its echo."""
    *history, reply = (
        one | {"tool_calls": [TOOL_CALL]} if one["role"] == "assistant" else one for one in exchange.echo
    )
    line = evolve(exchange, history=history, reply=reply).line(metadata={"earlier": 95})
    return line | {"turn": line["turn"] | {"finish_reason": "length", "ill_formed": True}}


def _elsewhere(*lines: Line) -> list[Line]:
    return [line | {"sid": "other"} for line in lines]


def _script(name: str, rule: str, *lines: Line) -> Script:
    return Script(name, (rule,), [reset(fork_threshold_tokens=THRESHOLD), *lines])
