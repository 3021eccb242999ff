"""What an implementation says of itself in the handshake."""

from collections.abc import Collection, Iterable
from typing import Literal

from attrs import evolve, field, frozen

from trajspec_conformance.errors import CannotJudge

Level = Literal["laws", "exact"]
Layer = Literal["manager", "gateway"]
SourceLiteral = str | int | float | tuple[int, ...]

DEFAULT_TIME_LIMIT = 10.0

SAMPLE_FIELDS = frozenset(
    {"response_length", "reward", "status", "metadata", "index", "group_index", "rollout_id", "prompt", "label"}
)
INPUT_KINDS = frozenset({"intake", "branches", "empty_turns", "missing_logprobs", "odd_messages"})
EVERYTHING = SAMPLE_FIELDS | INPUT_KINDS | {"threshold", "cut", "drop", "session_status", "tree"}
TURN_EXTRAS = frozenset({"output_mask", "channels"})
"""Fields of a turn that slime does not have. A manager is not asked about them unless it declares them."""
ONLY_EXTENDING = "only_extending_prompts"
"""The one name that takes input away. It is an opt-in, so that a list of capabilities without it still gets drift."""
DIVERGING = "diverging_prompts"
"""What a report calls the calls that are then not sent."""
MANAGER_FEATURES = TURN_EXTRAS | {ONLY_EXTENDING}
GATEWAY_FEATURES = frozenset({"threads", "held_replies", "spellings", "tools"})
HARNESS_FEATURES = frozenset({"side_effects", "extends", "loose_json", "literals", "round_trip"})
"""What the Python worker does for every adapter, and a program of its own may declare."""


def _names(names: Iterable[str]) -> frozenset[str]:
    return frozenset(names)


@frozen(kw_only=True)
class Capabilities:
    """What an implementation can be asked. What it lacks is reported as unsupported, never as passed."""

    name: str
    version: str = ""
    layer: Layer = "manager"
    level: Level = "exact"
    supports: frozenset[str] = field(factory=lambda: EVERYTHING, converter=_names)
    fixed_threshold: int | None = None  # The threshold that it behaves as, if it does not support one.
    known_deviations: frozenset[str] = field(default=frozenset(), converter=_names)
    time_limit: float = DEFAULT_TIME_LIMIT  # Seconds that one call may take.
    notes: tuple[str, ...] = ()
    literals: tuple[SourceLiteral, ...] = ()  # Of its own source, for the search to try.
    tokenizer: str | None = None  # The user's own, if a gateway has been given one for its round trip.

    def __attrs_post_init__(self) -> None:
        known = EVERYTHING | GATEWAY_FEATURES if self.layer == "gateway" else EVERYTHING | MANAGER_FEATURES
        if unknown := self.supports - known - HARNESS_FEATURES:
            raise ValueError(f"supports: unknown {sorted(unknown)}; choose from {sorted(known)}")

    @property
    def declined(self) -> frozenset[str]:
        """The kinds of input that every other implementation gets, and this one has asked not to."""
        return frozenset([DIVERGING] if ONLY_EXTENDING in self.supports else [])

    def shared_with(self, other: "Capabilities") -> frozenset[str]:
        """What both can be asked."""
        return self.supports & other.supports | (self.supports | other.supports) & {ONLY_EXTENDING}

    def without(self, names: Collection[str]) -> "Capabilities":
        known = EVERYTHING | HARNESS_FEATURES | (GATEWAY_FEATURES if self.layer == "gateway" else MANAGER_FEATURES)
        if unknown := sorted(set(names) - known):
            raise CannotJudge(f"--without {unknown[0]}: no such capability; there are: {', '.join(sorted(known))}")
        return evolve(self, supports=self.supports.difference(names))


@frozen(kw_only=True)
class Hello:
    """The answer to `hello`."""

    version: int
    capabilities: Capabilities
    worker: bool = False  # Set by trajspec's own worker, whose side of the protocol needs no smoke test.
    inspects: bool = False  # Also set by the worker: it answers questions about the code under test.
