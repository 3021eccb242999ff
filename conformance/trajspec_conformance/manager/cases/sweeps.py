"""Sweeps: what is better gone through in order than drawn at random. The reference answers them."""

from collections.abc import Callable, Iterator
from functools import partial

from trajspec import Rule
from trajspec_conformance.check.suite import Sweep
from trajspec_conformance.manager.cases import arguments, combinations, literals, near_misses, residue
from trajspec_conformance.manager.inputs.hints import Hints
from trajspec_conformance.wire.capabilities import Capabilities

ABOUT_EQUALITY = (Rule.MATCH_DIFFERENT, Rule.MATCH_EQUAL)
"""A fork with its own idea of equal messages waives one of these, and is then excused the sweeps that name it."""


def sweeps(capabilities: Capabilities, hints: Callable[[], Hints]) -> Iterator[Sweep]:
    """Cheapest first."""
    yield Sweep("sweep/export-arguments", traces=arguments.export_arguments)
    yield Sweep("sweep/flags", traces=arguments.flags)
    yield Sweep("sweep/logprob-counts", (Rule.INTAKE_LOGPROB_COUNT,), traces=arguments.logprob_counts)
    yield Sweep("sweep/nearly-equal-tokens", traces=arguments.nearly_equal_tokens)
    yield Sweep("sweep/every-cut", (Rule.CUT_TRUNCATES,), traces=arguments.every_cut)
    yield Sweep("sweep/threshold", traces=partial(arguments.around_the_threshold, capabilities))
    yield Sweep("sweep/leftovers", traces=residue.leftovers)
    yield Sweep("sweep/twins", traces=residue.twins)
    yield Sweep("sweep/each-drift", traces=combinations.each_drift)
    yield Sweep("sweep/three-turns", traces=combinations.three_turns)
    yield Sweep("sweep/equal-messages", ABOUT_EQUALITY, traces=near_misses.equal_messages)
    yield Sweep("sweep/different-messages", ABOUT_EQUALITY, traces=near_misses.different_messages)
    yield Sweep("sweep/merged-messages", ABOUT_EQUALITY, traces=near_misses.merged_messages)
    yield Sweep("sweep/different-histories", ABOUT_EQUALITY, traces=near_misses.different_histories)
    yield Sweep("literals/token-ids", traces=lambda: literals.token_ids(hints()))
    yield Sweep("literals/session-ids", traces=lambda: literals.words_in_session_ids(hints()))
    yield Sweep("literals/magnitudes", traces=lambda: literals.magnitudes(hints()))
    yield Sweep("literals/words-as-differences", ABOUT_EQUALITY, traces=lambda: literals.words_as_differences(hints()))
    yield Sweep("literals/words-as-values", ABOUT_EQUALITY, traces=lambda: literals.words_as_values(hints()))
    yield Sweep("literals/sizes", traces=lambda: literals.sizes(hints()))
