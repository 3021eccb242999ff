"""Generated schedules: every order of three races, and things that happen beside a busy session."""

import re
from collections.abc import Iterator, Sequence

from trajspec_conformance.lifecycle.oracle import World, specified_world
from trajspec_conformance.trace.case import Case
from trajspec_conformance.trace.notation.schedules import move
from trajspec_conformance.trace.operations import Operation
from trajspec_conformance.trace.schedule import Close, Fail, Generate, Open, Request

FIRST_TURN = ("open max_context_tokens=12", "request a u:hi", "generate a ok")
RACES = {
    "generate": ("finish f wait_timeout=1", "generate b abcdef", "disconnect b", "advance 1"),
    "fail": ("drop f wait_timeout=1", "fail b status=null", "disconnect b", "advance 1"),
    "overlap": ("finish f wait_timeout=1", "generate b abcdef held=true", "deliver b", "drop g wait_timeout=1"),
}

BYSTANDER = """reset max_turns_per_sid=3; finish x sid="closed"
open max_context_tokens=12 sampling_defaults={"top_k":3}; request a u:hi; generate a ok; request b u:hi a:ok u:go"""
BYSTANDER_CHECKS = """request y u:hi sid="closed"; request c u:yo; request d u:yo; open; finish f
fail c; generate b abcdef"""
IN_OTHER = 'open sid="t" max_context_tokens=9 sampling_defaults={"top_p":0.5}; request p u:hi sid="t"'
DISTURBANCES = {
    "second-open": "open",
    "long-pause": "advance 800",
    "closed-session": 'open sid="closed"; drop q sid="closed"; finish r sid="closed"',
    "turn-and-finish": f'{IN_OTHER}; generate p no; finish q sid="t" extra_metadata={{"of":"t"}}',
    "turn-and-drop": f'{IN_OTHER}; drop q sid="t"; generate p no',
    "timeout": f'{IN_OTHER}; finish q sid="t"; advance 5',
    "failures": f'{IN_OTHER}; fail p; request q u:hi sid="t"; fail q status=null',
    "disconnect": f"{IN_OTHER}; disconnect p",
    "cap": f"{IN_OTHER}; " + "; ".join(f'request {name} u:hi sid="t"' for name in "qrs"),
}


def races() -> Iterator[Case]:
    """A second turn is in flight. Then each race's moves come in every order in which each of them does something."""
    for name, moves in RACES.items():
        for setting in ("true", "false"):
            for stream in (False, True):
                opening = [move(f"reset handler_cancellation={setting}"), *map(move, FIRST_TURN)]
                opening.append(move("request b u:hi a:ok u:go", stream=stream))
                for number, order in enumerate(_orders(opening, specified_world(opening), [*map(move, moves)])):
                    yield Case(f"race/{name}-cancellation-{setting}-stream-{stream}-{number}".lower(), (), order)


def bystanders() -> Iterator[Case]:
    """A session has every kind of state. Something happens beside it, and then each kind is looked at."""
    for name, disturbance in DISTURBANCES.items():
        moves = re.split(r"; |\n", f"{BYSTANDER}; {disturbance}; {BYSTANDER_CHECKS}")
        yield Case(f"bystander/{name}", (), [*map(move, moves)])


def ending(played: Sequence[Operation]) -> Iterator[Operation]:
    """Brings out whatever the gateway still holds: calls that wait, generations that run on, and turns."""
    sids = dict.fromkeys(one.sid for one in played if isinstance(one, (Open, Request, Close)))
    unanswered = {one.id for one in played if isinstance(one, Request)}
    unanswered -= {one.id for one in played if isinstance(one, (Generate, Fail))}
    yield from (move(f"finish end-{sid}", sid=sid, wait_timeout=1) for sid in sids)
    yield move("advance 30")
    yield from (move(f"generate {name} late") for name in sorted(unanswered))
    yield from (move(f"finish again-{sid}", sid=sid) for sid in sids)


def _orders(played: list[Operation], world: World, moves: list[Operation]) -> Iterator[list[Operation]]:
    after = [(one, specified_world([one], world)) for one in moves]
    useful = [(one, later) for one, later in after if later.gateway != world.gateway or later.expected]
    for one, later in useful:
        yield from _orders([*played, one], later, [other for other in moves if other is not one])
    if not useful:
        yield [*played, *ending(played)]
