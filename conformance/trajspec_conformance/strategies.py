"""Hypothesis strategies, for the rules that a subclass of `state_machine(...)` adds."""

from trajspec_conformance.check.machine import rolls
from trajspec_conformance.lifecycle.strategies import (
    request_sampling,
    sampling_defaults,
    session_ids,
    spellings,
    timeouts,
)
from trajspec_conformance.manager.strategies import (
    finish_reasons,
    lengths,
    messages,
    metadata,
    rewards,
    thresholds,
    token_ids,
    tokens,
)

__all__ = [
    "finish_reasons",
    "lengths",
    "messages",
    "metadata",
    "request_sampling",
    "rewards",
    "rolls",
    "sampling_defaults",
    "session_ids",
    "spellings",
    "thresholds",
    "timeouts",
    "token_ids",
    "tokens",
]
