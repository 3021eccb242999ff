"""The model's values are immutable, hashable and printable, and its JSON compares as JSON does."""

import pickle
from typing import get_type_hints

import attrs
import pytest

import trajspec
from tests.reference.builders import DRIFTED, FIRST, REWRITTEN, SID, after, export
from trajspec import BaseSample, ExportRequest, JsonObject, Tokens, freeze, freeze_object


def _parts(value):
    yield value
    if attrs.has(type(value)):
        inner = attrs.astuple(value, recurse=False)
    elif hasattr(value, "values"):
        inner = value.values()
    else:
        inner = value if isinstance(value, (tuple, frozenset)) else ()
    for part in inner:
        yield from _parts(part)


@pytest.fixture
def results():
    manager = after(FIRST, REWRITTEN)
    return (
        FIRST,
        ExportRequest(base_sample=BaseSample(label=[1]), extra_metadata={"tags": ["a"]}),
        trajspec.record_turn(manager, SID, FIRST),
        trajspec.drop_session(manager, SID),
        trajspec.tree(manager, SID),
        export(after(FIRST, DRIFTED), cap=9),
    )


def test_no_part_of_any_result_can_be_changed(results):
    parts = list(_parts(results))
    records = {kind for kind in map(vars(trajspec).get, trajspec.__all__) if attrs.has(kind)}
    assert records <= set(map(type, parts))
    for part in parts:
        assert not hasattr(part, "__setitem__") and not hasattr(part, "add")
        if attrs.has(type(part)):
            with pytest.raises(attrs.exceptions.FrozenInstanceError):
                setattr(part, attrs.fields(type(part))[0].name, None)
        elif not isinstance(part, str):
            with pytest.raises(AttributeError):
                part.anything = None


def test_a_copy_is_equal_and_hashes_alike(results):
    copy = pickle.loads(pickle.dumps(results))
    assert copy == results
    assert hash(copy) == hash(results)


def test_an_object_keeps_its_key_order_and_ignores_it_when_compared():
    one, other = JsonObject({"b": 1, "a": [2]}), JsonObject({"a": (2,), "b": 1.0})
    assert (list(one), len(one), one["a"], repr(one)) == (["b", "a"], 2, (2,), "{'b': 1, 'a': (2,)}")
    assert one == other == {"a": (2,), "b": 1}
    assert hash(one) == hash(other) != hash(JsonObject({"b": 2, "a": [2]}))
    assert one != JsonObject({"b": 1}) != JsonObject({"b": 1, "a": None})
    assert JsonObject() == {} and JsonObject() not in (None, (), "")


def test_a_union_is_a_new_dict():
    one = JsonObject({"a": 1, "b": 1})
    union = one | JsonObject({"b": 2})
    assert (union, type(union), one) == ({"a": 1, "b": 2}, dict, {"a": 1, "b": 1})


def test_a_library_that_reads_annotations_sees_json_as_any_object():
    assert get_type_hints(BaseSample)["label"] is object


def test_freezing_keeps_scalars_and_what_is_frozen_already():
    assert repr(freeze([None, True, 1, 1.5, "x", {"a": [()]}])) == "(None, True, 1, 1.5, 'x', {'a': ((),)})"
    frozen = freeze_object({"a": 1})
    assert freeze(frozen) is frozen  # So histories can share their messages.


def test_tokens_are_equal_to_tokens_only():
    tokens = Tokens.of([1, 2**64 - 1])
    assert tokens not in ([1, 2**64 - 1], bytes(tokens), Tokens.of([1, 2]))
    assert hash(tokens) != hash(Tokens())
    assert eval(repr(tokens)) == Tokens(bytes(tokens)) == tokens
    assert Tokens.of(tokens) is tokens
    assert bytes(Tokens()) == b""


@pytest.mark.parametrize("span", [slice(None), slice(1, 2), slice(2, 1), slice(-2, None), slice(-9, -1), slice(1, 9)])
def test_tokens_are_sliced_as_a_list_is(span):
    assert list(Tokens.of([1, 256, 3])[span]) == [1, 256, 3][span]


@pytest.mark.parametrize("index", [0, slice(None, None, 2), slice(None, None, 0)])
def test_tokens_refuse_an_index_or_a_step(index):
    with pytest.raises(TypeError, match=r"^Tokens takes a slice without a step; use list\(tokens\) for anything else$"):
        Tokens.of([1, 2])[index]


@pytest.mark.parametrize("ids", [[1, 2], bytearray(8)])
def test_tokens_are_not_built_on_something_mutable(ids):
    with pytest.raises(TypeError, match=r"^Tokens takes packed bytes; use Tokens\.of\(ids\)$"):
        Tokens(ids)
