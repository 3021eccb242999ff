"""Ways to make a schedule smaller."""

from collections.abc import Iterator

from attrs import evolve

from trajspec_conformance.trace.builders import SID
from trajspec_conformance.trace.editing import changed, defaults, without
from trajspec_conformance.trace.operations import GatewaySettings, Operation, Reset
from trajspec_conformance.trace.schedule import Converse, Generate, Request


def fewer_fields(operations: list[Operation]) -> Iterator[list[Operation]]:
    for at, operation in enumerate(operations):
        simpler = (one for one in _simpler(operation) if one is not operation)
        yield from ([*operations[:at], one, *operations[at + 1 :]] for one in simpler)
    yield [changed(one, sid=SID) if "sid" in one.spelled_out else one for one in operations]


def shorter_texts(operations: list[Operation]) -> Iterator[list[Operation]]:
    """Every message and output is cut to one length, so that an echo still equals its reply."""

    def cut(operation: Operation, most: int) -> Operation:
        if isinstance(operation, Request):
            return evolve(
                operation, messages=tuple(evolve(one, content=one.content[:most]) for one in operation.messages)
            )
        if isinstance(operation, Generate):
            return evolve(
                operation, output_ids=operation.output_ids[:most], output_log_probs=operation.output_log_probs[:most]
            )
        return operation

    yield from ([cut(operation, 2**bits) for operation in operations] for bits in range(2, 13))


def _simpler(operation: Operation) -> Iterator[Operation]:
    yield from (without(operation, name) for name in defaults(operation) if name not in ("sid", "spelled_out"))
    if isinstance(operation, Reset):
        bare = evolve(without(operation, "gateway"), gateway=GatewaySettings())
        stated = [name for name in defaults(GatewaySettings) if f"gateway.{name}" in operation.spelled_out]
        for name in stated if len(stated) > 1 else ():
            yield changed(bare, gateway={name: getattr(operation.gateway, name)})
    if isinstance(operation, Request):
        yield evolve(operation, messages=operation.messages[-1:])
    if isinstance(operation, Converse) and operation.turns[1:]:
        turns = operation.turns
        yield from (evolve(operation, turns=turns[:at] + turns[at + 1 :]) for at in reversed(range(len(turns))))
