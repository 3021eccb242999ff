"""The laws about the tokens of one export, given the calls of its session."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from attrs import evolve, frozen
from msgspec import UNSET

from trajspec import Tokens, TurnRecord
from trajspec_conformance.check.finding import Finding
from trajspec_conformance.manager.steps import Channels, Source, match_steps
from trajspec_conformance.manager.unfaithful import what_differs
from trajspec_conformance.trace.answers import Row
from trajspec_conformance.trace.operations import RecordTurn
from trajspec_conformance.trace.plain import brief
from trajspec_conformance.words import counted

EXPORT_LAWS = ("shape", "faithful", "once", "complete", "final")
RAN_OUT, BROKEN_OFF = ("length", "max_tokens"), ("abort", "aborted", "error", "content_filter")
"""The finish reasons of a turn that did not stop normally."""
CUT_SHORT = dict.fromkeys(RAN_OUT, "truncated") | dict.fromkeys(BROKEN_OFF, "aborted")


@frozen
class LawVerdict:
    findings: list[Finding]
    exercised: tuple[str, ...]
    untrained: Counter[int] | None  # By position among the calls. None where `shape` fails and nothing can be read.
    not_compared: frozenset[str] = frozenset()  # Channels that no sample has, and laws that `shape` has barred.


def judge_export(
    calls: Sequence[RecordTurn], rows: Sequence[Row], cap: int, promised: Collection[str] = ()
) -> LawVerdict:
    """`calls` are those accepted since the session's last export or drop. `promised` is as for `Channels`."""
    turns = [call.turn for call in calls]
    for number, row in enumerate(rows):
        if fault := _shape_fault(row, turns):
            return LawVerdict(
                [Finding("shape", "law", f"sample {number} {fault}", actual=row)],
                ("shape",),
                None,
                frozenset(EXPORT_LAWS[1:]),
            )
    channels = Channels.of(turns, rows, promised)
    sampled = [Source.sampled(turn, channels) for turn in turns]
    trained = [Source.trained(row, channels) for row in rows]
    match = match_steps(sampled, trained)

    findings = [
        Finding("shape", "law", f"sample {number} has {len(row.tokens)} tokens, and the cap is {cap}", actual=row)
        for number, row in enumerate(rows)
        if 0 < cap < len(row.tokens)
    ][:1]
    if match.unsampled:
        number, position = min(match.unsampled)
        findings.append(
            _excess("faithful", match.unsampled, rows, what_differs(trained[number], position, turns, channels))
        )
    if match.repeated:
        findings.append(_excess("once", match.repeated, rows, "more often than it was sampled"))
    ends_well = bool(turns) and stopped_normally(turns[-1]) and not 0 < cap < len(sampled[-1].tokens)
    clean = ends_well and _is_clean_chain(calls, [turn.tokens for turn in sampled])
    withheld = "; a sample that is removed or aborted trains nothing" * any(row.is_withheld for row in rows)
    if clean and match.untrained:
        lost = f"{counted(match.untrained.total(), 'output token')} untrained, from turn {min(match.untrained) + 1} on"
        findings.append(Finding("complete", "law", f"a clean chain leaves {lost}{withheld}"))
    elif ends_well and match.untrained[len(turns) - 1] and not match.unsampled:
        findings += _in_the_last_turn(sampled, trained, withheld)
    exercised = ("shape", "faithful", "once") * bool(rows) + ("complete",) * clean + ("final",) * ends_well
    return LawVerdict(findings, exercised, match.untrained, channels.left_out)


def how_cut_short(finish_reason: str) -> str | None:
    """Only the case of ASCII letters is ignored, as in Lean."""
    return CUT_SHORT.get(finish_reason.lower()) if finish_reason.isascii() else None


def stopped_normally(turn: TurnRecord) -> bool:
    return how_cut_short(turn.finish_reason) is None


def as_served(calls: Sequence[RecordTurn], prompts: Sequence[Tokens] | None) -> Sequence[RecordTurn]:
    """The calls with the prompts that the implementation says it really served, if it builds its own."""
    if prompts is None or len(prompts) != len(calls):
        return calls
    return [
        evolve(call, turn=evolve(call.turn, prompt_ids=prompt)) for call, prompt in zip(calls, prompts, strict=True)
    ]


def _shape_fault(row: Row, turns: Sequence[TurnRecord]) -> str | None:
    mask = len(row.loss_mask)
    if row.response_length is not UNSET and row.response_length != mask:
        return f"has response_length {row.response_length} and a mask of {mask}"
    has_logprobs = row.rollout_log_probs or (row.rollout_log_probs == () and any(one.output_log_probs for one in turns))
    if has_logprobs and (count := len(row.rollout_log_probs or ())) != mask:
        return f"has {count} logprobs and a mask of {mask}"
    for name, values in (row.channels or {}).items():
        if not isinstance(values, tuple) or len(values) != mask:
            return f"has a mask of {mask}, and not as many values in its channel {name}"
    if mask > len(row.tokens):
        return f"has {len(row.tokens)} tokens and a mask of {mask}"
    if row.mask_bytes is None:
        return f"has {brief(next(item for item in row.loss_mask if item not in (0, 1)), 30)} in its mask"
    return None


def _in_the_last_turn(sampled: Sequence[Source], trained: Sequence[Source], withheld: str) -> Iterator[Finding]:
    """It is matched alone, as an earlier turn may have been credited with the very same steps."""
    if count := match_steps(sampled[-1:], trained).untrained.total():
        lost = f"{counted(count, 'token')} of its {sum(end - start for start, end in sampled[-1].spans)} went untrained"
        yield Finding("final", "law", f"turn {len(sampled)} is the last and stopped normally, but {lost}{withheld}")


def _excess(law: str, steps: list[tuple[int, int]], rows: Sequence[Row], fault: str) -> Finding:
    number, position = min(steps)
    (token,) = rows[number].tokens[position : position + 1]
    more = f" ({counted(len(steps), 'such step')} in all)" if steps[1:] else ""
    message = f"sample {number} trains token {token} at position {position}, {fault}{more}"
    return Finding(law, "law", message, actual=rows[number])


def _is_clean_chain(calls: Sequence[RecordTurn], sequences: Sequence[Tokens]) -> bool:
    """But for how its last turn ends."""
    return all(
        earlier.response_message is not None
        and earlier.response_message.get("role") == "assistant"
        and stopped_normally(earlier.turn)
        and tokens.is_prefix_of(later.turn.prompt_ids)
        and later.prompt_messages[: len(earlier.prompt_messages) + 1]
        == (*earlier.prompt_messages, earlier.response_message)
        for (earlier, later), tokens in zip(pairwise(calls), sequences, strict=False)
    )
