"""Bad input gets a typed error that names its field, and good input is copied."""

import copy
import pickle

import pytest

import trajspec
from tests.reference.builders import CLEAN, FIRST, SID, after, call, export
from trajspec import BaseSample, Call, ExportRequest, InvalidInput, JsonObject, Manager, RejectedTurn, TurnRecord

VALID = {
    TurnRecord: {"prompt_ids": [1], "output_ids": [2], "finish_reason": "stop"},
    Call: {"turn": FIRST.turn, "prompt_messages": [{"role": "user"}], "response_message": None},
    BaseSample: {},
    ExportRequest: {"base_sample": BaseSample()},
    Manager: {},
}
CIRCULAR = []
CIRCULAR.append(CIRCULAR)

# Where Python words the problem, only the field is checked.
INVALID = [
    (TurnRecord, "prompt_ids", None, ""),
    (TurnRecord, "prompt_ids", [-1], ""),
    (TurnRecord, "prompt_ids", "text", ""),
    (TurnRecord, "output_ids", [1.0], ""),
    (TurnRecord, "output_ids", [2**64], ""),
    (TurnRecord, "finish_reason", None, "expected str, got NoneType"),
    (TurnRecord, "output_log_probs", [None], ""),
    (TurnRecord, "output_log_probs", [10**400], ""),
    (TurnRecord, "ill_formed", 1, "expected bool, got int"),
    (Call, "turn", {}, "expected TurnRecord, got dict"),
    (Call, "prompt_messages", None, ""),
    (Call, "prompt_messages", [None], "expected a JSON object, got NoneType"),
    (Call, "prompt_messages", [{"content": [{"bytes": b""}]}], "expected a JSON object, got bytes"),
    (Call, "response_message", "", "expected a JSON object, got str"),
    (Call, "metadata", {"a": 1, 2: 3}, "expected a JSON object, got a key that is not a string"),
    (BaseSample, "index", 1.0, "expected int or str or NoneType, got float"),
    (BaseSample, "group_index", True, "expected int or str or NoneType, got bool"),
    (BaseSample, "rollout_id", [], "expected int or str or NoneType, got list"),
    (BaseSample, "prompt", {1}, "expected a JSON object, got set"),
    (BaseSample, "label", CIRCULAR, ""),
    (ExportRequest, "base_sample", None, "expected BaseSample, got NoneType"),
    (ExportRequest, "reward", "1", "expected float or int, got str"),
    (ExportRequest, "extra_metadata", [], "expected a JSON object, got list"),
    (ExportRequest, "max_sample_tokens", 1.5, "expected int, got float"),
    (ExportRequest, "max_sample_tokens", -1, "must not be negative"),
    (Manager, "fork_threshold_tokens", "8", "expected int or NoneType, got str"),
]


@pytest.mark.parametrize(("kind", "name", "value", "problem"), INVALID, ids=[row[1] for row in INVALID])
def test_a_bad_field_is_named(kind, name, value, problem):
    kind(**VALID[kind])
    with pytest.raises(InvalidInput) as caught:
        kind(**VALID[kind] | {name: value})
    assert caught.value.field == name
    assert str(caught.value) == f"{name}: {problem}" if problem else str(caught.value).startswith(f"{name}: ")
    assert not isinstance(caught.value, RejectedTurn)


def test_the_first_bad_id_is_the_one_named():
    with pytest.raises(InvalidInput, match=r"^index: "):
        BaseSample(index=1.5, group_index=1.5, rollout_id=1.5)


@pytest.mark.parametrize(
    ("operation", "arguments"),
    [
        (trajspec.record_turn, [FIRST]),
        (trajspec.get_trajectory, [ExportRequest(base_sample=BaseSample())]),
        (trajspec.drop_session, []),
        (trajspec.has_session, []),
        (trajspec.turn_count, []),
        (trajspec.tree, []),
    ],
)
def test_a_session_id_is_a_string(operation, arguments):
    with pytest.raises(InvalidInput, match=r"^sid: expected str, got int$"):
        operation(Manager(), 7, *arguments)


@pytest.mark.parametrize("count", [1, 3])
def test_a_rejected_turn_leaves_the_state_untouched(count):
    manager = after(FIRST)
    would_merge = call("u:hi a:OK u:more", "a:done", [1], [20, 21], output_log_probs=[-1.0] * count)
    with pytest.raises(RejectedTurn, match=rf"^output_log_probs: {count} logprobs for 2 output tokens$") as caught:
        trajspec.record_turn(manager, SID, would_merge)
    assert (caught.value.field, caught.value.rule) == ("output_log_probs", "intake.logprob-count-rejected")
    assert manager == after(FIRST)
    assert after(CLEAN, manager=manager) == after(FIRST, CLEAN)


def test_an_error_can_cross_to_another_process():
    error = pickle.loads(pickle.dumps(InvalidInput(field="reward", problem="is wrong")))
    assert (error.field, str(error)) == ("reward", "reward: is wrong")
    assert isinstance(error, ValueError)


def test_what_is_left_out_has_its_default():
    assert TurnRecord([1], [2], "stop") == TurnRecord([1], [2], "stop", [], False)
    assert Call(**VALID[Call]) == Call(**VALID[Call], metadata=None)
    base = BaseSample(index=None, group_index=None, rollout_id=None, prompt="", label=None)
    explicit = ExportRequest(base_sample=base, reward=0, extra_metadata=None, max_sample_tokens=0)
    assert ExportRequest(base_sample=BaseSample()) == explicit
    assert Manager() == Manager(None, {})


@pytest.mark.parametrize("kind", [Call, BaseSample, ExportRequest, trajspec.Sample])
def test_arguments_that_are_easily_swapped_go_by_keyword(kind):
    with pytest.raises(TypeError, match="takes 1 positional argument"):
        kind(None)


def test_any_iterable_of_numbers_is_read_as_numbers():
    assert TurnRecord(range(2), b"\5", "stop", iter([-1])) == TurnRecord([0, 1], [5], "stop", [-1.0])
    assert TurnRecord([], [], "stop", bytes(8)).output_log_probs == (0.0,) * 8
    assert TurnRecord([], [1], "stop", [-0.1]).output_log_probs == (-0.1,)


def _clear(value):
    if isinstance(value, (dict, list)):
        for item in list(value.values() if isinstance(value, dict) else value):
            _clear(item)
        value.clear()


def test_no_value_aliases_the_callers_input():
    def build(given):
        recorded = Call(turn=TurnRecord(**given["turn"]), **given["call"])
        sessions = dict(after(recorded).sessions)
        manager = Manager(sessions=sessions)
        sessions.clear()
        result = export(manager, base_sample=BaseSample(**given["base"]), extra_metadata=given["extra"])
        return manager, result, JsonObject(given["extra"])

    given = {
        "turn": {"prompt_ids": [1], "output_ids": [2], "finish_reason": "stop", "output_log_probs": [-0.5]},
        "call": {
            "prompt_messages": [{"role": "user", "content": [{"type": "text", "text": "hi"}]}],
            "response_message": {"role": "assistant", "tool_calls": [{"function": {"name": "ls"}}]},
            "metadata": {"tags": ["a"]},
        },
        "base": {"prompt": [{"role": "user"}], "label": {"answers": [4]}},
        "extra": {"tags": ["b"]},
    }
    pristine = copy.deepcopy(given)
    built = build(given)
    assert given == pristine
    _clear(given)
    assert built == build(pristine)
    assert len(built[1].samples) == 1
