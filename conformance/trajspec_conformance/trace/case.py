"""A trace with a name."""

from collections.abc import Sequence

from attrs import frozen

from trajspec_conformance.trace.operations import Operation


@frozen
class Case:
    """`rules` are the ones that it is about. The first is blamed when it fails and nothing more exact is."""

    name: str
    rules: tuple[str, ...] = ()
    operations: Sequence[Operation] = ()
    text: str = ""  # A golden case as its author wrote it.
