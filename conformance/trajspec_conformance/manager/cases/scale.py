"""Probes at production scale, one dimension at a time."""

from collections.abc import Iterator

from attrs import evolve

from trajspec import JsonObject, Rule, Tokens
from trajspec_conformance.check.finding import ISOLATED
from trajspec_conformance.manager import clients
from trajspec_conformance.manager.clients import Exchange, answered
from trajspec_conformance.trace.builders import export, message, record, reset, status, tree
from trajspec_conformance.trace.case import Case
from trajspec_conformance.trace.editing import changed
from trajspec_conformance.trace.operations import Operation
from trajspec_conformance.wire.capabilities import Capabilities

BLOCK_SIZES = sorted([*(2**power for power in range(3, 14)), 100, 1000])
LONG_CONTEXT = 2**17 + 2**11
TURNS = 1100
BRANCHES = 300
SESSIONS = 1101
RAISED_LIMIT = 20_000


def block_boundaries() -> Iterator[Case]:
    """A comparison made in blocks goes wrong where one block meets the next."""
    for size in BLOCK_SIZES:
        for at in (size - 1, size, size + 1):
            yield _differing(f"blocks/prompt-differs-at-{at}", Rule.DRIFT_EARLY, size + 2, 2, at)
            yield _differing(f"blocks/output-starts-and-differs-at-{at}", Rule.DRIFT_REALIGN, at, 2, at)
            yield _differing(f"blocks/clean-up-to-{at}", Rule.DRIFT_CLEAN, at - 2, 2, None)
        yield _differing(f"blocks/output-ends-and-differs-at-{size}", Rule.DRIFT_REALIGN, size - 3, 4, size)
    # Two sessions with the same lengths and the same ends, which a memo keyed on those takes for one.
    alike = [one for at in (None, 1500) for one in _differing("", "", 3000, 2, at).operations[1:]]
    yield Case("blocks/alike-but-for-the-middle", (ISOLATED,), [reset(), *alike])
    for size in (8, 300, 9000):
        # The same tokens in another order: equal as a sum or a set, within any block.
        first = answered((clients.opening(0)[0], _tokens(size)), 0, 2)
        history, prompt = clients.continues(first, 0)
        prompt[2], prompt[3] = prompt[3], prompt[2]
        operations = [reset(), first.call(), answered((history, prompt), 1, 2).call(), export()]
        yield Case(f"blocks/two-of-{size}-swapped", (Rule.DRIFT_EARLY,), operations)


def production_sizes(capabilities: Capabilities) -> Iterator[Case]:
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


def _differing(name: str, rule: str, prompt: int, output: int, at: int | None) -> Case:
    first = answered((clients.opening(0)[0], _tokens(prompt)), 0, output)
    return Case(name, (rule,), [reset(), first.call(), _follower(first, at, 1).call(), export()])


def _follower(earlier: Exchange, differs_at: int | None, variant: int) -> Exchange:
    history, prompt = clients.continues(earlier, 0)
    if differs_at is not None:
        prompt[differs_at] += 1
    return answered((history, prompt), variant, 2)


