"""Probes at production scale, one dimension at a time."""

from collections.abc import Iterator

from attrs import evolve

from trajspec import Rule
from trajspec_conformance.adapters.protocol import Capabilities
from trajspec_conformance.cases import clients
from trajspec_conformance.cases.clients import Exchange, answered
from trajspec_conformance.cases.script import Script, ask, export, message, record, reset
from trajspec_conformance.trace import Line

BLOCK_SIZES = sorted([*(2**power for power in range(3, 14)), 100, 1000])
LONG_CONTEXT = 2**17 + 2**11
TURNS = 1100
BRANCHES = 300
SESSIONS = 1101
RAISED_LIMIT = 20_000


def block_boundaries() -> Iterator[Script]:
    """A comparison made in blocks goes wrong where one block meets the next."""
    for size in BLOCK_SIZES:
        for at in (size - 1, size, size + 1):
            yield _differing(f"blocks/prompt-differs-at-{at}", Rule.DRIFT_EARLY, size + 2, 2, at)
            yield _differing(f"blocks/output-starts-and-differs-at-{at}", Rule.DRIFT_REALIGN, at, 2, at)
            yield _differing(f"blocks/clean-up-to-{at}", Rule.DRIFT_CLEAN, at - 2, 2, None)
        yield _differing(f"blocks/output-ends-and-differs-at-{size}", Rule.DRIFT_REALIGN, size - 3, 4, size)
    # Two sessions with the same lengths and the same ends, which a memo keyed on those takes for one.
    alike = [line for at in (None, 1500) for line in _differing("", "", 3000, 2, at).lines[1:]]
    yield Script("blocks/alike-but-for-the-middle", ("isolated",), [reset(), *alike])
    for size in (8, 300, 9000):
        # The same tokens in another order: equal as a sum or a set, within any block.
        first = answered((clients.opening(0)[0], _tokens(size)), 0, 2)
        history, prompt = clients.continues(first, 0)
        prompt[2], prompt[3] = prompt[3], prompt[2]
        lines = [reset(), first.line(), answered((history, prompt), 1, 2).line(), export()]
        yield Script(f"blocks/two-of-{size}-swapped", (Rule.DRIFT_EARLY,), lines)


def production_sizes(capabilities: Capabilities) -> Iterator[Script]:
    yield _several_instances()
    yield from _long_histories()
    yield _differing("scale/long-output-realigned", Rule.DRIFT_REALIGN, 3, 9000, 4)
    yield _differing("scale/long-output-realigned-at-its-end", Rule.DRIFT_REALIGN, 3, 9000, 9002)
    yield from _huge_threshold()
    yield _wide_branching()
    yield _many_sessions()
    yield from _long_contexts()
    yield _many_turns(ends=3 if "branches" in capabilities.supports else 1)


