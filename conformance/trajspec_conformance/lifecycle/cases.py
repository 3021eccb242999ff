"""The fixed schedules: the specification's examples, those of `lifecycle.schedules`, and two generated families."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from trajspec_conformance.cases.script import Script
from trajspec_conformance.lifecycle.differences import OF_ONE_FIELD, RANKING
from trajspec_conformance.lifecycle.notation import move, parse_schedules
from trajspec_conformance.lifecycle.world import World
from trajspec_conformance.spec_text import examples
from trajspec_conformance.trace import Line
from trajspec_conformance.trace.codec import validate
from trajspec_conformance.trace.operations import Reset
from trajspec_conformance.trace.schedule import GatewayOperation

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


@cache
def golden_schedules() -> list[Script]:
    texts = (*examples("schedule"), Path(__file__).with_name("lifecycle.schedules").read_text(encoding="utf-8"))
    return sorted((case for text in texts for case in parse_schedules(text)), key=_generality)


def races() -> Iterator[Script]:
    """A second turn is in flight. Then each race's moves come in every order in which each of them does something."""
    for name, moves in RACES.items():
        for setting in ("true", "false"):
            for stream in (False, True):
                opening = [move(f"reset handler_cancellation={setting}"), *map(move, FIRST_TURN)]
                opening.append(move("request b u:hi a:ok u:go", stream=stream))
                for number, lines in enumerate(_orders(opening, specified(opening), [*map(move, moves)])):
                    yield Script(f"race/{name}-cancellation-{setting}-stream-{stream}-{number}".lower(), (), lines)


def bystanders() -> Iterator[Script]:
    """A session has every kind of state. Something happens beside it, and then each kind is looked at."""
    for name, disturbance in DISTURBANCES.items():
        moves = re.split(r"; |\n", f"{BYSTANDER}; {disturbance}; {BYSTANDER_CHECKS}")
        yield Script(f"bystander/{name}", (), [*map(move, moves)])


def ending(played: Sequence[Line]) -> Iterator[Line]:
    """Brings out whatever the gateway still holds: calls that wait, generations that run on, and turns."""
    sids = dict.fromkeys(line["sid"] for line in played if "sid" in line)
    unanswered = {line["id"] for line in played if line["op"] == "request"}
    unanswered -= {line["id"] for line in played if line["op"] in ("generate", "fail")}
    yield from (move(f"finish end-{sid}", sid=sid, wait_timeout=1) for sid in sids)
    yield move("advance 30")
    yield from (move(f"generate {name} late") for name in sorted(unanswered))
    yield from (move(f"finish again-{sid}", sid=sid) for sid in sids)


def specified(lines: Sequence[Line], world: World | None = None) -> World:
    """The model after these lines."""
    for operation in (validate(line).operation for line in lines):
        if isinstance(operation, Reset):
            world = World.after(operation)
        elif world and isinstance(operation, GatewayOperation):
            world = next(world.successors(operation))
    assert world
    return world


def _orders(lines: list[Line], world: World, moves: list[Line]) -> Iterator[list[Line]]:
    after = [(one, specified([one], world)) for one in moves]
    useful = [(one, later) for one, later in after if later.gateway != world.gateway or later.due]
    for one, later in useful:
        yield from _orders([*lines, one], later, [other for other in moves if other is not one])
    if not useful:
        yield [*lines, *ending(lines)]


def _generality(case: Script) -> tuple[int, bool, int]:
    """A case runs after those of every rule that it leans on, so the first to fail is about the broken rule."""
    leans_on = {rule for rules in specified(case.lines).applied.values() for rule in rules} - OF_ONE_FIELD
    leans_on.update(case.rules)
    highest = max(RANKING.index(rule) for rule in leans_on if rule in RANKING)
    return highest, case.rules[0] != RANKING[highest], len(case.lines)
