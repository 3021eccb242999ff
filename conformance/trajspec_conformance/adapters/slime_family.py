"""An adapter for any manager with slime's methods: slime itself, its forks, and ports that kept its shape."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import Enum
from functools import cached_property
from typing import Any

from attrs import field, frozen

from trajspec_conformance.trace import Line
from trajspec_conformance.trace.plain import snapshot
from trajspec_conformance.wire.capabilities import SAMPLE_FIELDS, Capabilities

PLAIN = (str, int, float, list, tuple, dict, Enum)


@frozen(kw_only=True)
class SlimeLikeAdapter:
    capabilities: Capabilities
    manager_type: Callable[..., Any]
    turn_type: Callable[..., Any]
    base_sample_type: Callable[..., Any]
    # The trace's name for a field of a sample or a turn, to the class's.
    renamed: Mapping[str, str] = field(factory=dict)

    @cached_property
    def attributes(self) -> dict[str, str]:
        """Of a sample, each with its name in a trace."""
        names = "tokens", "loss_mask", "rollout_log_probs", "remove_sample"
        optional = sorted((SAMPLE_FIELDS | {"channels"}) & self.capabilities.supports)
        return {self.renamed.get(name, name): name for name in (*names, *optional)}

    @property
    def packages(self) -> set[str]:
        """Those that hold the code under test, even if they are installed."""
        classes = getattr(self.manager_type, "__mro__", ())
        return {one.__module__.partition(".")[0] for one in classes}

    def new_manager(self, **options: Any) -> "SlimeLikeManager":
        return SlimeLikeManager(self, self.manager_type(**options))


@frozen
class _Rows(Sequence[Line]):
    """Read from the samples each time, so that the worker sees it if they change after the export."""

    samples: Sequence[object]
    row: Callable[[object], Line]

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, position: Any) -> Any:
        return self.row(self.samples[position])


@frozen
class SlimeLikeManager:
    adapter: SlimeLikeAdapter
    manager: Any

    def record_turn(self, sid: str, **call: Any) -> None:
        turn = {self.adapter.renamed.get(name, name): value for name, value in call["turn"].items()}
        self.manager.record_turn(sid, **call | {"turn": self.adapter.turn_type(**turn)})

    def get_trajectory(self, sid: str, **request: Any) -> Sequence[Line]:
        with self.base_sample(request) as base:
            samples = self.manager.get_trajectory(sid, **request | {"base_sample": base})
        return _Rows(samples if isinstance(samples, Sequence) else list(samples), self.row)

    @contextmanager
    def base_sample(self, request: Line) -> Iterator[Any]:
        base = self.adapter.base_sample_type(**request["base_sample"])
        before = {name: repr(value) for name, value in vars(base).items()}
        yield base
        # The worker watches the argument that it passed, so changes to our stand-in for it must show there.
        request["base_sample"].update({name: one for name, one in vars(base).items() if before.get(name) != repr(one)})

    def row(self, sample: object) -> Line:
        attributes = self.adapter.attributes
        row = {name: getattr(sample, attribute) for attribute, name in attributes.items() if hasattr(sample, attribute)}
        given = getattr(sample, "__dict__", {}).items()
        others = {name: snapshot(value) for name, value in given if isinstance(value, PLAIN) and name not in attributes}
        return row | {"other_fields": others} if others else row

    def drop_session(self, sid: str) -> None:
        self.manager.drop_session(sid)

    def has_session(self, sid: str) -> object:
        return self.manager.has_session(sid)

    def turn_count(self, sid: str) -> object:
        return self.manager.turn_count(sid)

    def tree(self, sid: str) -> list[Line]:
        """Read from private state. Where that is laid out differently, the probe fails and the view is unsupported."""
        if sid not in self.manager._trees:
            return []
        nodes: list[Line] = []
        pending: list[tuple[int | None, Any]] = [(None, child) for child in reversed(self.manager._trees[sid].children)]
        while pending:
            parent, node = pending.pop()
            pending.extend((len(nodes), child) for child in reversed(node.children))
            shown = {name: getattr(node, name) for name in ("role", "message", "turn_index", "metadata")}
            nodes.append({"parent": parent, **shown})
        return nodes
