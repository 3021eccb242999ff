"""Intake: check a call, match its history, try a merge, and store its reply as a new leaf."""

from attrs import evolve

from trajspec.fields import InvalidInput
from trajspec.inputs import Call
from trajspec.matching import Mount, attach, descend
from trajspec.rewrite import merge_rewrite
from trajspec.rules import Rule, applied
from trajspec.state import (
    ASSISTANT,
    NO_METADATA,
    Generation,
    Manager,
    Node,
    Session,
    Transition,
    session_of,
    threshold,
    threshold_rules,
)


class RejectedTurn(InvalidInput):
    """The one refusal that every implementation must make too."""

    rule = Rule.INTAKE_LOGPROB_COUNT


def record_turn(manager: Manager, sid: str, call: Call) -> Transition:
    session = session_of(manager, sid)
    if not call.prompt_messages:
        return Transition(manager, frozenset({Rule.INTAKE_EMPTY_HISTORY}))
    logprobs, tokens = len(call.turn.output_log_probs), len(call.turn.output_ids)
    if logprobs not in (0, tokens):
        raise RejectedTurn("output_log_probs", f"{logprobs} logprobs for {tokens} output tokens")

    session, rules = store(session, descend(session, call.prompt_messages), call, threshold(manager))
    return Transition(
        evolve(manager, sessions=manager.sessions | {sid: session}), rules | threshold_rules(manager, rules)
    )


def store(session: Session, mount: Mount, call: Call, threshold: int) -> tuple[Session, frozenset[Rule]]:
    """The session with an accepted call, whose history has matched as far as `mount`."""
    turn_index = session.turn_count + 1
    leaf = Node(ASSISTANT, call.response_message, Generation(turn_index, call.turn), call.metadata or NO_METADATA)
    session, mount = merge_rewrite(session, mount, threshold)
    session, mounted = attach(session, mount, leaf)
    stored = {Rule.INTAKE_REPLY_LEAF: True, Rule.INTAKE_TURN_INDEX: True, Rule.INTAKE_METADATA: bool(call.metadata)}
    return Session(session.nodes, turn_index, session.merges), mount.rules | mounted | applied(stored)
