"""What the search knows of one implementation: what it takes, and the literals of its source, sorted by their use."""

from collections.abc import Iterable, Sequence
from math import isfinite

from attrs import define, field

from trajspec.state import DEFAULT_THRESHOLD
from trajspec_conformance.check.source import Source
from trajspec_conformance.manager.comparison import NOTE
from trajspec_conformance.trace.answers import FLAGS, Answer
from trajspec_conformance.trace.builders import Message
from trajspec_conformance.trace.operations import Operation
from trajspec_conformance.wire.capabilities import Capabilities

LARGEST_TOKEN_ID = 2**31 - 1
LARGEST_FLOAT32 = 3e38
SMALLEST_SIZE = 3
"""Smaller numbers are in every program, and in every session."""

SPECIFIED_WORDS = frozenset(
    {
        *("role", "content", "system", "user", "assistant", "tool", "tool_calls", "stop", "length", "completed"),
        *("turn", "prompt_messages", "response_message", "tokens", "loss_mask", "rollout_log_probs", "response_length"),
        *(NOTE, "abandoned_turn_index", "abandoned_response_tokens", *FLAGS),
        *("prompt_ids", "output_ids", "finish_reason", "output_log_probs"),
    }
)
"""Every implementation has these, and the other cases are written around them."""


@define(kw_only=True)
class Hints:
    capabilities: Capabilities
    has_source: bool = False  # Whether its literals are known. If not, the search assumes the usual sizes.
    words: Sequence[str] = ()
    integers: Sequence[int] = ()  # Each may be a token id or a size.
    numbers: Sequence[float] = ()  # The magnitudes of all numbers. Each may bound a logprob or a reward.
    sequences: Sequence[tuple[int, ...]] = ()  # Of token ids.
    limits: Sequence[int] = ()  # The integers that may bound a count, as of turns or of sessions.
    own_keys: frozenset[str] = frozenset()  # Those that it writes into metadata. Whose value then wins is unspecified.
    seeds: list[Sequence[Operation]] = field(factory=list)  # Sessions to vary, each as a trace.

    @classmethod
    def of(cls, capabilities: Capabilities, source: Source, survey: Sequence[Answer]) -> "Hints":
        """`survey` has the answers to calls that passed in no metadata."""
        every = list(dict.fromkeys(source.literals))
        of_samples = [row.metadata for answer in survey for row in answer.samples or ()]
        of_nodes = [node.metadata for answer in survey for node in answer.nodes or ()]
        returned = (key for metadata in (*of_samples, *of_nodes) for key in metadata or ())
        numbers = [abs(one) for one in every if isinstance(one, (int, float)) and abs(one) < LARGEST_FLOAT32]
        sequences = (one for one in every if isinstance(one, tuple))
        words = (one for one in every if isinstance(one, str) and one and one not in SPECIFIED_WORDS)
        return cls(
            capabilities=capabilities,
            has_source=bool(every),
            words=[word for word in words if "loose_json" in capabilities.supports or _is_unicode(word)],
            integers=_sizes(int(one) for one in numbers if one == int(one)),
            numbers=sorted({float(one) for one in numbers if isfinite(one)} - {0, DEFAULT_THRESHOLD}),
            sequences=[ids for ids in sequences if ids and all(0 <= one <= LARGEST_TOKEN_ID for one in ids)],
            limits=_sizes(source.limits),
            own_keys=frozenset({*source.own_keys, *returned}).difference(FLAGS),
        )

    def takes(self, capability: str) -> bool:
        return capability in self.capabilities.supports

    def for_metadata(self, items: Message) -> Message:
        return {key: value for key, value in items.items() if key not in self.own_keys}


def _sizes(numbers: Iterable[int]) -> list[int]:
    return sorted({one for one in numbers if SMALLEST_SIZE <= one <= LARGEST_TOKEN_ID} - {DEFAULT_THRESHOLD})


def _is_unicode(text: str) -> bool:
    return not any("\ud800" <= character <= "\udfff" for character in text)
