"""The JSON Schema of a line, generated from the types that validate it.

python -m tests.tools.schema > spec/trace.schema.json
"""

import json

import msgspec

from trajspec import JsonObject, Tokens
from trajspec_conformance.trace import VERSIONS, Line
from trajspec_conformance.trace.answers import Answer
from trajspec_conformance.trace.decoding import every_operation
from trajspec_conformance.wire.capabilities import Hello

CUSTOM: dict[type, Line] = {
    Tokens: {"type": "array", "items": {"type": "integer", "minimum": 0, "maximum": 2**64 - 1}},
    JsonObject: {"type": "object"},
    object: {"description": "Any JSON value."},
}


def schema() -> Line:
    """The root validates a line of a trace; `$defs/Answer` and `$defs/Hello` validate what a program says."""
    kinds = every_operation()
    references, definitions = msgspec.json.schema_components(
        [Answer, Hello, *kinds.values()], schema_hook=lambda kind: dict(CUSTOM[kind])
    )
    answer, _, *operations = references
    for kind in kinds.values():
        for name in ("expect", "spelled_out"):  # One is stated below, and the other is not a field of a line.
            del definitions[kind.__name__]["properties"][name]
    call, export = definitions["RecordTurn"], definitions["GetTrajectory"]
    del call["properties"]["without_messages"]
    call["required"] = ["sid", "turn"]
    call["dependentRequired"] = {"prompt_messages": ["response_message"], "response_message": ["prompt_messages"]}
    export["properties"]["reward"]["type"] = ["number", "null"]
    lines = [
        {"allOf": [operation], "properties": {"op": {"const": name}, "expect": answer}, "required": ["op"]}
        for name, operation in zip(kinds, operations, strict=True)
    ]
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"A line of a trajspec trace, version {VERSIONS[-1]}",
        "oneOf": lines,
        "$defs": definitions,
    }


if __name__ == "__main__":
    print(json.dumps(schema(), indent=1, sort_keys=True))
