"""Asking a gateway only what it says it can answer."""

from attrs import evolve

from trajspec_conformance.check.filter import CapabilityFilter, Filtered
from trajspec_conformance.lifecycle.turns import prompt
from trajspec_conformance.manager.filter import ARGUMENT_NEEDS, with_supported_threshold
from trajspec_conformance.trace.editing import is_set, without
from trajspec_conformance.trace.operations import GatewaySettings, Operation, Reset
from trajspec_conformance.trace.schedule import Converse, Drop, Open, Request
from trajspec_conformance.wire.capabilities import Capabilities

FIELD_NEEDS = ARGUMENT_NEEDS | {"held": "held_replies", "spelling": "spellings", "tools": "tools"}


class GatewayFilter(CapabilityFilter):
    """Sessions share a clock and a backend, so whatever is left out spoils the expectations of the whole schedule."""

    def __init__(self, capabilities: Capabilities) -> None:
        super().__init__()
        self._capabilities = capabilities
        self._unsupported_fields = [name for name, needed in FIELD_NEEDS.items() if needed not in capabilities.supports]
        self._budgets: dict[str, int] = {}
        self._lacking: frozenset[str] = frozenset()

    def filter(self, operation: Operation) -> Filtered:
        if isinstance(operation, Reset):
            reset = evolve(operation, version=1, gateway=operation.gateway or GatewaySettings())
            filtered = with_supported_threshold(reset, self._capabilities)
            self._budgets, self._lacking = {}, filtered.lacking
            return filtered
        self._lacking |= {FIELD_NEEDS[name] for name in self._unsupported_fields if is_set(operation, name)}
        supported = without(operation, *self._unsupported_fields)
        missing = self._needs(supported) - self._capabilities.supports
        self._lacking |= missing
        return Filtered(None if missing else supported, self._lacking)

    def _needs(self, operation: Operation) -> set[str]:
        if isinstance(operation, Open) and operation.max_context_tokens:
            self._budgets.setdefault(operation.sid, operation.max_context_tokens)
            return {"cut"}
        if isinstance(operation, Request) and 0 < self._budgets.get(operation.sid, 0) <= len(prompt(operation)):
            return {"empty_turns"}
        if isinstance(operation, Converse):
            return {"round_trip"}
        return {"drop"} if isinstance(operation, Drop) else set()
