"""Ways to make a schedule smaller."""

from collections.abc import Iterator

from attrs import evolve

from trajspec_conformance.trace.builders import SID
from trajspec_conformance.trace.editing import changed, defaults, without
from trajspec_conformance.trace.operations import GatewaySettings, Operation, Reset
from trajspec_conformance.trace.schedule import Request


def fewer_fields(operations: list[Operation]) -> Iterator[list[Operation]]:
    for at, operation in enumerate(operations):
        simpler = (one for one in _simpler(operation) if one is not operation)
        yield from ([*operations[:at], one, *operations[at + 1 :]] for one in simpler)
    yield [changed(one, sid=SID) if "sid" in one.spelled_out else one for one in operations]


def _simpler(operation: Operation) -> Iterator[Operation]:
    yield from (without(operation, name) for name in defaults(operation) if name not in ("sid", "spelled_out"))
    if isinstance(operation, Reset):
        bare = evolve(without(operation, "gateway"), gateway=GatewaySettings())
        stated = [name for name in defaults(GatewaySettings) if f"gateway.{name}" in operation.spelled_out]
        for name in stated if len(stated) > 1 else ():
            yield changed(bare, gateway={name: getattr(operation.gateway, name)})
    if isinstance(operation, Request):
        yield evolve(operation, messages=operation.messages[-1:])
