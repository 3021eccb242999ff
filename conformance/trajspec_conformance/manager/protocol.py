"""What a manager's adapter is."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from trajspec_conformance.trace import Line
from trajspec_conformance.wire.capabilities import Capabilities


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
