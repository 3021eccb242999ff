"""The profile of a gateway: what each session of the round trip loses, and to what."""

from collections import Counter
from collections.abc import Iterator, Sequence

from attrs import frozen

from trajspec_conformance.check.report import Loss, Profile
from trajspec_conformance.check.suite import OpenTrial
from trajspec_conformance.lifecycle.round_trip.causes import cause_of_loss
from trajspec_conformance.lifecycle.round_trip.sessions import sessions
from trajspec_conformance.lifecycle.turns import calls_of
from trajspec_conformance.manager.export_laws import judge_export
from trajspec_conformance.trace.answers import RoundTrip
from trajspec_conformance.trace.notation.schedules import move
from trajspec_conformance.trace.schedule import Converse
from trajspec_conformance.wire.capabilities import Capabilities
from trajspec_conformance.words import counted


@frozen
class _Played:
    name: str
    session: Converse
    trips: Sequence[RoundTrip] = ()
    lost: Sequence[int] = ()  # By turn.
    row_lengths: Sequence[int] = ()
    broke_off: str | None = None

    @property
    def sampled(self) -> int:
        return sum(len(trip.output_ids) for trip in self.trips)


def measure_profile(open_trial: OpenTrial, declared: Capabilities) -> Profile:
    """A client that edits its history is played and described too, but does not count towards the totals."""
    played = [_play(open_trial, name, session) for name, session in sessions(declared)]
    outcomes: dict[str, list[str]] = {}
    for one in played:
        outcomes.setdefault(one.name, []).append(_in_words(one))
    behaviours = {
        name: plain if plain == streamed else f"{plain}; streamed, {streamed}"
        for name, (plain, streamed) in outcomes.items()
    }

    honest = [one for one in played if one.session.client == "echoes"]
    sampled, losses = sum(one.sampled for one in honest), Counter[str]()
    for one in honest:
        for at, count in enumerate(one.lost):
            if count:
                losses[cause_of_loss(one.session.turns, one.trips, at)] += count
    trained, exported = sampled - losses.total(), sum(sum(one.row_lengths) for one in honest)
    is_whole = not any(one.broke_off for one in honest)
    return Profile(
        behaviours,
        trained / sampled if is_whole else None,
        exported / trained if is_whole and trained else None,
        causes=tuple(Loss(cause, tokens, tokens / sampled) for cause, tokens in losses.most_common()),
        not_checked=(
            f"parsing ({', '.join(_unparsed(honest, declared))})",
            *["part of the round trip"] * (not is_whole),
        ),
    )


def _play(open_trial: OpenTrial, name: str, session: Converse) -> _Played:
    with open_trial() as trial:
        answer = trial.play([move("reset"), session]).steps[-1].answer if not trial.over else None
    if answer is None or answer.samples is None or answer.round_trips is None:
        return _Played(name, session, broke_off=(answer and answer.broke_off) or "no sound answer")
    untrained = judge_export(calls_of(answer.round_trips), answer.samples, 0).untrained
    if untrained is None:
        return _Played(name, session, broke_off="no sound answer")
    lost = [untrained[at] for at in range(len(answer.round_trips))]
    return _Played(name, session, answer.round_trips, lost, [len(row.tokens) for row in answer.samples])


def _in_words(played: _Played) -> str:
    if played.broke_off:
        return f"broke off: {played.broke_off}"
    fate = f"loses {sum(played.lost)} of {counted(played.sampled, 'token')}" if any(played.lost) else "trains all"
    return f"{fate}, {counted(len(played.row_lengths), 'row')}"


def _unparsed(played: Sequence[_Played], declared: Capabilities) -> Iterator[str]:
    """What no reply had as a part of its own was passed on as text, so its parser never ran."""
    trips = [trip for one in played for trip in one.trips]
    if not any(trip.tool_calls for trip in trips):
        yield "tool calls"
    if not any(trip.reasoning for trip in trips):
        yield "reasoning"
    yield "malformed output"
    if declared.tokenizer is None:
        yield "a real model's format"
