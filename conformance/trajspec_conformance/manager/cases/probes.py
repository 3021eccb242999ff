"""Probes: generated cases that reach, on every seed, what small random sessions miss. The reference answers them."""

from collections.abc import Iterator

from trajspec_conformance.manager.cases import combinations, near_misses, residue, scale, values
from trajspec_conformance.trace.case import Case
from trajspec_conformance.wire.capabilities import Capabilities


def probes(capabilities: Capabilities) -> Iterator[Case]:
    """Cheapest first, and built only when the run gets to them."""
    yield from values.awkward_values()
    yield from values.boundaries(capabilities)
    yield from residue.leftovers()
    yield from residue.twins()
    yield from near_misses.message_pairs()
    yield from near_misses.history_pairs()
    if "loose_json" in capabilities.supports:
        yield from values.loose_values()
        yield from near_misses.loose_messages() if "odd_messages" in capabilities.supports else ()
    yield from combinations.short_sessions()
    yield from combinations.longer_sessions()
    yield from scale.block_boundaries()
    yield from scale.production_sizes(capabilities)
