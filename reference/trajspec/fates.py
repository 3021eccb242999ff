"""The fate of each output token: trained, or lost to a rewrite, a realignment or the cut."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from attrs import frozen

from trajspec.paths import Run, live, owns
from trajspec.state import Session


@frozen
class Fate:
    """What became of one turn's output: `sampled` is the sum of the four counts after it."""

    turn_index: int
    sampled: int
    trained: int = 0
    rewrite: int = 0
    realign: int = 0
    cut: int = 0
    caused_by: int | None = None  # The later turn that rewrote or realigned it.


def fates(session: Session, runs: Sequence[Run], cap: int) -> tuple[Fate, ...]:
    """In the order of the turns."""
    every = [*_merged_away(session), *(fate for run in runs for fate in _decided_in(run, cap))]
    return tuple(sorted(every, key=lambda fate: fate.turn_index))


def _merged_away(session: Session) -> Iterator[Fate]:
    for merge in session.merges:
        sampled = len(merge.generation.turn.output_ids)
        yield Fate(merge.generation.turn_index, sampled, rewrite=sampled, caused_by=merge.by_turn)


def _decided_in(run: Run, cap: int) -> Iterator[Fate]:
    live_turns = {turn.index: turn.record for turn in live(run)}
    for index, record in live_turns.items():
        sampled = len(record.output_ids)
        trained = min(sampled, max(cap - len(record.prompt_ids), 0)) if cap else sampled
        yield Fate(index, sampled, trained=trained, cut=sampled - trained)
    for turn, following in pairwise(run.turns):
        if owns(run.path, turn) and turn.index not in live_turns:
            sampled = len(turn.record.output_ids)
            yield Fate(turn.index, sampled, realign=sampled, caused_by=following.index)
