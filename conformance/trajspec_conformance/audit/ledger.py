"""Settling one session: the recorded samples say what was trained, and the reference says why the rest was not."""

from collections import Counter
from collections.abc import Iterator, Sequence

from attrs import frozen

import trajspec
from trajspec import Drift, Export, Fate
from trajspec_conformance.audit.account import Account, Ending, Evidence, Options, Problem, TurnAccount
from trajspec_conformance.audit.evidence import divergence, field_differences
from trajspec_conformance.audit.picture import picture
from trajspec_conformance.audit.replica import Replica, replicate
from trajspec_conformance.audit.splits import splits
from trajspec_conformance.audit.what_if import at_threshold, lower_bound
from trajspec_conformance.manager.oracle import rows_of
from trajspec_conformance.manager.steps import Source, match_steps
from trajspec_conformance.trace.answers import Row
from trajspec_conformance.trace.operations import GetTrajectory, RecordTurn


@frozen(kw_only=True)
class EndedSession:
    file: str
    lines: Sequence[int]  # Of each turn, and then of the end.
    sid: str
    ending: Ending
    manager: trajspec.Manager  # Still empty.
    calls: Sequence[RecordTurn]
    request: GetTrajectory | None  # None for a drop.
    rows: Sequence[Row] | None  # As recorded.
    readable: bool  # Whether the law `shape` holds for them.
    problems: Sequence[Problem]


def settle(ended: EndedSession, options: Options) -> Account:
    account = Account(
        file=ended.file,
        line=ended.lines[0],
        sid=ended.sid,
        ending=ended.ending,
        threshold=trajspec.threshold(ended.manager),
        problems=ended.problems,
    )
    replica = replicate(ended.manager, ended.sid, ended.calls)
    rows: Sequence[Row] = ()
    if ended.request is None:
        sampled = {index: len(turn.output_ids) for index, turn in replica.turns.items()}
        account.turns = [TurnAccount(at, ended.lines[at - 1], n, 0, _some(dropped=n)) for at, n in sampled.items()]
    else:
        export = trajspec.get_trajectory(replica.manager, ended.sid, ended.request)
        rows = rows_of(export.samples) if ended.rows is None else ended.rows
        if ended.rows is not None:
            recorded, specified = ([(one.tokens, one.loss_mask) for one in some] for some in (rows, export.samples))
            account.matches_reference = recorded == specified
        if account.matches_reference is False or (ended.rows is not None and ended.problems):
            trained = _trained_as_recorded(replica, export, rows if ended.readable else ())
        else:
            trained = {fate.turn_index: fate.trained for fate in export.fates}
        account.max_sample_tokens = ended.request.max_sample_tokens
        account.turns = list(_turns(replica, export, trained, ended.lines))
        account.splits = splits(replica, export, rows, account.max_sample_tokens)
        account.what_if = {limit: at_threshold(limit, ended.calls, ended.request) for limit in options.thresholds}
        account.lower_bound = lower_bound(list(replica.turns.values())) if options.thresholds else None

    for turn in account.turns:
        account.sampled += turn.sampled
        account.trained += turn.trained
        account.lost.update(turn.lost)
    account.samples, account.exported = len(rows), sum(len(row.tokens) for row in rows)
    account.excess = (
        sum(row.loss_mask.count(1) for row in rows) - account.trained if ended.problems and ended.readable else 0
    )
    account.picture = picture(replica, account, rows) if options.pictures else None
    return account


def _trained_as_recorded(replica: Replica, export: Export, rows: Sequence[Row]) -> dict[int, int]:
    # Retries can sample the very same step. It is credited first to a turn that the rules train.
    fates = sorted(export.fates, key=lambda fate: fate.trained < fate.sampled)
    turns = [replica.turns[fate.turn_index] for fate in fates]
    untrained: Counter[int] = match_steps(
        [Source.sampled(turn.prompt_ids, turn.output_ids, turn.output_log_probs) for turn in turns],
        [Source.trained(row.tokens, row.loss_mask, row.rollout_log_probs or ()) for row in rows],
    ).untrained
    return {fate.turn_index: fate.sampled - untrained[at] for at, fate in enumerate(fates)}


def _turns(replica: Replica, export: Export, trained: dict[int, int], lines: Sequence[int]) -> Iterator[TurnAccount]:
    merges = {merge.generation.turn_index: merge for merge in replica.session.merges}
    continued = {link.earlier for link in export.links if link.drift is Drift.CLEAN}
    for fate in export.fates:
        index, lost = fate.turn_index, _by_cause(fate, fate.sampled - trained[fate.turn_index])
        figures = index, lines[index - 1], fate.sampled, trained[index], lost
        if not lost or fate.caused_by is None:
            yield TurnAccount(*figures, tokens_matched="unexplained" in lost and index in continued)
            continue
        parted = divergence(replica.turns[index], replica.turns[fate.caused_by])
        fields = field_differences(merges[index].reply, merges[index].rewritten) if index in merges else []
        yield TurnAccount(*figures, fate.caused_by, parted is None or index in continued, Evidence(fields, parted))


def _by_cause(fate: Fate, lost: int) -> dict[str, int]:
    """The rules lose a turn's tokens to one cause at most."""
    explained = _some(rewrite=min(fate.rewrite, lost), realign=min(fate.realign, lost), cut=min(fate.cut, lost))
    return explained | _some(unexplained=lost - sum(explained.values()))


def _some(**counts: int) -> dict[str, int]:
    return {cause: count for cause, count in counts.items() if count}
