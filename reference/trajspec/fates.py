"""The fate of each output token: trained, or lost to its own mask, a rewrite, a realignment or the cut."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from attrs import frozen

from trajspec.inputs import TurnRecord
from trajspec.paths import Run, live, owns
from trajspec.state import Session


@frozen
class Fate:
    """What became of one turn's output: `sampled` is the sum of the other counts."""

    turn_index: int
    sampled: int
    trained: int = 0
    rewrite: int = 0
    realign: int = 0
    cut: int = 0
    caused_by: int | None = None  # The later turn that rewrote or realigned it.
    masked: int = 0


def fates(session: Session, runs: Sequence[Run], cap: int) -> tuple[Fate, ...]:
    """In the order of the turns."""
    every = [*_merged_away(session), *(fate for run in runs for fate in _decided_in(run, cap))]
    return tuple(sorted(every, key=lambda fate: fate.turn_index))


def before_the_cut(record: TurnRecord, cap: int) -> int:
    """How many of the tokens that it means to be trained lie within the cap."""
    start, mask = len(record.prompt_ids), record.mask
    return (mask[: max(cap - start, 0)] if 0 < cap < start + len(mask) else mask).count(1)


def _merged_away(session: Session) -> Iterator[Fate]:
    for merge in session.merges:
        sampled, meant = _counts(merge.generation.turn)
        yield Fate(merge.generation.turn_index, sampled, masked=sampled - meant, rewrite=meant, caused_by=merge.by_turn)


def _decided_in(run: Run, cap: int) -> Iterator[Fate]:
    live_turns = {turn.index: turn.record for turn in live(run)}
    for index, record in live_turns.items():
        (sampled, meant), trained = _counts(record), before_the_cut(record, cap)
        yield Fate(index, sampled, masked=sampled - meant, trained=trained, cut=meant - trained)
    for turn, following in pairwise(run.turns):
        if owns(run.path, turn) and turn.index not in live_turns:
            sampled, meant = _counts(turn.record)
            yield Fate(turn.index, sampled, masked=sampled - meant, realign=meant, caused_by=following.index)


def _counts(record: TurnRecord) -> tuple[int, int]:
    """The tokens that it sampled, and those of them that are meant to be trained."""
    return len(record.output_ids), record.mask.count(1)
