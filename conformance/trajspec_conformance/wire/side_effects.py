"""What only the implementation's own process can see: modified arguments, and samples that share or change."""

from collections.abc import Mapping, MutableMapping, MutableSequence, Sequence
from typing import Any

from trajspec_conformance.trace import Line
from trajspec_conformance.trace.live_sessions import ENDINGS, Address, LiveSessions

UNSHARED = ("tokens", "loss_mask", "rollout_log_probs", "metadata")
MAX_WATCHED_TOKENS = 2000


class SideEffects:
    def __init__(self) -> None:
        self._watched = LiveSessions[list[tuple[Line, Line]]](list)
        self._exported: dict[int, tuple[object, object]] = {}
        self._ended: list[tuple[Line, Line]] = []  # The calls of the session that ended last,
        self._returned: tuple[Sequence[Any], str] = (), _picture(())  # and its samples, as they are and as they were.

    def watch(self, address: Address, passed: Line, pristine: Line) -> None:
        """An implementation keeps what it is given, so a call is watched until the session after its own ends."""
        if address.op == "reset":
            self._watched.end(address)
            self._ended, self._returned = [], ((), _picture(()))
        elif passed:
            self._watched[address.key].append((passed, pristine))

    def after(self, address: Address, answer: Line) -> Line:
        if address.op not in ENDINGS:
            return {}
        calls = [call for session in self._watched.end(address) for call in session]
        effects = [
            f"the caller's {name} was modified"
            for passed, pristine in self._ended + calls
            for name, value in pristine.items()
            if passed[name] != value
        ]
        if _picture(self._returned[0]) != self._returned[1]:
            effects.append("the samples of the export before were changed afterwards")
        samples = answer.get("samples", ())
        rows = [row for row in samples if isinstance(row, Mapping)]
        effects += self._shared_between(rows)
        self._ended, self._returned = [] if effects else calls, (samples, _picture(rows))
        return {"side_effects": sorted(set(effects))} if effects else {}

    def _shared_between(self, samples: list[Mapping[str, object]]) -> list[str]:
        """Within this export, or with the one before, whose values are kept alive so that their ids stay theirs."""
        effects = []
        owners: dict[int, tuple[object, object]] = {}
        for sample in samples:
            owner = object()
            for name in UNSHARED:
                if not isinstance(value := sample.get(name), (MutableSequence, MutableMapping)):
                    continue
                if id(value) in self._exported or owners.setdefault(id(value), (owner, value))[0] is not owner:
                    effects.append(f"two samples share their {name}")
        self._exported = owners or self._exported
        return effects


def _picture(samples: Sequence[Any]) -> str:
    """What a trainer reads of small samples. A malformed one is for the judges."""
    rows = [row for row in samples if isinstance(row, Mapping) and isinstance(row.get("tokens"), Sequence)]
    if sum(len(row["tokens"]) for row in rows) > MAX_WATCHED_TOKENS:
        return ""
    return repr([[row.get(name) for name in (*UNSHARED[:3], "reward", "rollout_id")] for row in rows])
