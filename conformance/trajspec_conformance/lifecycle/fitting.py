"""Asking a gateway only what it says it can answer."""

from trajspec_conformance.adapters.protocol import Capabilities
from trajspec_conformance.check.fitting import ARGUMENT_NEEDS, Fitter
from trajspec_conformance.lifecycle.tokenizer import render
from trajspec_conformance.trace import Line

FIELD_NEEDS = ARGUMENT_NEEDS | {"held": "held_replies", "spelling": "spellings", "tools": "tools"}


class GatewayFitter:
    """Follows one trace. `altered` says that the rest of it no longer means what its author meant."""

    def __init__(self, capabilities: Capabilities) -> None:
        self._supports, self._of_manager = capabilities.supports, Fitter(capabilities, "exact")
        self._budgets: dict[str, int] = {}
        self.altered = False

    def fit(self, line: Line) -> Line | None:
        if line["op"] == "reset":
            self._budgets.clear()
            fitted: Line = {"gateway": {}} | (self._of_manager.fit(line) or line)
            self.altered |= fitted.get("fork_threshold_tokens") != line.get("fork_threshold_tokens")
            return fitted
        fitted = {name: line[name] for name in line if name not in FIELD_NEEDS or FIELD_NEEDS[name] in self._supports}
        needs = self._needs(fitted)
        possible = needs is None or needs in self._supports
        self.altered |= not possible or len(fitted) < len(line)
        return fitted if possible else None

    def _needs(self, line: Line) -> str | None:
        sid = line.get("sid", "default")
        if line["op"] == "open" and line.get("max_context_tokens"):
            self._budgets.setdefault(sid, line["max_context_tokens"])
            return "cut"
        if line["op"] == "request" and 0 < self._budgets.get(sid, 0) <= len(
            render(line["messages"], line.get("tools", ()))
        ):
            return "empty_turns"
        return "drop" if line["op"] == "drop" else None
