"""The conformance suite for trajectory managers. `conformance/docs/` is its manual."""

from trajspec_conformance.adapters.function import Call, FunctionAdapter
from trajspec_conformance.adapters.protocol import EVERYTHING, Adapter, Capabilities, ManagerAdapter
from trajspec_conformance.adapters.slime_family import SlimeLikeAdapter
from trajspec_conformance.errors import CannotJudge

__all__ = [
    "EVERYTHING",
    "Adapter",
    "Call",
    "CannotJudge",
    "Capabilities",
    "FunctionAdapter",
    "ManagerAdapter",
    "SlimeLikeAdapter",
]
