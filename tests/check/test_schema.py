import json

import pytest
from jsonschema import Draft202012Validator

from trajspec_conformance.adapters.reference import ReferenceAdapter
from trajspec_conformance.cases.golden import golden_cases
from trajspec_conformance.cases.script import ask, export
from trajspec_conformance.spec_text import SPEC
from trajspec_conformance.trace.schema import schema
from trajspec_conformance.wire.implementation import HELLO, InProcess

LINES = Draft202012Validator(schema())


def test_the_published_schema_is_current():
    assert json.loads((SPEC / "trace.schema.json").read_text()) == json.loads(json.dumps(schema()))


def test_it_accepts_every_operation_and_the_handshake():
    one_of_each = {line["op"]: line for case in golden_cases() for line in case.lines}
    assert len(one_of_each) == 6
    assert all(LINES.is_valid(line) for line in one_of_each.values())
    hello = Draft202012Validator({"$defs": schema()["$defs"], "$ref": "#/$defs/Hello"})
    hello.validate(InProcess(ReferenceAdapter()).ask(HELLO))


@pytest.mark.parametrize(
    "line", [ask("record_turn"), ask("nothing"), export(reward="high"), export(expect={"samples": [{"tokens": [-1]}]})]
)
def test_it_refuses_a_malformed_line(line):
    assert not LINES.is_valid(line)
