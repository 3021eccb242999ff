"""What only the implementation's own process can see: modified arguments, and samples that share a list."""

from collections.abc import Mapping, MutableMapping, MutableSequence

from trajspec_conformance.trace import Line

UNSHARED = ("tokens", "loss_mask", "rollout_log_probs", "metadata")


class SideEffects:
    def __init__(self) -> None:
        self._watched: dict[int, dict[str, list[tuple[Line, Line]]]] = {}
        self._exported: dict[int, tuple[object, object]] = {}

    def watch(self, line: Line, passed: Line, pristine: Line) -> None:
        """An implementation keeps what it is given, so a call is watched until its session ends."""
        if line["op"] == "reset":
            self._watched.pop(line.get("manager", 0), None)
        elif passed:
            self._watched.setdefault(line.get("manager", 0), {}).setdefault(line["sid"], []).append((passed, pristine))

    def after(self, line: Line, answer: Line) -> Line:
        if line["op"] not in ("get_trajectory", "drop_session"):
            return {}
        calls = self._watched.get(line.get("manager", 0), {}).pop(line["sid"], [])
        effects = [
            f"the caller's {name} was modified"
            for passed, pristine in calls
            for name, value in pristine.items()
            if passed[name] != value
        ]
        effects += self._shared_between([row for row in answer.get("samples", ()) if isinstance(row, Mapping)])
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
