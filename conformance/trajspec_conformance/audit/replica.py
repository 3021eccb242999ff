"""One session as the reference has it, with what each call did to the tree."""

from collections.abc import Sequence

from attrs import evolve, frozen

import trajspec
from trajspec import Rule
from trajspec.state import session_of
from trajspec_conformance.trace.operations import RecordTurn


@frozen
class Replica:
    manager: trajspec.Manager
    session: trajspec.Session
    turns: dict[int, trajspec.TurnRecord]  # By turn index, as are the rules.
    rules: dict[int, frozenset[Rule]]
    made_by: list[int]  # The turn whose call added each node.


def replicate(manager: trajspec.Manager, sid: str, calls: Sequence[RecordTurn]) -> Replica:
    rules: dict[int, frozenset[Rule]] = {}
    made_by = [0]
    for index, call in enumerate(calls, 1):
        # The recorded manager may have taken miscounted logprobs. The tokens are still to be accounted for.
        taken = call if call.valid else evolve(call, turn=evolve(call.turn, output_log_probs=()))
        step = trajspec.record_turn(manager, sid, taken)
        manager, rules[index] = step.manager, step.rules
        made_by += [index] * (len(session_of(manager, sid).nodes) - len(made_by))
    turns = {index: call.turn for index, call in enumerate(calls, 1)}
    return Replica(manager, session_of(manager, sid), turns, rules, made_by)
