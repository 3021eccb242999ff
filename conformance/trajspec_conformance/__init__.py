"""The conformance suite for trajectory managers. `conformance/docs/` is its manual.

Each name is imported when it is first used, so that neither a training process nor the worker pays for the others.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from trajspec_conformance.adapters.function import FunctionAdapter, PlainCall
    from trajspec_conformance.adapters.slime_family import SlimeLikeAdapter
    from trajspec_conformance.errors import CannotJudge
    from trajspec_conformance.machines import state_machine
    from trajspec_conformance.manager.protocol import Adapter, ManagerAdapter
    from trajspec_conformance.recorder import record
    from trajspec_conformance.wire.capabilities import EVERYTHING, Capabilities

__all__ = [
    "EVERYTHING",
    "Adapter",
    "CannotJudge",
    "Capabilities",
    "FunctionAdapter",
    "ManagerAdapter",
    "PlainCall",
    "SlimeLikeAdapter",
    "record",
    "state_machine",
]

_MODULES = {
    "EVERYTHING": "wire.capabilities",
    "Adapter": "manager.protocol",
    "CannotJudge": "errors",
    "Capabilities": "wire.capabilities",
    "FunctionAdapter": "adapters.function",
    "ManagerAdapter": "manager.protocol",
    "PlainCall": "adapters.function",
    "SlimeLikeAdapter": "adapters.slime_family",
    "record": "recorder",
    "state_machine": "machines",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
