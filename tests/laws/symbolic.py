"""One step from an arbitrary valid state, for CrossHair. Only sizes are bounded, never values."""

import sys
from inspect import Signature
from itertools import count

from attrs import frozen
from crosshair import NoTracing
from crosshair.core import explore_paths
from crosshair.core_and_libs import proxy_for_type
from crosshair.libimpl.builtinslib import SymbolicInt
from crosshair.options import DEFAULT_OPTIONS
from crosshair.statespace import RootNode, context_statespace

from tests.laws.claims import ASSISTANT, USER, Exported, Recorded, broken, is_valid, tags
from tests.laws.plain_tokens import PlainTokens
from trajspec import Call, Generation, JsonObject, Merge, Node, Session, TurnRecord


def any_number():
    with NoTracing():
        return SymbolicInt(f"number{context_statespace().uniq()}")


def any_of(options):
    """CrossHair follows every one."""
    with NoTracing():
        *others, last = options
        return next((option for option in others if context_statespace().smt_fork()), last)


def any_session(size, merged, turn_of, message_of):
    """Any valid tree of `size` nodes. With `merged`, turn 1 has been merged away."""
    children = [[] for _ in range(size + 1)]
    for position in range(1, size + 1):
        children[any_of(range(position))].append(position)
    merges = (Merge(Generation(1, turn_of(1)), None, ASSISTANT, by_turn=2),) if merged else ()
    nodes, turns = [Node(children=tuple(children[0]))], len(merges)
    for below in map(tuple, children[1:]):
        if not below or any_of([True, False]):
            turns += 1
            nodes.append(Node("assistant", message_of(True), Generation(turns, turn_of(turns)), children=below))
        else:
            message = message_of(False)
            nodes.append(Node(message["role"], message, children=below))
    session = Session(tuple(nodes), turns, merges)
    assert is_valid(session)
    return session


def calls_behind(session):
    """Calls that lead to the session. A merged turn is given a null reply, as it ends no clean chain."""
    calls = [Call(turn=one.generation.turn, prompt_messages=[USER], response_message=None) for one in session.merges]
    histories = {0: ()}
    for position, node in enumerate(session.nodes):
        history = histories[position]
        histories.update(dict.fromkeys(node.children, (*history, node.message) if position else ()))
        if node.generation is not None:
            calls.append(Call(turn=node.generation.turn, prompt_messages=history, response_message=node.message))
    return tuple(calls)


@frozen(kw_only=True)
class RecordStep:
    """Prompts and outputs have any length here."""

    nodes: range | list[int]
    history: range | list[int]
    replies: list[str | None]  # The roles that a reply in the tree may have. None: a null reply.

    def take(self):
        def tokens():
            return PlainTokens(proxy_for_type(tuple[int, ...], f"tokens{context_statespace().uniq()}"))

        def turn_of(_):
            return TurnRecord(tokens(), tokens(), "stop")

        def message_of(generated):
            role = any_of(self.replies if generated else ["user", "assistant"])
            return role and JsonObject({"role": role, "content": any_number()})

        size = any_of(self.nodes)
        session = any_session(size, size > 0, turn_of, message_of)
        history = [message_of(False) for _ in range(any_of(self.history))]
        call = Call(turn=turn_of(None), prompt_messages=history, response_message=ASSISTANT)
        return Recorded.by(any_number(), session, call)


@frozen(kw_only=True)
class ExportStep:
    nodes: range | list[int]
    prompts: list[range | list[int]]  # The lengths that the prompt of turn 1 may have, of turn 2, and so on.
    outputs: range | list[int]
    merged: bool = False

    def take(self):
        def turn_of(turn_index):
            lengths = any_of(self.prompts[turn_index - 1]), any_of(self.outputs)
            prompt, output = (tuple(any_number() for _ in range(length)) for length in lengths)
            return TurnRecord(PlainTokens(prompt), PlainTokens(output), "stop", tags(turn_index, len(output)))

        def message_of(_):
            """An export compares no messages. They differ so that only a single path looks like a clean chain."""
            return JsonObject({"role": "assistant", "content": next(contents)})

        contents = count()
        threshold, cap = any_number(), abs(any_number())
        merged = bool(self.merged and threshold > 0)
        with NoTracing():  # Nothing here reads a symbolic value.
            session = any_session(any_of(self.nodes), merged, turn_of, message_of)
            calls = calls_behind(session)
        (step,) = Exported.at_each([cap], threshold, session, calls)
        return step


@frozen
class Verdict:
    broken: list[str]  # On the first path that broke a claim.
    paths: int
    exhausted: bool  # Every path ran to its end, and none is left.


def explore(step, claims, seconds=900):
    ended = []

    def at_end(_space, _before, _after, names, error, stack):
        ended.append(True)
        return [f"{error!r} at {stack[-1]}"] if error else names or None

    options = DEFAULT_OPTIONS.overlay(
        per_condition_timeout=seconds, per_path_timeout=seconds, max_uninteresting_iterations=sys.maxsize
    )
    search = explore_paths(lambda _: broken(claims, step.take()), Signature(), options, RootNode(), at_end)
    names = next(iter(search), [])
    return Verdict(names, len(ended), search.exhausted and len(ended) == search.iterations)
