"""The audit as JSON. It holds every session, so each is written out as soon as it is settled."""

import json
from collections.abc import Iterator, Sequence
from typing import IO

from attrs import asdict
from msgspec import to_builtins

from trajspec_conformance.audit.account import Account, Problem
from trajspec_conformance.audit.report import AuditReport, Totals, exported_per_trained, loss
from trajspec_conformance.check.waivers import NON_FINITE
from trajspec_conformance.trace import Line


class JsonReport:
    """The sessions wait in `spool` until the totals, which come first, are known."""

    def __init__(self, spool: IO[str]) -> None:
        self._spool, self._separator = spool, "\n"

    def add_session(self, account: Account) -> None:
        session = to_builtins(_session(account) | _problems([one for one in account.problems if not one.waived]))
        self._spool.write(self._separator + json.dumps(session))
        self._separator = ",\n"

    def pieces(self, report: AuditReport) -> Iterator[str]:
        head = {
            "ok": {"PASS": True, "FAIL": False, "FORECAST": None}[report.verdict],
            "max_loss": report.max_loss,
            "not_judged": dict(report.not_judged),
            "totals": _totals(report.totals),
            "forecast": report.forecast and _totals(report.forecast) | _what_if(report.forecast),
            **_problems(report.problems),
            "waived": report.waived,
            "skipped_calls": report.skipped_calls,
            "reward_groups": report.reward_groups,
            **_what_if(report.totals),
            "notes": report.notes,
        }
        yield json.dumps(to_builtins(head)).removesuffix("}") + ', "sessions": ['
        self._spool.seek(0)
        yield from self._spool
        yield "\n]}\n"


def _session(account: Account) -> Line:
    fields = asdict(account, recurse=False, filter=lambda one, _: one.name not in ("problems", "picture"))
    return fields | _ratios(account) | {"forecast": account.forecast and _session(account.forecast)}


def _totals(totals: Totals) -> Line:
    fields = asdict(totals, recurse=False, filter=lambda one, _: one.name not in _what_if(totals))
    return fields | _ratios(totals) | {"samples_per_rollout": totals.samples_per_rollout}


def _what_if(totals: Totals) -> Line:
    return {"what_if": dict(totals.what_if), "lower_bound": totals.lower_bound}


def _ratios(figures: Totals | Account) -> Line:
    return {"loss": loss(figures), "exported_per_trained": exported_per_trained(figures)}


def _problems(problems: Sequence[Problem]) -> Line:
    return {
        "violations": [{"law": one.rule} | asdict(one) for one in problems if one.kind not in ("deviation", "data")],
        "known_deviations": [one for one in problems if one.kind == "deviation"],
        "non_finite_logprobs": [one for one in problems if one.rule == NON_FINITE],
        "data_findings": [one for one in problems if one.kind == "data"],
    }
