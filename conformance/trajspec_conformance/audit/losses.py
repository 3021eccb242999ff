"""Why the tokens of a turn were not trained.

The reference knows the cause only where the manager did what it would have. So a rewrite or a realignment is named only
if the very sample in which the reference loses that turn was exported. Any other cause is read from the turn and the
samples themselves.
"""

from collections import defaultdict
from collections.abc import Sequence

from trajspec import Fate, Tokens
from trajspec.fates import before_the_cut
from trajspec_conformance.audit.replica import Replica
from trajspec_conformance.manager.export_laws import how_cut_short
from trajspec_conformance.manager.steps import Channels, Source, match_steps
from trajspec_conformance.trace.answers import Row

Losses = dict[str, int]
"""Tokens, by cause."""


def as_the_reference_says(fate: Fate) -> Losses:
    return _some(masked=fate.masked, rewrite=fate.rewrite, realign=fate.realign, cut=fate.cut)


def as_the_rows_show(
    replica: Replica, rows: Sequence[Row], cap: int, *, is_faithful: bool
) -> tuple[bool, dict[int, Losses]]:
    """Whether the rows are the reference's in tokens and masks, and the losses of each turn."""
    places = _places_of_the_references_samples(replica, rows)
    if (matches := places == list(range(len(rows)))) and is_faithful:
        return True, {fate.turn_index: as_the_reference_says(fate) for fate in replica.fates}

    untrained, explained = _untrained(replica, rows), _turns_in_exported_samples(replica, places)
    trains_nothing = all(untrained[fate.turn_index] + fate.masked == fate.sampled for fate in replica.fates)
    cut_short = (how_cut_short(turn.finish_reason) for turn in replica.turns.values())
    of_session = next(filter(None, cut_short), None) if trains_nothing else None
    losses = {}
    for fate in replica.fates:
        turn, left = replica.turns[fate.turn_index], untrained[fate.turn_index]
        if fate.turn_index in explained and fate.caused_by:
            losses[fate.turn_index] = _some(masked=fate.masked, **{"rewrite" if fate.rewrite else "realign": left})
            continue
        cut = min(left, fate.sampled - fate.masked - before_the_cut(turn, cap))
        is_removed = left > cut and any(
            row.is_withheld and turn.tokens[: cap or None].is_prefix_of(row.tokens) for row in rows
        )
        cause = how_cut_short(turn.finish_reason) or of_session or ("removed" if is_removed else "unexplained")
        losses[fate.turn_index] = _some(masked=fate.masked, cut=cut, **{cause: left - cut})
    return matches, losses


def _places_of_the_references_samples(replica: Replica, rows: Sequence[Row]) -> list[int | None]:
    """For each, its position among the rows, if it is there."""
    by_tokens: defaultdict[Tokens, list[int]] = defaultdict(list)
    for at, row in enumerate(rows):
        by_tokens[row.tokens] += [] if row.is_withheld else [at]
    places = []
    for draft in replica.samples:
        candidates = by_tokens[draft.tokens]
        mask = candidates and draft.row().loss_mask
        places.append(place := next((at for at in candidates if rows[at].loss_mask == mask), None))
        if place is not None:
            candidates.remove(place)
    return places


def _turns_in_exported_samples(replica: Replica, places: Sequence[int | None]) -> set[int]:
    """A turn that was merged away counts with the turn that did it, and one in no sample with all of them."""
    if None not in places:
        return set(replica.turns)
    found = {
        index for draft, at in zip(replica.samples, places, strict=True) if at is not None for index in draft.turns
    }
    for merge in reversed(replica.session.merges):
        found.update([merge.generation.turn_index] * (merge.by_turn in found))
    return found


def _untrained(replica: Replica, rows: Sequence[Row]) -> dict[int, int]:
    turns = list(replica.turns.values())
    channels = Channels.of(turns, rows)
    # Retries can sample the very same step. It is credited first to a turn that the rules train.
    order = sorted(range(len(turns)), key=lambda at: replica.fates[at].trained < replica.fates[at].sampled)
    sampled = [Source.sampled(turn, channels) for turn in turns]
    untrained = match_steps(sampled, [Source.trained(row, channels) for row in rows], order).untrained
    return {index: untrained[index - 1] for index in replica.turns}


def _some(**counts: int) -> Losses:
    return {cause: count for cause, count in counts.items() if count}
