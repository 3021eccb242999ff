"""What an adapter is."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, Protocol

from attrs import field, frozen

from trajspec_conformance.trace import Line

Level = Literal["laws", "exact"]

DEFAULT_TIME_LIMIT = 10.0

SAMPLE_FIELDS = frozenset(
    {"response_length", "reward", "status", "metadata", "index", "group_index", "rollout_id", "prompt", "label"}
)
INPUT_KINDS = frozenset({"intake", "branches", "empty_turns", "missing_logprobs", "odd_messages"})
EVERYTHING = SAMPLE_FIELDS | INPUT_KINDS | {"threshold", "cut", "drop", "session_status", "tree"}
GATEWAY_FEATURES = frozenset({"threads", "held_replies", "spellings", "tools"})
HARNESS_FEATURES = frozenset({"side_effects", "extends", "loose_json"})
"""What the Python worker does for every adapter, and a program of its own may declare."""


def _names(names: Iterable[str]) -> frozenset[str]:
    return frozenset(names)


@frozen(kw_only=True)
class Capabilities:
    """What an implementation can be asked. What it lacks is reported as unsupported, never as passed."""

    name: str
    version: str = ""
    layer: Literal["manager", "gateway"] = "manager"
    level: Level = "exact"
    supports: frozenset[str] = field(factory=lambda: EVERYTHING, converter=_names)
    fixed_threshold: int | None = None  # The threshold that it behaves as, if it does not support one.
    known_deviations: frozenset[str] = field(default=frozenset(), converter=_names)
    time_limit: float = DEFAULT_TIME_LIMIT  # Seconds that one call may take.
    notes: tuple[str, ...] = ()

    def __attrs_post_init__(self) -> None:
        known = EVERYTHING | GATEWAY_FEATURES if self.layer == "gateway" else EVERYTHING
        if unknown := self.supports - known - HARNESS_FEATURES:
            raise ValueError(f"supports: unknown {sorted(unknown)}; choose from {sorted(known)}")


class ManagerAdapter(Protocol):
    """One instance. Arguments are plain JSON under the trace's names, and one that a line leaves out is not passed.

    With the matching capability it also has `drop_session(sid)`, `has_session(sid)`, `turn_count(sid)` and `tree(sid)`.
    """

    def record_turn(self, sid: str, **call: Any) -> None:
        """Takes `turn`, `prompt_messages`, `response_message` and `metadata`. Raises to reject the turn."""

    def get_trajectory(self, sid: str, **request: Any) -> Sequence[Mapping[str, object]] | Line:
        """Takes `base_sample`, `reward`, `extra_metadata` and `max_sample_tokens`. Returns the samples.

        Hand back the implementation's own lists, not copies, so that sharing between samples shows.
        """


class Adapter(Protocol):
    @property
    def capabilities(self) -> Capabilities: ...

    def new_manager(self, **options: Any) -> ManagerAdapter:
        """Takes `fork_threshold_tokens`."""
