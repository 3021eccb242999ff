"""The least possible adapter: one function from a session's calls to its rows."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from inspect import signature
from typing import Any, Literal, NotRequired, TypedDict, get_args, get_origin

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
    output_mask: NotRequired[list[int]]
    channels: NotRequired[dict[str, list[Any]]]


Rows = Sequence[Mapping[str, object]] | Line
"""Each with `tokens`, `loss_mask` and `rollout_log_probs`; or `{"samples": rows, "served_prompts": prompts}`."""

IDS = ("index", "group_index", "rollout_id")
DECLARED_BY = {
    "reward": ["reward"],
    "base_sample": IDS,
    **{name: [name] for name in IDS},
    "max_sample_tokens": ["cut"],
}
"""What a function may ask for after the calls, by the name of its parameter, and the capabilities that it then has."""


def asked_for(to_rows: Callable[..., object]) -> list[str]:
    return [name for name in [*signature(to_rows).parameters][1:] if name in DECLARED_BY]


def _require_allowed(to_rows: Callable[..., object], options: Mapping[str, object]) -> None:
    """A mistyped value would else show only in an export, as a fault of the implementation."""
    for name, parameter in signature(to_rows).parameters.items():
        kind = Literal[True, False] if parameter.annotation is bool else parameter.annotation
        if name in options and get_origin(kind) is Literal and options[name] not in get_args(kind):
            allowed = ", ".join(json.dumps(one, default=repr) for one in get_args(kind))
            raise CannotJudge(f"--option {name}={json.dumps(options[name])}: choose from {allowed}")


class FunctionAdapter:
    """A whole session's work falls into its export, so a slow framework needs a longer `time_limit`."""

    def __init__(
        self,
        to_rows: Callable[..., Rows],
        *,
        name: str,
        version: str = "",
        supports: Iterable[str] = ("branches",),
        without: Iterable[str] = (),
        time_limit: float = DEFAULT_TIME_LIMIT,
    ) -> None:
        self.without = frozenset(without)
        self._asked = asked_for(to_rows)
        supports = {*supports, *(one for name in self._asked for one in DECLARED_BY[name])}
        self.capabilities = Capabilities(
            name=name, version=version, level="laws", supports=supports, time_limit=time_limit
        )
        self._to_rows = to_rows
        self.packages = {str(getattr(to_rows, "__module__", "")).partition(".")[0]}

    def new_manager(self, **options: Any) -> "_CollectedCalls":
        """Options go to the function as keywords."""
        options.pop("fork_threshold_tokens", None)
        if options:
            signature(self._to_rows).bind_partial([], **options)
            _require_allowed(self._to_rows, options)
        return _CollectedCalls(partial(self._to_rows, **options), [name for name in self._asked if name not in options])


class _CollectedCalls:
    def __init__(self, to_rows: Callable[..., Rows], asked: Sequence[str]) -> None:
        self._to_rows, self._asked = to_rows, asked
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
        if "output_mask" in turn:
            collected["output_mask"] = turn["output_mask"]
        if "channels" in turn:
            collected["channels"] = turn["channels"]
        self._calls.setdefault(sid, []).append(collected)

    def get_trajectory(self, sid: str, **request: Any) -> Rows:
        base_sample = request.pop("base_sample", {})
        ids = {name: base_sample.get(name) for name in IDS}
        given = {"reward": 0.0, "max_sample_tokens": 0, "base_sample": ids | base_sample} | ids | request
        asked = {name: given[name] for name in self._asked}
        rows = self._to_rows(self._calls.pop(sid), **asked) if sid in self._calls else []
        if hasattr(rows, "capabilities"):
            raise CannotJudge("a function that returns an adapter has to work without arguments")
        return rows
