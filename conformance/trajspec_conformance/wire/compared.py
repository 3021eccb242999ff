"""Two versions of an implementation, asked the same things."""

from collections.abc import Iterator, Sequence

from attrs import asdict, evolve, frozen

from trajspec_conformance.errors import CannotJudge
from trajspec_conformance.trace import Line
from trajspec_conformance.trace.answers import Answer
from trajspec_conformance.trace.operations import Operation
from trajspec_conformance.wire.implementation import Implementation


@frozen(kw_only=True)
class ComparedAnswer(Answer):
    """That of the current version, with the other beside it. It has halted if either has."""

    current: Answer
    earlier: Answer


class Compared(Implementation):
    """It supports what both do, but for the tree view, which no caller sees."""

    def __init__(self, current: Implementation, earlier: Implementation, against: str) -> None:
        super().__init__()
        self.current, self.earlier, self.against = current, earlier, against
        ours, theirs = current.capabilities, earlier.capabilities
        if ours.layer != theirs.layer:
            raise CannotJudge(f"--against {against}: that is a {theirs.layer}, and this is a {ours.layer}")
        shared, literals = ours.shared_with(theirs) - {"tree"}, (*ours.literals, *theirs.literals)
        self.capabilities = evolve(ours, supports=shared, literals=literals, level="exact", known_deviations=())
        self.sends_ahead = True  # One may have been sent the next operation when the other gives an error.
        self.unsteady: set[str] = set()  # Keys of metadata, such as a timestamp, that change by themselves.

    def answers(self, operations: Sequence[Operation]) -> Iterator[Answer]:
        for current, earlier in zip(self.current.answers(operations), self.earlier.answers(operations), strict=False):
            either: Line = {"halted": current.halted or earlier.halted, "error": current.error or earlier.error}
            if either["halted"]:
                self.close()  # The other may have answers on their way.
            yield ComparedAnswer(**asdict(current, recurse=False) | either, current=current, earlier=earlier)
            if either["halted"]:
                return

    def inspect(self, question: str) -> Line:
        """A literal that the change has removed matters as much as one that it has added."""
        ours = self.current.inspect(question)
        theirs = self.earlier.inspect(question) if question in ("watch", "literals") else {}
        return ours | {name: [*ours.get(name, ()), *theirs[name]] for name in theirs.keys() & {"literals", "limits"}}

    def close(self) -> None:
        self.current.close()
        self.earlier.close()