def _long_contexts() -> Iterator[Case]:
    # Here the response region is long: one half is trained, and the other is a tool's result.
    first = answered(clients.opening(0), 0, LONG_CONTEXT // 2)
    history, prompt = clients.continues(first, 0)
    second = answered((history, prompt + _tokens(LONG_CONTEXT // 2)), 1, 2)
    calls = [exchange.call() for exchange in (first, second, _follower(second, len(second.tokens) - 1, 2))]
    yield Case("scale/long-context", (Rule.EXPORT_LAYOUT,), [reset(), *calls, export()])
    # Each turn forks from the one before it, so one session tries a difference at each depth.
    chain = [answered((clients.opening(0)[0], _tokens(LONG_CONTEXT)), 0, 2)]
    for variant, at in enumerate((2**17, 2**16, 7), 1):
        chain.append(_follower(chain[-1], at, variant))
    operations = [
        reset(),
        *(exchange.call() for exchange in chain),
        export(max_sample_tokens=len(chain[-1].tokens) - 1),
    ]
    yield Case("scale/long-context-forks", (Rule.DRIFT_EARLY,), operations)
    for size in (10_000, 2**14, 2**15):
        yield _differing(f"blocks/prompt-differs-at-{size}", Rule.DRIFT_EARLY, size + 2, 2, size)


def _long_histories() -> Iterator[Case]:
    history = [message("user", f"message {number}") for number in range(900)]
    first = answered((history, [1]), 0, 2)
    yield Case("scale/deep-within-the-stack", (Rule.EXPORT_ANY_DEPTH,), [reset(), first.call(), export()])
    for at in (0, 451, 898):
        later, prompt = clients.continues(first, 0)
        later[at] = message("user", "edited")
        operations = [
            reset(recursion_limit=RAISED_LIMIT),
            first.call(),
            answered((later, prompt), 1, 2).call(),
            export(),
        ]
        yield Case(f"scale/long-history-differs-at-{at}", (Rule.MATCH_DIFFERENT,), operations)


def _many_turns(ends: int) -> Case:
    """One tool loop in which each kind of event comes many times, and that ends in branches."""

    def said(role: str, content: str) -> JsonObject:
        return JsonObject(message(role, content))  # Frozen once, and shared by every later history.

    history, reply = [said("user", "loop")], said("assistant", "step 0")
    calls = [record(history, reply, [1], [500], turn={"ill_formed": True})]
    for number in range(1, TURNS):
        forks, realigns, rewrites = number < 140 and number % 2, number % 3 == 0, number % 16 == 0
        history += [said("assistant", "rewritten") if rewrites else reply] + [said("tool", "ok")] * (number % 50 == 0)
        kept = calls[-1].turn.tokens[: 0 if forks else -1 if realigns else None]
        reply = said("assistant", f"step {number}")
        calls.append(record(history, reply, kept + Tokens.of([2000 + number]), [500 + number]))
    tokens = calls[-1].turn.tokens
    for number in range(ends):
        calls.append(record([*history, reply, said("user", f"end {number}")], reply, tokens + Tokens.of([number]), [9]))
    operations = [reset(recursion_limit=RAISED_LIMIT), *calls, status(), tree(), export()]
    return Case("scale/many-turns", (Rule.EXPORT_ANY_DEPTH, Rule.SESSION_STATUS), operations)


def _wide_branching() -> Case:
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
    calls = [exchange.call() for exchange in (trunk, *branches, *retries, *equal_retries, *revisits, *followers)]
    return Case("scale/wide-branching", (), [reset(), *calls, tree(), export(reward=1.0)])


def _many_sessions() -> Case:
    firsts = {f"session-{number}": answered(clients.opening(0), number, 1) for number in range(SESSIONS)}
    operations: list[Operation] = [reset(), *(first.call(sid=sid) for sid, first in firsts.items())]
    for sid, first in list(firsts.items())[::25]:
        operations += [_follower(first, None, 0).call(sid=sid), status(sid), export(sid)]
    return Case("scale/many-sessions", (ISOLATED,), operations)


def _huge_threshold() -> Iterator[Case]:
    first = answered(clients.opening(0), 0, 9000)
    for behaviour, rule in ((clients.drifts, Rule.DRIFT_REALIGN), (clients.rewrites, Rule.REWRITE_SHORT)):
        calls = [first.call(), answered(behaviour(first, 0), 1, 9000).call()]
        operations = [reset(fork_threshold_tokens=10**9), *calls, export(max_sample_tokens=10**9)]
        yield Case(f"scale/huge-threshold-{behaviour.__name__}", (rule,), operations)


def _several_instances() -> Case:
    first = answered(clients.opening(0), 0, 3)
    limits: list[dict[str, int]] = [{"fork_threshold_tokens": limit} for limit in (2, 0, 4, 3)] + [{}]
    operations: list[Operation] = [reset(manager=number, **limit) for number, limit in enumerate(limits)]
    drifted = answered(clients.drifts(first, 0), 1, 2)
    rewritten = answered(clients.rewrites(drifted, 0), 2, 1)
    for operation in (first.call(), drifted.call(), rewritten.call(), status(), export()):
        operations += [changed(operation, manager=number) for number in range(len(limits))]
    return Case("scale/several-instances", (ISOLATED,), operations)
