"""What each model of the lifecycle makes of a script: for each line, the effects and the whole state, as JSON."""

import json
import subprocess
from typing import get_args

from tests.lean.answers import plain, respelled
from tests.lean.lifecycle_scripts import Next, step_or_stay
from trajspec import Sample, TurnRecord
from trajspec.lifecycle import Gateway, GatewaySession, Step, events, sessions
from trajspec.state import ROOT, Session

TAGGED = (*get_args(events.Event), *get_args(events.Effect))


def lean_steps(executable, script):
    lines = "".join(_line(line) + "\n" for line in script)
    process = subprocess.run([executable, "lifecycle"], input=lines, stdout=subprocess.PIPE, text=True, check=True)
    return process.stdout.splitlines()


def python_steps(script):
    gateways = []
    for line in script:
        result = step_or_stay(gateways[line.after], line.event) if isinstance(line, Next) else Step(line)
        gateways.append(result.gateway)
        yield result


def first_difference(script, of_lean):
    """In words, with the lines that lead to it. None if there is none."""
    agreed = set()
    for number, (lean, result) in enumerate(zip(of_lean, python_steps(script), strict=True)):
        # Most events change nothing, and writing a state is what takes time. Each gateway lives to the end of the loop.
        if (pair := (lean, id(result.gateway), result.effects)) in agreed:
            continue
        python = json.dumps({"gateway": result.gateway, "effects": result.effects}, default=_as_in_lean)
        if respelled(lean) != respelled(python):
            lines = map(_line, _leading_to(script, number))
            return "\n".join([*lines, f"Lean:   {respelled(lean)}", f"Python: {respelled(python)}"])
        agreed.add(pair)
    return None


def _leading_to(script, number):
    line = script[number]
    return [*_leading_to(script, line.after), line] if isinstance(line, Next) else [line]


def _line(line):
    if isinstance(line, Next):
        return json.dumps(line, default=_as_in_lean)
    settings = {name: getattr(line, name) for name in ("max_turns_per_sid", "handler_cancellation")}
    return json.dumps(settings | {"fork_threshold_tokens": line.manager.fork_threshold_tokens})


def _as_in_lean(value):
    fields = plain(value)
    match value:
        case Gateway():
            del fields["decode"]
            return fields | {"flights": [*value.flights.values()]}
        case GatewaySession():
            return fields | {"closer_waits": value.closer and sessions.wait_timeout(value.closer)}
        case Session():
            # Lean's merge lacks the two messages, which only a report shows.
            merges = [{"generation": merge.generation, "by_turn": merge.by_turn} for merge in value.merges]
            return {"tree": [_nested(value, ROOT)], "turn_count": value.turn_count, "merges": merges}
        case TurnRecord():
            del fields["prompt_tokens"], fields["completion_tokens"]
            return fields | {"output_mask": value.output_mask or [], "channels": value.channels or {}}
        case Sample():
            return fields | {"remove_sample": False}
    return fields | {"kind": type(value).__name__} if isinstance(value, TAGGED) else fields


def _nested(session, position):
    node = session.nodes[position]
    return plain(node) | {"children": [_nested(session, child) for child in node.children]}
