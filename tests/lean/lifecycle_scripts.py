"""The events on which the two models of the lifecycle are compared.

A script is a list of lines. A line is a fresh gateway, or an event and the number of the earlier line that it follows.
"""

import random

from attrs import frozen

from tests.lifecycle.interleavings import moves
from trajspec import BaseSample, ExportRequest, Manager, RejectedTurn
from trajspec.lifecycle import Gateway, Step, events, step
from trajspec_conformance.manager.export_laws import BROKEN_OFF, RAN_OUT

SIDS = ("first", "second", "third", "default")
IDS = ("a", "b", "c", "d")
"""Of requests, finishes and drops alike. They are few, so that they are reused."""
BUDGETS = (0, 1, 2, 4, 7, 12, 9000)
TIMEOUTS = (None, 0.0, 2.5, 6000.0)
ROLES = ("user", "user", "system", "tool", "assistant")
FINISH_REASONS = ("stop", "stop", "tool_calls", "STOP", "", *RAN_OUT, *BROKEN_OFF)
PARAMS = {
    "max_new_tokens": [0, 1, 3, 4095, 4096, 5000],
    "temperature": [0, 0.5],
    "top_k": [3, None],
    "stop": [["x"], []],
    "no_stop_trim": [False],
    "skip_special_tokens": [True],
}


@frozen
class Next:
    after: int
    event: events.Event


def decode(tokens):
    """As the Lean executable does."""
    return str(list(tokens))


def step_or_stay(gateway, event):
    """Python raises for a call that the manager rejects. In Lean that delivery changes nothing."""
    try:
        return step(gateway, event)
    except RejectedTurn:
        return Step(gateway)


def every_move(requests, closes, sessions, **settings):
    start = Gateway(decode, **settings)
    script, line_of = [start], {start: 0}
    for move in moves(start, requests, closes, sessions):
        script.append(Next(line_of[move.gateway], move.event))
        line_of.setdefault(move.step.gateway, len(script) - 1)
    return script


def one_long_turn():
    """Longer than any default limit. In the random runs it would make every later state large."""
    tokens = [*range(10_000)]
    run = [
        events.Arrive("a", "first", [{"role": "user"}] * 100, tokens, {}),
        events.Generate("a", tokens, [-0.5] * len(tokens), "stop", {"role": "assistant"}),
        events.Deliver("a"),
        events.Close("b", "first", ExportRequest(base_sample=BaseSample()), None),
        events.EndWait("first"),
    ]
    return [Gateway(decode), *(Next(after, event) for after, event in enumerate(run))]


def random_runs(count, length):
    script = []
    for dice in map(random.Random, range(count)):
        manager, cap = Manager(dice.choice([None, -1, 2, 3])), dice.choice([None, None, None, 0, 1, 3, 6])
        gateway, delivered = Gateway(decode, manager, cap, dice.random() < 0.5), []
        script.append(gateway)
        for number in range(length):
            event = _event(dice, gateway, delivered, progress=number / length)
            script.append(Next(len(script) - 1, event))
            result = step_or_stay(gateway, event)
            gateway = result.gateway
            delivered += [effect.call for effect in result.effects if getattr(effect, "call", None)]
    return script


def _event(dice, gateway, delivered, progress):
    """Mostly one that moves a request on. Sessions tend to open early and to close late, so that trees grow."""
    sid = "".join([*dice.choices(SIDS, [4, 2, 1, 1])[0]])  # A copy, as if parsed, so that `is` cannot pass for `==`.
    any_id = dice.choice(IDS)
    flying = dice.choice([*gateway.flights] * 4 + [any_id])
    weighted = [
        (12 if progress < 0.05 else 0.5, lambda: events.Open(sid, _params(dice), dice.choice(BUDGETS))),
        (6, lambda: _arrival(dice, any_id, sid, delivered)),
        (6, lambda: _answer(dice, flying)),
        (6, lambda: events.Deliver(flying)),
        (0.7, lambda: events.Fail(flying, dice.choice(["error", "lost", "silent"]))),
        (0.7, lambda: events.Disconnect(flying)),
        (0.05 + 4 * progress**4, lambda: events.Close(any_id, sid, _export(dice), dice.choice(TIMEOUTS))),
        (0.2 + 2 * progress**4, lambda: events.TimeOut(sid)),
        (0.2 + 6 * progress**4, lambda: events.EndWait(sid)),
    ]
    weights, makers = zip(*weighted, strict=True)
    return dice.choices(makers, weights)[0]()


def _params(dice):
    return {name: dice.choice(values) for name, values in PARAMS.items() if dice.random() < 0.3}


def _tokens(dice, most):
    return dice.choices([1, 2, 3], k=dice.randint(0, most))


def _message(dice, role):
    return {"role": role, "content": dice.choice(["x", "y", "é"])}


def _arrival(dice, name, sid, delivered):
    """It starts afresh, or goes on from a reply, which it may have rewritten or tokenized anew."""
    history, prompt = [], []
    earlier = [call for call in delivered if call.metadata["sid"] == sid]
    if earlier and dice.random() < 0.7:
        call = dice.choice(earlier[-3:])
        reply = call.response_message if dice.random() < 0.7 else _message(dice, "assistant")
        history = [*call.prompt_messages, reply]
        prompt = [*(call.turn.tokens if dice.random() < 0.7 else call.turn.prompt_ids)]
    history += [_message(dice, role) for role in dice.choices(ROLES, k=dice.choices([0, 1, 2], [1, 15, 4])[0])]
    return events.Arrive(name, sid, history, prompt + _tokens(dice, 3), _params(dice))


def _answer(dice, name):
    output = _tokens(dice, 4)
    logprobs = [-dice.random() for _ in range(dice.choices([len(output), 0, len(output) + 1], [20, 4, 1])[0])]
    reply = _message(dice, "assistant") | ({"tool_calls": [{"name": "f"}]} if dice.random() < 0.1 else {})
    return events.Generate(name, output, logprobs, dice.choice(FINISH_REASONS), reply)


def _export(dice):
    if dice.random() < 0.2:
        return None
    return ExportRequest(
        base_sample=BaseSample(index=dice.choice([None, 1]), group_index=dice.choice([None, "g"]), label=["l"]),
        reward=dice.choice([0.0, -1.5]),
        extra_metadata=dice.choice([None, {"task": "t"}]),
        max_sample_tokens=dice.choice([0, 0, 2]),
    )
