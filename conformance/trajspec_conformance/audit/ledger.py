"""Settling one session: its samples say what was trained, and `losses.py` says why the rest was not."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from attrs import evolve, frozen

from trajspec import Drift, Tokens
from trajspec_conformance.audit.account import Account, Evidence, Options, SkippedCall, TurnAccount
from trajspec_conformance.audit.evidence import divergence, field_differences
from trajspec_conformance.audit.losses import Losses, as_the_reference_says, as_the_rows_show
from trajspec_conformance.audit.picture import picture
from trajspec_conformance.audit.replica import Replica, replicate
from trajspec_conformance.audit.splits import splits
from trajspec_conformance.audit.what_if import at_threshold, lower_bound
from trajspec_conformance.trace.answers import Row
from trajspec_conformance.trace.operations import RecordTurn


@frozen
class Calls:
    turns: Sequence[RecordTurn]
    lines: Sequence[int]  # Of each turn.
    skipped: Sequence[SkippedCall]

    @property
    def sampled(self) -> int:
        return sum(len(call.turn.output_ids) for call in self.turns) + sum(call.tokens for call in self.skipped)


def settle(
    blank: Account, calls: Calls, cap: int, rows: Sequence[Row], options: Options, *, is_faithful: bool
) -> Account:
    """Of an export whose samples were recorded, and have the law `shape`."""
    replica = replicate(calls.turns, blank.threshold, cap)
    matches, losses = as_the_rows_show(replica, rows, cap, is_faithful=is_faithful)
    account = _filled_in(blank, calls, cap, replica, losses, [row.tokens for row in rows], rows, options)
    under_mask = sum((row.mask_bytes or b"").count(1) for row in rows if not row.is_withheld)
    return evolve(account, matches_reference=matches, excess=under_mask - account.trained)


def forecast(blank: Account, calls: Calls, cap: int, options: Options) -> Account:
    """As the reference would export the session."""
    replica = replicate(calls.turns, blank.threshold, cap)
    losses = {fate.turn_index: as_the_reference_says(fate) for fate in replica.fates}
    tokens, rows = [draft.tokens for draft in replica.samples], (draft.row() for draft in replica.samples)
    return _filled_in(blank, calls, cap, replica, losses, tokens, rows, options)


def _filled_in(
    blank: Account,
    calls: Calls,
    cap: int,
    replica: Replica,
    losses: Mapping[int, Losses],
    tokens: Sequence[Tokens],
    rows: Iterable[Row],
    options: Options,
) -> Account:
    """`tokens` are those of each of the `rows`, which only a picture needs."""
    turns, lost = list(_turns(replica, losses, calls.lines)), Counter[str]()
    for turn in turns:
        lost.update(turn.lost)
    for call in calls.skipped:
        lost[call.reason] += call.tokens
    account = evolve(
        blank,
        max_sample_tokens=cap,
        sampled=calls.sampled,
        trained=sum(turn.trained for turn in turns),
        lost=+lost,
        samples=len(tokens),
        exported=sum(map(len, tokens)),
        turns=turns,
        splits=splits(replica, tokens),
        what_if={threshold: at_threshold(threshold, calls.turns, cap) for threshold in options.thresholds},
        lower_bound=lower_bound(list(replica.turns.values())) if options.thresholds else None,
    )
    account.picture = picture(replica, account, rows) if options.pictures else None
    return account


def _turns(replica: Replica, losses: Mapping[int, Losses], lines: Sequence[int]) -> Iterator[TurnAccount]:
    merges = {merge.generation.turn_index: merge for merge in replica.session.merges}
    continued = {link.earlier for link in replica.links if link.drift is Drift.CLEAN}
    for fate in replica.fates:
        index, lost = fate.turn_index, losses[fate.turn_index]
        trained = fate.sampled - sum(lost.values())
        figures = index, lines[index - 1], fate.sampled, trained, lost, replica.turns[index].finish_reason
        if fate.caused_by is None or not lost.keys() & {"rewrite", "realign"}:
            yield TurnAccount(*figures, tokens_matched="unexplained" in lost and index in continued)
            continue
        parted = divergence(replica.turns[index], replica.turns[fate.caused_by])
        fields = field_differences(merges[index].reply, merges[index].rewritten) if index in merges else []
        yield TurnAccount(*figures, fate.caused_by, parted is None or index in continued, Evidence(fields, parted))