def _tokens(count: int) -> list[int]:
    return ([*range(300, 551)] * (count // 251 + 1))[:count]


def _differing(name: str, rule: str, prompt: int, output: int, at: int | None) -> Script:
    first = answered((clients.opening(0)[0], _tokens(prompt)), 0, output)
    return Script(name, (rule,), [reset(), first.line(), _follower(first, at, 1).line(), export()])


def _follower(earlier: Exchange, differs_at: int | None, variant: int) -> Exchange:
    history, prompt = clients.continues(earlier, 0)
    if differs_at is not None:
        prompt[differs_at] += 1
    return answered((history, prompt), variant, 2)


def _long_contexts() -> Iterator[Script]:
    # Here the response region is long: one half is trained, and the other is a tool's result.
    first = answered(clients.opening(0), 0, LONG_CONTEXT // 2)
    history, prompt = clients.continues(first, 0)
    second = answered((history, prompt + _tokens(LONG_CONTEXT // 2)), 1, 2)
    calls = [exchange.line() for exchange in (first, second, _follower(second, len(second.tokens) - 1, 2))]
    yield Script("scale/long-context", (Rule.EXPORT_LAYOUT,), [reset(), *calls, export()])
    # Each turn forks from the one before it, so one session tries a difference at each depth.
    chain = [answered((clients.opening(0)[0], _tokens(LONG_CONTEXT)), 0, 2)]
    for variant, at in enumerate((2**17, 2**16, 7), 1):
        chain.append(_follower(chain[-1], at, variant))
    lines = [reset(), *(exchange.line() for exchange in chain), export(max_sample_tokens=len(chain[-1].tokens) - 1)]
    yield Script("scale/long-context-forks", (Rule.DRIFT_EARLY,), lines)
    for size in (10_000, 2**14, 2**15):
        yield _differing(f"blocks/prompt-differs-at-{size}", Rule.DRIFT_EARLY, size + 2, 2, size)


def _long_histories() -> Iterator[Script]:
    history = [message("user", f"message {number}") for number in range(900)]
    first = answered((history, [1]), 0, 2)
    yield Script("scale/deep-within-the-stack", (Rule.EXPORT_ANY_DEPTH,), [reset(), first.line(), export()])
    for at in (0, 451, 898):
        later, prompt = clients.continues(first, 0)
        later[at] = message("user", "edited")
        lines = [reset(recursion_limit=RAISED_LIMIT), first.line(), answered((later, prompt), 1, 2).line(), export()]
        yield Script(f"scale/long-history-differs-at-{at}", (Rule.MATCH_DIFFERENT,), lines)


def _many_turns(ends: int) -> Script:
    """One tool loop in which each kind of event comes many times, and that ends in branches. Written with `extends`."""
    calls = [record([message("user", "loop")], message("assistant", "step 0"), [1], [500])]
    calls[0]["turn"]["ill_formed"] = True
    messages, tokens = 2, 2
    for number in range(1, TURNS):
        forks, realigns, rewrites = number < 140 and number % 2, number % 3 == 0, number % 16 == 0
        added = [message("assistant", "rewritten")] * rewrites + [message("tool", "ok")] * (number % 50 == 0)
        messages, tokens = messages - rewrites, 0 if forks else tokens - realigns
        extends = {"turn": number, "messages": messages, "tokens": tokens}
        reply = message("assistant", f"step {number}")
        calls.append(record(added, reply, [2000 + number], [500 + number], extends=extends))
        messages, tokens = messages + len(added) + 1, tokens + 2
    for number in range(ends):
        extends = {"turn": TURNS, "messages": messages, "tokens": tokens}
        calls.append(record([message("user", f"end {number}")], reply, [number], [9], extends=extends))
    lines = [reset(recursion_limit=RAISED_LIMIT), *calls, ask("status"), ask("tree"), export()]
    return Script("scale/many-turns", (Rule.EXPORT_ANY_DEPTH, Rule.SESSION_STATUS), lines)


def _wide_branching() -> Script:
    """Afterwards the client goes back to old, middling and new branches, and does each thing that it can there."""
    trunk = answered(clients.opening(0), 0, 2)
    branches = [answered(clients.continues(trunk, number), number + 1, 1) for number in range(BRANCHES)]
    retries = [answered(clients.retries(trunk, 0), number + 1, 1) for number in range(BRANCHES // 4)]
    equal_retries = [evolve(branches[9], output=retry.output) for retry in retries]
    revisits = [
        answered(behaviour(branches[start + offset], 0), 0, 1)
        for start in (0, BRANCHES // 2, BRANCHES - 4)
        for offset, behaviour in enumerate((clients.continues, clients.rewrites, clients.drifts, clients.retries))
    ]
    followers = [_follower(earlier, None, 0) for earlier in (retries[-1], equal_retries[-1])]
    calls = [exchange.line() for exchange in (trunk, *branches, *retries, *equal_retries, *revisits, *followers)]
    return Script("scale/wide-branching", (), [reset(), *calls, ask("tree"), export(reward=1.0)])


def _many_sessions() -> Script:
    firsts = {f"session-{number}": answered(clients.opening(0), number, 1) for number in range(SESSIONS)}
    lines: list[Line] = [reset(), *(first.line(sid=sid) for sid, first in firsts.items())]
    for sid, first in list(firsts.items())[::25]:
        lines += [_follower(first, None, 0).line(sid=sid), ask("status", sid), export(sid)]
    return Script("scale/many-sessions", ("isolated",), lines)


def _huge_threshold() -> Iterator[Script]:
    first = answered(clients.opening(0), 0, 9000)
    for behaviour, rule in ((clients.drifts, Rule.DRIFT_REALIGN), (clients.rewrites, Rule.REWRITE_SHORT)):
        calls = [first.line(), answered(behaviour(first, 0), 1, 9000).line()]
        lines = [reset(fork_threshold_tokens=10**9), *calls, export(max_sample_tokens=10**9)]
        yield Script(f"scale/huge-threshold-{behaviour.__name__}", (rule,), lines)


def _several_instances() -> Script:
    first = answered(clients.opening(0), 0, 3)
    settings: list[Line] = [{"fork_threshold_tokens": limit} for limit in (2, 0, 4, 3)] + [{}]
    lines = [reset(manager=number, **setting) for number, setting in enumerate(settings)]
    drifted = answered(clients.drifts(first, 0), 1, 2)
    for line in (
        first.line(),
        drifted.line(),
        answered(clients.rewrites(drifted, 0), 2, 1).line(),
        ask("status"),
        export(),
    ):
        lines += [line | {"manager": number} for number in range(len(settings))]
    return Script("scale/several-instances", ("isolated",), lines)
