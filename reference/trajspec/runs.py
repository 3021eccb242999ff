"""From a tree to runs: the stretches of a path that FORKs leave whole. Each run can become one sample.

Only the first path through a turn may train it. Depth first, the turns that a path is the first to meet are
those between the previous leaf and its own, so one walk visits each turn, and classifies each pair, once.
"""

from collections.abc import Iterator
from itertools import pairwise

from attrs import frozen

from trajspec.drift import Drift, Link, classify
from trajspec.inputs import TurnRecord
from trajspec.state import ROOT, Generation, Node, Session, depth_first


@frozen
class Visit:
    """A generated turn, with what it inherits from the generated turns above it."""

    turn_index: int
    turn: TurnRecord
    link: Link | None
    response_start: int
    use_tool: bool
    ill_formed: bool

    @property
    def drift(self) -> Drift:
        return self.link.drift if self.link else Drift.FORK


@frozen
class Run:
    """The turns of a run that no earlier path met, and the leaf of the path that it lies on."""

    visits: tuple[Visit, ...]
    leaf: Visit

    def outputs(self) -> Iterator[tuple[Visit, int | None]]:
        """Each turn, and the index of the turn that realigns it away, if one does."""
        for visit, following in pairwise(self.visits):
            yield visit, following.turn_index if following.drift is Drift.REALIGN else None
        yield self.visits[-1], None


def runs_of(session: Session, threshold: int) -> Iterator[Run]:
    """Paths depth first, and the runs of each from the root down (Rule.EXPORT_ANY_DEPTH)."""
    latest: dict[int, Visit | None] = {ROOT: None}
    path: list[list[Visit]] = []
    for parent, position in depth_first(session):
        node = session.nodes[position]
        if node.generation is None:
            latest[position] = latest[parent]
            continue
        visit = latest[position] = _visit(node, node.generation, latest[parent], threshold)
        if not path or visit.drift is Drift.FORK:
            path.append([])
        path[-1].append(visit)
        if not node.children:
            yield from (Run(tuple(visits), visit) for visits in path)
            path = []


def _visit(node: Node, generation: Generation, previous: Visit | None, threshold: int) -> Visit:
    index, turn = generation.turn_index, generation.turn
    use_tool = bool(node.message and node.message.get("tool_calls"))
    if previous is None:
        return Visit(index, turn, None, len(turn.prompt_ids), use_tool, turn.ill_formed)
    link = Link(previous.turn_index, index, *classify(previous.turn, turn, threshold))
    start = len(turn.prompt_ids) if link.drift is Drift.FORK else previous.response_start
    return Visit(index, turn, link, start, previous.use_tool or use_tool, previous.ill_formed or turn.ill_formed)
