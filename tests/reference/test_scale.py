"""A session of 5,000 turns, and nothing that recurses on its depth."""

import pickle
import sys

import pytest
from attrs import evolve

import trajspec
from tests.reference.builders import SID, after, export, message
from trajspec import Call, Fate, Generation, Manager, Node, Session, Tokens, TurnRecord, freeze_object

TURNS = 5000
ASK, REPLY = freeze_object(message("u:next")), freeze_object(message("a:done"))


def _chain(turns, opening=ASK):
    """A clean chain, each turn of which reads one more token and writes one."""
    tokens = Tokens.of(range(2 * turns))
    for at in range(0, 2 * turns, 2):
        turn = TurnRecord(tokens[: at + 1], tokens[at + 1 : at + 2], "stop")
        yield Call(turn=turn, prompt_messages=(opening, *(REPLY, ASK) * (at // 2)), response_message=REPLY)


def _assert_all_trained(result, samples):
    assert result.fates == tuple(Fate(index, 1, trained=1) for index in range(1, TURNS + 1))
    length = 2 * TURNS // samples
    expected = list(range(length)), (1, *(0, 1) * (length // 2 - 1))
    assert [(list(sample.tokens), sample.loss_mask) for sample in result.samples] == [expected] * samples


@pytest.fixture
def default_stack():
    """Hypothesis raises the limit, which would hide a recursion."""
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(1000)
    yield
    sys.setrecursionlimit(before)


def test_a_session_of_5000_turns_in_100_chains():
    calls = [one for number in range(100) for one in _chain(TURNS // 100, freeze_object(message(f"u:{number}")))]
    manager = after(*calls)
    assert trajspec.turn_count(manager, SID) == TURNS
    _assert_all_trained(export(manager), samples=100)


@pytest.mark.slow
@pytest.mark.usefixtures("default_stack")
def test_one_chain_of_5000_turns():
    """Slow because every call has to be read from its first message: 25 million in all."""
    manager = Manager()
    for one in _chain(TURNS):
        manager = after(one, manager=manager)
    _assert_all_trained(export(manager), samples=1)


@pytest.mark.usefixtures("default_stack")
def test_nothing_recurses_on_a_path_of_5000_turns():
    """The path is built directly, and then takes one more turn. Its prompts are short, so that it can be printed."""
    turn, nodes = TurnRecord([1], [2], "stop"), [Node(children=(1,))]
    for index in range(1, TURNS):
        nodes.append(Node("user", ASK, children=(2 * index,)))
        nodes.append(Node("assistant", REPLY, Generation(index, turn), children=(2 * index + 1,)))
    nodes[-1] = evolve(nodes[-1], children=())
    last = Call(turn=turn, prompt_messages=(ASK, *(REPLY, ASK) * (TURNS - 1)), response_message=REPLY)
    manager = after(last, manager=Manager(0, {SID: Session(tuple(nodes), TURNS - 1)}))

    assert [entry.parent for entry in trajspec.tree(manager, SID)] == [None, *range(2 * TURNS - 1)]
    result = export(manager)
    assert result.fates == tuple(Fate(index, 1, trained=1) for index in range(1, TURNS + 1))
    assert [sample.loss_mask for sample in result.samples] == [(1,)] * TURNS
    for value in (manager, result):
        copy = pickle.loads(pickle.dumps(value))
        assert copy == value
        assert hash(copy) == hash(value)
        assert repr(value).count("turn_index=") == TURNS
