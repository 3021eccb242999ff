"""Comparing what a trace expects with the reference's answers, or with an implementation's."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import chain, groupby
from pathlib import Path

from attrs import define

from trajspec_conformance.cases.script import reset
from trajspec_conformance.check.fitting import Fitter
from trajspec_conformance.check.trial import Fits, judged
from trajspec_conformance.errors import CannotJudge
from trajspec_conformance.judges.exact import ExactJudge
from trajspec_conformance.judges.finding import Finding, Judge
from trajspec_conformance.judges.logprobs import non_finite
from trajspec_conformance.judges.safety import accepted
from trajspec_conformance.lifecycle.fitting import GatewayFitter
from trajspec_conformance.trace.answers import Answer
from trajspec_conformance.trace.codec import Decoder, Entry
from trajspec_conformance.trace.operations import DropSession, GetTrajectory, RecordTurn, Reset
from trajspec_conformance.trace.reader import read_trace
from trajspec_conformance.trace.schedule import GatewayOperation
from trajspec_conformance.wire.implementation import Implementation


@define
class Replay:
    warn: Callable[[str], None]
    implementation: Implementation | None = None
    judged: int = 0  # Answers that could have been wrong.
    skipped: int = 0  # Lines that the implementation cannot take, or that follow one.

    def findings(self, path: Path) -> Iterator[tuple[int, list[Finding]]]:
        """What is wrong at each line number."""
        in_data: list[tuple[int, list[Finding]]] = []
        entries = _watching_logprobs(read_trace(path, self.warn), in_data)
        stretches = groupby(_with_layers(path, entries), key=lambda pair: pair[0])
        verdicts = (one for layer, pairs in stretches for one in self._judged(layer, (entry for _, entry in pairs)))
        return ((number, findings) for number, findings in chain(verdicts, in_data) if findings)

    def _judged(self, layer: str, entries: Iterator[tuple[int, Entry]]) -> Iterator[tuple[int, list[Finding]]]:
        if self.implementation is None:
            return self._recorded(_judge_of(layer, None), entries)
        if self.implementation.capabilities.layer == layer:
            return self._against(self.implementation, entries)
        self.skipped += sum(1 for _ in entries)
        return iter(())

    def _recorded(self, judge: Judge, entries: Iterator[tuple[int, Entry]]) -> Iterator[tuple[int, list[Finding]]]:
        for number, entry in entries:
            self.judged += entry.claim not in (None, Answer())
            yield number, judge.judge(entry.operation, entry.claim)

    def _against(
        self, implementation: Implementation, entries: Iterator[tuple[int, Entry]]
    ) -> Iterator[tuple[int, list[Finding]]]:
        declared = implementation.capabilities
        judge = _judge_of(declared.layer, declared.supports)
        fitter: Fits = Fitter(declared, "exact") if declared.layer == "manager" else GatewayFitter(declared)
        in_step: dict[int, bool] = {}  # Whether each instance has had every line since its reset.
        for number, read in entries:
            instance = read.operation.manager
            implied = [] if instance in in_step or isinstance(read.operation, Reset) else [reset(manager=instance)]
            for entry in (*map(Decoder().decode, implied), read):
                fitter.altered = False
                line = fitter.fit(entry.line)
                in_step[instance] = not fitter.altered and (isinstance(entry.operation, Reset) or in_step[instance])
                if line is None or not in_step[instance]:
                    self.skipped += 1
                    continue
                answer, findings = judged(entry, implementation.ask(line), judge)
                exports = isinstance(entry.operation, (GetTrajectory, GatewayOperation))
                self.judged += entry.claim is not None or exports or bool(findings)
                yield number, findings
                if answer.lost:
                    return


def _judge_of(layer: str, declared: frozenset[str] | None) -> Judge:
    """`declared` is None for a recording."""
    if layer == "manager":
        return ExactJudge(declared, claims_only=declared is not None)
    from trajspec_conformance.lifecycle.judge import GatewayJudge

    return GatewayJudge(declared, claims=None if declared is None else GatewayJudge(None))


def _with_layers(path: Path, entries: Iterator[tuple[int, Entry]]) -> Iterator[tuple[str, tuple[int, Entry]]]:
    """A schedule lasts from a reset with `gateway` to the next reset."""
    layer = "manager"
    for number, entry in entries:
        if isinstance(entry.operation, Reset):
            layer = "manager" if entry.operation.gateway is None else "gateway"
        elif isinstance(entry.operation, GatewayOperation) != (layer == "gateway"):
            needed = "without" if layer == "gateway" else "with"
            raise CannotJudge(f'{path}:{number}: op: {entry.line["op"]} has to follow a reset {needed} "gateway"')
        yield layer, (number, entry)


def _watching_logprobs(
    entries: Iterator[tuple[int, Entry]], found: list[tuple[int, list[Finding]]]
) -> Iterator[tuple[int, Entry]]:
    turns: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for number, entry in entries:
        operation = entry.operation
        if isinstance(operation, Reset):
            turns.pop(operation.manager, None)
        elif isinstance(operation, (GetTrajectory, DropSession)):
            del turns[operation.manager][operation.sid]
        elif isinstance(operation, RecordTurn) and accepted(operation, entry.claim):
            turns[operation.manager][operation.sid] += 1
            turn = f"turn {turns[operation.manager][operation.sid]}"
            if findings := non_finite(operation.turn.output_log_probs, operation.sid, turn):
                found.append((number, findings))
        yield number, entry
