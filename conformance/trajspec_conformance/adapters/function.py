"""The least possible adapter: one function from a session's calls to its rows."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypedDict

from trajspec_conformance.adapters.protocol import DEFAULT_TIME_LIMIT, Capabilities
from trajspec_conformance.trace import Line


class Call(TypedDict):
    prompt_messages: list[dict[str, Any]]
    response_message: dict[str, Any] | None
    prompt_ids: list[int]
    output_ids: list[int]
    output_log_probs: list[float]
    finish_reason: str


Rows = Sequence[Mapping[str, object]] | Line
"""Each with `tokens`, `loss_mask` and `rollout_log_probs`; or `{"samples": rows, "served_prompts": prompts}`."""


class FunctionAdapter:
    """A whole session's work falls into its export, so a slow framework needs a longer `time_limit`."""

    def __init__(
        self,
        to_rows: Callable[[list[Call]], Rows],
        *,
        name: str,
        version: str = "",
        supports: Iterable[str] = ("branches",),
        time_limit: float = DEFAULT_TIME_LIMIT,
    ) -> None:
        self.capabilities = Capabilities(
            name=name, version=version, level="laws", supports=supports, time_limit=time_limit
        )
        self._to_rows = to_rows

    def new_manager(self, **_: Any) -> "_CollectedCalls":
        return _CollectedCalls(self._to_rows)


class _CollectedCalls:
    def __init__(self, to_rows: Callable[[list[Call]], Rows]) -> None:
        self._to_rows = to_rows
        self._calls: dict[str, list[Call]] = {}

    def record_turn(self, sid: str, **call: Any) -> None:
        turn = call["turn"]
        collected = Call(
            prompt_messages=call["prompt_messages"],
            response_message=call["response_message"],
            prompt_ids=turn["prompt_ids"],
            output_ids=turn["output_ids"],
            output_log_probs=turn.get("output_log_probs", []),
            finish_reason=turn["finish_reason"],
        )
        self._calls.setdefault(sid, []).append(collected)

    def get_trajectory(self, sid: str, **_: Any) -> Rows:
        return self._to_rows(self._calls.pop(sid)) if sid in self._calls else []
