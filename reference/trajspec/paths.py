"""Paths and runs, as chapter 6 defines them: which turns go into one sample, and which of those it trains."""

from collections.abc import Iterable, Iterator
from itertools import pairwise, zip_longest

from attrs import frozen

from trajspec.drift import Drift, Link, classify
from trajspec.frozen import JsonObject
from trajspec.inputs import TurnRecord
from trajspec.state import ROOT, Generation, Session, depth_first


@frozen
class Turn:
    """A generated node. Every path through it has the same turn before it, so its drift is its own."""

    index: int
    record: TurnRecord
    reply: JsonObject | None
    link: Link | None  # To the turn before it. None for the first of its paths.


@frozen
class Path:
    """The generated nodes from the root down to a leaf."""

    turns: tuple[Turn, ...]
    on_earlier_paths: frozenset[int]  # The indexes of those that also lie on an earlier path.


@frozen
class Run:
    """A piece of a path, with no FORK inside it."""

    path: Path
    turns: tuple[Turn, ...]


def paths(session: Session, threshold: int) -> Iterator[Path]:
    """In the depth-first order of their leaves."""
    turns: list[Turn] = []  # From the root down to the current node.
    turns_down_to = {ROOT: 0}
    on_some_path: set[int] = set()
    for parent, position in depth_first(session):
        node = session.nodes[position]
        del turns[turns_down_to[parent] :]
        if node.generation:
            link = _link(turns[-1], node.generation, threshold) if turns else None
            turns.append(Turn(node.generation.turn_index, node.generation.turn, node.message, link))
        turns_down_to[position] = len(turns)
        if not node.children:
            indexes = frozenset(turn.index for turn in turns)
            yield Path(tuple(turns), indexes & on_some_path)
            on_some_path |= indexes


def owns(path: Path, turn: Turn) -> bool:
    """A path owns the turns that lie on no earlier path."""
    return turn.index not in path.on_earlier_paths


def runs(path: Path) -> Iterator[Run]:
    """A path is split between every two neighbours whose drift is FORK."""
    forks = [at for at, turn in enumerate(path.turns) if _drifts(turn, Drift.FORK)]
    for start, end in pairwise([0, *forks, len(path.turns)]):
        yield Run(path, path.turns[start:end])


def live(run: Run) -> Iterator[Turn]:
    """A turn is live in a run if the run's path owns it, and the next turn of the run does not REALIGN it."""
    for turn, following in zip_longest(run.turns, run.turns[1:]):
        if owns(run.path, turn) and not (following and _drifts(following, Drift.REALIGN)):
            yield turn


def has_live_output(run: Run) -> bool:
    return any(1 in turn.record.mask for turn in live(run))


def links(every_path: Iterable[Path]) -> tuple[Link, ...]:
    """Each once."""
    return tuple(turn.link for path in every_path for turn in path.turns if turn.link and owns(path, turn))


def _link(earlier: Turn, later: Generation, threshold: int) -> Link:
    return Link(earlier.index, later.turn_index, *classify(earlier.record, later.turn, threshold))


def _drifts(turn: Turn, drift: Drift) -> bool:
    return turn.link is not None and turn.link.drift is drift
