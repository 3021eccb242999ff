"""Looking at the code under test, as far as the implementation lets us."""

from collections.abc import Sequence

from attrs import evolve, frozen

from trajspec_conformance.check.suite import Suite
from trajspec_conformance.check.trial import Step
from trajspec_conformance.trace.decoding import convert
from trajspec_conformance.wire.capabilities import SourceLiteral
from trajspec_conformance.wire.implementation import Implementation


@frozen
class Source:
    files: tuple[str, ...] = ()
    imported: tuple[str, ...] = ()  # All of the user's files, whether or not a function of theirs ran.
    literals: tuple[SourceLiteral, ...] = ()
    limits: tuple[int, ...] = ()  # The integers among them that bound something.
    own_keys: tuple[str, ...] = ()  # The strings among them that it writes into dicts.


def surveyed(implementation: Implementation, suite: Suite) -> tuple[Source, Sequence[Step]]:
    """The code that runs for the suite's survey, and its answers. The cases will report any that is wrong."""
    implementation.inspect("watch")
    steps = suite.new_trial().play(suite.survey).steps
    found, declared = convert(implementation.inspect("literals"), Source), implementation.capabilities.literals
    limits = (abs(one) for one in declared if isinstance(one, int))
    if "literals" not in implementation.capabilities.supports and found.files:
        return evolve(found, literals=(), limits=()), steps
    return evolve(found, literals=(*found.literals, *declared), limits=(*found.limits, *limits)), steps
