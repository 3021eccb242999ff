"""The least possible adapter: one function from a session's calls to its rows."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from inspect import signature
from typing import Any, TypedDict

from trajspec_conformance.errors import CannotJudge
from trajspec_conformance.trace import Line
from trajspec_conformance.wire.capabilities import DEFAULT_TIME_LIMIT, Capabilities


class PlainCall(TypedDict):
    """One call to the model, as a function adapter gets it."""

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
        to_rows: Callable[[list[PlainCall]], Rows],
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
        self.packages = {str(getattr(to_rows, "__module__", "")).partition(".")[0]}

    def new_manager(self, **options: Any) -> "_CollectedCalls":
        """Options go to the function as keywords."""
        options.pop("fork_threshold_tokens", None)
        if options:
            signature(self._to_rows).bind([], **options)
        return _CollectedCalls(partial(self._to_rows, **options))


class _CollectedCalls:
    def __init__(self, to_rows: Callable[[list[PlainCall]], Rows]) -> None:
        self._to_rows = to_rows
        self._calls: dict[str, list[PlainCall]] = {}

    def record_turn(self, sid: str, **call: Any) -> None:
        turn = call["turn"]
        collected = PlainCall(
            prompt_messages=call["prompt_messages"],
            response_message=call["response_message"],
            prompt_ids=turn["prompt_ids"],
            output_ids=turn["output_ids"],
            output_log_probs=turn.get("output_log_probs", []),
            finish_reason=turn["finish_reason"],
        )
        self._calls.setdefault(sid, []).append(collected)

    def get_trajectory(self, sid: str, **_: Any) -> Rows:
        rows = self._to_rows(self._calls.pop(sid)) if sid in self._calls else []
        if hasattr(rows, "capabilities"):
            raise CannotJudge("a function that returns an adapter has to work without arguments")
        return rows
