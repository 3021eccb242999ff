"""Holding one export after another to the laws, for a manager and for a gateway alike.

A law is judged where samples have its field. So that no implementation can escape a law by leaving the field out now
and then, it is held to each field that it has *promised*: by declaring the level `exact`, or by giving it earlier.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import UNSET

from trajspec_conformance.check.finding import Finding
from trajspec_conformance.manager.credit_laws import ATTRIBUTED, LAW_OF, Request, judge_credit
from trajspec_conformance.manager.export_laws import LawVerdict, judge_export
from trajspec_conformance.manager.steps import LOGPROBS
from trajspec_conformance.trace.answers import Row
from trajspec_conformance.trace.operations import RecordTurn
from trajspec_conformance.trace.plain import brief
from trajspec_conformance.wire.capabilities import Capabilities


class ExportJudge:
    """`declared` is None where the answers are those of a recording, which promises nothing."""

    def __init__(self, declared: Capabilities | None, exercised: Counter[str]) -> None:
        self._is_recording, self._exercised = declared is None, exercised
        self._fields = LAW_OF.keys() & (declared.supports if declared else LAW_OF)
        self._promised = {"channels"} & declared.supports if declared else set()
        self._promised |= {LOGPROBS, *self._fields} if declared and declared.level == "exact" else set()
        self._rollouts: dict[tuple[int, object], Request] = {}  # By instance, and by an id that it has chosen.
        self.not_compared: set[str] = set()  # What a law would have read in some export, had its samples given it.

    def of_tokens(self, calls: Sequence[RecordTurn], rows: Sequence[Row], cap: int) -> LawVerdict:
        verdict = judge_export(calls, rows, cap, self._promised)
        self._exercised.update(verdict.exercised)
        self.not_compared |= verdict.not_compared
        self._promised.update(LOGPROBS for row in rows if row.rollout_log_probs and not self._is_recording)
        return verdict

    def of_credit(self, request: Request, rows: Sequence[Row]) -> list[Finding]:
        given = {name for name in self._fields for row in rows if getattr(row, name) is not UNSET}
        findings, judged = judge_credit(request, rows, given | self._promised)
        self._exercised.update(judged)
        if self._is_recording or not rows:
            return findings
        self._promised |= given
        self.not_compared.update(LAW_OF[name] for name in self._fields - self._promised if LAW_OF[name] not in judged)
        return findings or [*self._shared_rollout(request, rows[0].rollout_id if "rollout_id" in given else None)]

    def reset(self, instance: int) -> None:
        self._rollouts = {key: request for key, request in self._rollouts.items() if key[0] != instance}

    def _shared_rollout(self, request: Request, chosen: object) -> Iterator[Finding]:
        base, (instance, _) = request.base_sample, request.key
        if chosen is not None and base.rollout_id is None and base.index is not None:
            other = self._rollouts.setdefault((instance, chosen), request)
            if other.key != request.key and other.base_sample.index != base.index:
                shared = f"the rollout_id {brief(chosen)} was also given to session {other.key[1]!r}"
                yield Finding(ATTRIBUTED, "law", f"{shared}, which has another index")
