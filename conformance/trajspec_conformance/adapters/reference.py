"""The reference model behind the adapter protocol."""

from typing import Any

import trajspec
from trajspec_conformance.trace import Line
from trajspec_conformance.trace.encoding import to_plain
from trajspec_conformance.wire.capabilities import EVERYTHING, Capabilities


class ReferenceManager:
    def __init__(self, **options: Any) -> None:
        self.state = trajspec.Manager(**options)

    def record_turn(self, sid: str, **call: Any) -> None:
        arguments: Line = call | {"turn": trajspec.TurnRecord(**call["turn"])}
        self.state = trajspec.record_turn(self.state, sid, trajspec.Call(**arguments)).manager

    def get_trajectory(self, sid: str, **request: Any) -> list[Line]:
        arguments: Line = request | {"base_sample": trajspec.BaseSample(**request["base_sample"])}
        export = trajspec.get_trajectory(self.state, sid, trajspec.ExportRequest(**arguments))
        self.state = export.manager
        return [to_plain(sample) for sample in export.samples]

    def drop_session(self, sid: str) -> None:
        self.state = trajspec.drop_session(self.state, sid).manager

    def has_session(self, sid: str) -> bool:
        return trajspec.has_session(self.state, sid)

    def turn_count(self, sid: str) -> int:
        return trajspec.turn_count(self.state, sid)

    def tree(self, sid: str) -> list[Line]:
        return [to_plain(entry) for entry in trajspec.tree(self.state, sid)]


class ReferenceAdapter:
    capabilities = Capabilities(name="reference", supports=EVERYTHING | {"output_mask", "channels"})

    def new_manager(self, **options: Any) -> ReferenceManager:
        return ReferenceManager(**options)
