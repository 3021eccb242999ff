"""Logprobs that are NaN or infinite. They break no law, but they ruin the loss of any batch that holds them."""

from collections import Counter
from collections.abc import Sequence
from itertools import count
from math import isfinite

from trajspec_conformance.check.finding import Finding, Judgement
from trajspec_conformance.manager.laws import accepted
from trajspec_conformance.trace.answers import Answer
from trajspec_conformance.trace.live_sessions import LiveSessions
from trajspec_conformance.trace.operations import Operation, RecordTurn

NON_FINITE = "non-finite-logprob"


class LogprobJudge:
    """Looks at the turns of a trace."""

    def __init__(self) -> None:
        self.exercised: Counter[str] = Counter()
        self._turn_indexes = LiveSessions(lambda: count(1))

    def judge(self, operation: Operation, answer: Answer | None) -> Judgement:
        self._turn_indexes.end(operation)
        if not isinstance(operation, RecordTurn) or not accepted(operation, answer):
            return Judgement()
        turn = f"turn {next(self._turn_indexes[operation.key])}"
        return Judgement(non_finite(operation.turn.output_log_probs, operation.sid, turn))


def non_finite(logprobs: Sequence[float], sid: str, holder: str) -> list[Finding]:
    """`holder` names the turn or the sample."""
    places = [] if isfinite(sum(logprobs)) else [at for at, value in enumerate(logprobs) if not isfinite(value)]
    if not places:
        return []
    more = f", and {len(places) - 1} more are not finite" if places[1:] else ""
    message = f"session {sid!r}, {holder}: logprob {places[0]} is {logprobs[places[0]]}{more}"
    return [Finding(NON_FINITE, "data", message)]
