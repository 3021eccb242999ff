"""The state diagram of spec/09-lifecycle.md, from the model: python -m tests.tools.diagram"""

from collections import defaultdict

from tests.lifecycle.interleavings import moves
from trajspec.lifecycle import Gateway, events

SETTINGS = ({}, {"handler_cancellation": False}, {"max_turns_per_sid": 0})
OUTCOMES = {200: "recorded", 429: "refused", 503: "refused"}


def stage(gateway, name):
    flight = gateway.flights.get(name)
    return flight and ("delivering" if flight.call else "generating") + ("_gone" if flight.client_gone else "")


def edges():
    """For each of the two machines: (from, to), and the events that lead there."""
    session, request = defaultdict(set), defaultdict(set)
    for move in (move for settings in SETTINGS for move in moves(Gateway(repr, **settings), 3, 1, 1)):
        if move.is_idle:
            continue
        event, after = type(move.event).__name__, move.step.gateway
        phases = move.gateway.session("s").phase.value, after.session("s").phase.value
        if phases[0] != phases[1] or isinstance(move.event, events.TimeOut):
            session[phases].add(event)
        statuses = {effect.id: effect.status for effect in move.effects(events.Respond)}
        for name in {*move.gateway.flights, *after.flights, *statuses}:
            old = stage(move.gateway, name) or "[*]"
            new = stage(after, name) or OUTCOMES.get(statuses.get(name), "not_recorded")
            if old != new:
                request[old, new].add(event)
    return session, request


def diagram():
    blocks = []
    for machine, start in zip(edges(), (["    [*] --> new"], []), strict=True):
        arrows = (f"    {old} --> {new}: {', '.join(sorted(names))}" for (old, new), names in sorted(machine.items()))
        blocks.append("\n".join(["```mermaid", "stateDiagram-v2", *start, *arrows, "```"]))
    return "A session:\n\n{}\n\nA request:\n\n{}\n".format(*blocks)


if __name__ == "__main__":
    print(diagram(), end="")
