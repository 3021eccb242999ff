"""Recording a real run: one call, after which a manager writes each operation and its answer to a trace."""

from functools import partial
from inspect import iscoroutinefunction, signature
from os import PathLike
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeVar, cast

from trajspec_conformance.recorder.file import logger
from trajspec_conformance.recorder.recording import OPERATIONS, Recording

Target = TypeVar("Target")

NEVER_MERGE_OR_REALIGN = {"agentcore_rl_toolkit"}
"""The packages whose manager has no threshold, and acts as one of 0."""


def record(target: Target, path: str | PathLike[str], *, fork_threshold_tokens: int | None = None) -> Target:
    """Record a manager, or the `manager` of an HTTP adapter, in place. A trajspec adapter is wrapped.

    `path` is a folder, or a file if it ends in `.jsonl`. `fork_threshold_tokens` is for a manager that keeps its
    threshold elsewhere than slime's does.
    """
    place = Path(path).expanduser().absolute()
    if hasattr(target, "new_manager"):
        return cast("Target", _RecordedAdapter(target, place))
    inner = getattr(target, "manager", None)
    manager: Any = inner if hasattr(inner, "record_turn") else target
    if not hasattr(manager, "record_turn") or iscoroutinefunction(manager.record_turn):
        raise TypeError(f"record() needs a synchronous record_turn, and {type(manager).__name__} has none")
    if isinstance(getattr(getattr(manager.record_turn, "func", None), "__self__", None), Recording):
        logger.warning("this manager is already being recorded; nothing is written to %s", place)
        return target
    threshold = _threshold_of(manager) if fork_threshold_tokens is None else fork_threshold_tokens
    if threshold is None:
        logger.warning("the manager's threshold is unknown, so the default is recorded; pass fork_threshold_tokens")
    _intercept(manager, Recording(place, threshold, getattr(manager, "has_session", None)))
    return target


def _threshold_of(manager: object) -> Any:
    packages = {kind.__module__.partition(".")[0] for kind in type(manager).__mro__}
    return getattr(manager, "_fork_threshold", 0 if packages & NEVER_MERGE_OR_REALIGN else None)


class _RecordedAdapter:
    def __init__(self, adapter: Any, path: Path) -> None:
        self._adapter, self._path, self.capabilities = adapter, path, adapter.capabilities

    def new_manager(self, **options: Any) -> Any:
        manager = self._adapter.new_manager(**options)
        # An adapter's manager may be frozen, so its methods are intercepted on a stand-in.
        methods = {name: getattr(manager, name) for name in (*OPERATIONS, "tree") if hasattr(manager, name)}
        stand_in = SimpleNamespace(**methods)
        threshold = options.get("fork_threshold_tokens", self.capabilities.fixed_threshold)
        _intercept(stand_in, Recording(self._path, threshold, None))
        return stand_in


def _intercept(manager: Any, recording: Recording) -> None:
    for name in OPERATIONS:
        if method := getattr(manager, name, None):
            setattr(manager, name, partial(recording.run, name, method, tuple(signature(method).parameters)))
    recording.open()
