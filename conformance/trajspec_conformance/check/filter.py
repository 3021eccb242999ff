"""Asking an implementation only what it says it can answer."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator

from attrs import frozen

from trajspec_conformance.trace.operations import Operation, Reset


@frozen
class Filtered:
    """An operation as the implementation can take it."""

    operation: Operation | None  # None if it cannot take it at all.
    # The capabilities for want of which this operation, or an earlier one that its answer depends on, was changed or
    # left out. If there are any, what the trace expects of it no longer applies.
    lacking: frozenset[str] = frozenset()


class CapabilityFilter(ABC):
    """Follows one trace. Every operation that is sent to an implementation has been through one."""

    def __init__(self) -> None:
        self._instances: set[int] = set()

    def apply(self, operations: Iterable[Operation]) -> Iterator[Filtered]:
        """An instance that is used before its first reset is given one."""
        for operation in operations:
            if operation.manager not in self._instances and not isinstance(operation, Reset):
                yield self.filter(Reset(manager=operation.manager))
            self._instances.add(operation.manager)
            yield self.filter(operation)

    @abstractmethod
    def filter(self, operation: Operation) -> Filtered: ...
