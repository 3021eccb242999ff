import json

import pytest
from jsonschema import Draft202012Validator

from tests.audit.support import export
from tests.tools.schema import schema
from trajspec_conformance.adapters.reference import ReferenceAdapter
from trajspec_conformance.manager.cases.golden import golden_cases
from trajspec_conformance.manager.host import ManagerHost
from trajspec_conformance.spec_text import SPEC
from trajspec_conformance.trace.encoding import trace_line
from trajspec_conformance.trace.plain import dumps

LINES = Draft202012Validator(schema())


def test_the_published_schema_is_current():
    assert json.loads((SPEC / "trace.schema.json").read_text()) == json.loads(json.dumps(schema()))


def test_it_accepts_every_operation_and_the_handshake():
    one_of_each = {one.op: json.loads(dumps(trace_line(one))) for case in golden_cases() for one in case.operations}
    assert len(one_of_each) == 6
    assert all(LINES.is_valid(line) for line in one_of_each.values())
    hello = Draft202012Validator({"$defs": schema()["$defs"], "$ref": "#/$defs/Hello"})
    hello.validate(json.loads(ManagerHost(ReferenceAdapter()).answer(b'{"op": "hello"}')))


@pytest.mark.parametrize(
    "line",
    [
        {"op": "record_turn", "sid": "s"},
        {"op": "nothing", "sid": "s"},
        export(reward="high"),
        export(expect={"samples": [{"tokens": [-1]}]}),
    ],
)
def test_it_refuses_a_malformed_line(line):
    assert not LINES.is_valid(line)
