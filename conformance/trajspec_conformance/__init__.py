"""The conformance suite for trajectory managers. `conformance/docs/` is its manual."""

from typing import TYPE_CHECKING

from trajspec_conformance.adapters.function import Call, FunctionAdapter
from trajspec_conformance.adapters.protocol import EVERYTHING, Adapter, Capabilities, ManagerAdapter
from trajspec_conformance.adapters.slime_family import SlimeLikeAdapter
from trajspec_conformance.errors import CannotJudge

if TYPE_CHECKING:
    from trajspec_conformance.recorder import record
else:

    def __getattr__(name):
        """The recorder is imported when it is first used, so that the worker does not pay for it."""
        if name != "record":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from trajspec_conformance.recorder import record

        return record


__all__ = [
    "EVERYTHING",
    "Adapter",
    "Call",
    "CannotJudge",
    "Capabilities",
    "FunctionAdapter",
    "ManagerAdapter",
    "SlimeLikeAdapter",
    "record",
]
