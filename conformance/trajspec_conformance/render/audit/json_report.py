"""The audit as JSON. It holds every session, so each is written out as soon as it is settled."""

import json
from collections.abc import Iterator, Sequence
from typing import IO

from attrs import asdict
from msgspec import to_builtins

from trajspec_conformance.audit.account import Account, Problem
from trajspec_conformance.audit.report import AuditReport, Totals, exported_per_trained, loss
from trajspec_conformance.trace import Line


class JsonReport:
    """The sessions wait in `spool` until the totals, which come first, are known."""

    def __init__(self, spool: IO[str]) -> None:
        self._spool, self._separator = spool, "\n"

    def add_session(self, account: Account) -> None:
        fields = asdict(account, recurse=False, filter=lambda one, _: one.name not in ("problems", "picture"))
        session = to_builtins(fields | _ratios(account) | _problems(account.problems))
        self._spool.write(self._separator + json.dumps(session))
        self._separator = ",\n"

    def pieces(self, report: AuditReport) -> Iterator[str]:
        totals = to_builtins(report.totals) | _ratios(report.totals)
        head = {
            "ok": report.ok,
            "max_loss": report.max_loss,
            "totals": totals | {"samples_per_rollout": report.totals.samples_per_rollout},
            **_problems(report.problems),
            "skipped_calls": report.skipped_calls,
            "what_if": dict(report.what_if),
            "lower_bound": report.lower_bound,
            "notes": report.notes,
        }
        yield json.dumps(to_builtins(head)).removesuffix("}") + ', "sessions": ['
        self._spool.seek(0)
        yield from self._spool
        yield "\n]}\n"


def _ratios(figures: Totals | Account) -> Line:
    return {"loss": loss(figures), "exported_per_trained": exported_per_trained(figures)}


def _problems(problems: Sequence[Problem]) -> Line:
    return {
        "violations": [{"law": one.rule} | asdict(one) for one in problems if one.kind not in ("deviation", "data")],
        "known_deviations": [one for one in problems if one.kind == "deviation"],
        "non_finite_logprobs": [one for one in problems if one.kind == "data"],
    }
