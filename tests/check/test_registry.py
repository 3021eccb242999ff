"""What `module:attribute` may name."""

import sys

import pytest

from tests.faults.harmless import row_per_call
from trajspec_conformance import CannotJudge, FunctionAdapter
from trajspec_conformance.adapters.reference import ReferenceAdapter
from trajspec_conformance.adapters.registry import load_adapter


class TakesAnything(ReferenceAdapter):
    def __init__(self, *arguments, **options):
        pass


class NeedsAPath(ReferenceAdapter):
    def __init__(self, path):
        pass


@pytest.fixture
def load(monkeypatch):
    def loaded(attribute):
        monkeypatch.setattr(sys, "path", [*sys.path])
        monkeypatch.setattr("tests.faults.harmless.named", attribute, raising=False)
        return load_adapter("tests.faults.harmless:named")

    return loaded


@pytest.mark.parametrize(
    "factory",
    [
        lambda: ReferenceAdapter(),
        lambda **options: ReferenceAdapter(),
        lambda *arguments, **options: ReferenceAdapter(),
        lambda path=None, *, device="cpu": ReferenceAdapter(),
        TakesAnything,
    ],
)
def test_what_needs_no_argument_is_a_factory(load, factory):
    assert isinstance(load(factory), ReferenceAdapter)


@pytest.mark.parametrize(
    "to_rows",
    [
        row_per_call,
        lambda calls, **options: [],
        lambda *arguments, **options: row_per_call(*arguments, **options),
        lambda *arguments: row_per_call(max(arguments)),
        lambda *arguments: row_per_call(arguments[0][0]),
        lambda: row_per_call,
    ],
)
def test_what_needs_one_takes_the_calls(load, to_rows):
    assert isinstance(load(to_rows), FunctionAdapter)


@pytest.mark.parametrize("attribute", [NeedsAPath, lambda calls, tokenizer: [], lambda *, path: ReferenceAdapter()])
def test_what_needs_other_arguments_cannot_be_judged(load, attribute):
    with pytest.raises(CannotJudge, match="needs arguments"):
        load(attribute)


def test_a_factory_that_raises_is_not_judged_as_a_manager(load):
    with pytest.raises(TypeError, match="misspelt"):
        load(lambda *arguments, **options: FunctionAdapter(row_per_call, misspelt="name"))


def test_a_factory_that_needs_one_argument_is_not_judged_as_a_manager(load):
    manager = load(lambda path: ReferenceAdapter()).new_manager()
    turn = {"prompt_ids": [1], "output_ids": [2], "finish_reason": "stop"}
    manager.record_turn("s", turn=turn, prompt_messages=[{}], response_message=None)
    with pytest.raises(CannotJudge, match="has to work without arguments"):
        manager.get_trajectory("s")
