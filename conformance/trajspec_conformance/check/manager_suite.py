"""The suite for a trajectory manager."""

from collections.abc import Iterator, Sequence

from attrs import evolve

from trajspec import Rule
from trajspec_conformance.adapters.protocol import EVERYTHING, INPUT_KINDS, Level
from trajspec_conformance.cases.golden import golden_cases
from trajspec_conformance.cases.probes import probes
from trajspec_conformance.cases.script import Script, ask, message, record, reset
from trajspec_conformance.check import shrink
from trajspec_conformance.check.fitting import VIEWS, Fitter
from trajspec_conformance.check.suite import OpenTrial
from trajspec_conformance.check.trial import Trial, without_claim
from trajspec_conformance.judges.deviations import EMPTY_SAMPLE, STACK_OVERFLOW
from trajspec_conformance.judges.exact import ExactJudge
from trajspec_conformance.judges.laws import LAWS
from trajspec_conformance.judges.oracle import SEEN_IN_TREE_ONLY
from trajspec_conformance.judges.safety import SafetyJudge
from trajspec_conformance.trace import Line
from trajspec_conformance.trace.answers import Answer
from trajspec_conformance.trace.codec import Malformed, convert
from trajspec_conformance.wire.implementation import Implementation

ABOVE_ZERO_ONLY = [rule for rule in Rule if rule.startswith("rewrite.") and rule is not Rule.REWRITE_OFF]
NEEDED_BY: dict[str, Sequence[str]] = {
    "threshold": [Rule.THRESHOLD_DEFAULT, Rule.THRESHOLD_NEGATIVE],
    "cut": [Rule.CUT_TRUNCATES, Rule.CUT_EMPTY],
    "tree": sorted(SEEN_IN_TREE_ONLY),
    "drop": [Rule.SESSION_DROP],
    "session_status": [Rule.SESSION_STATUS],
    "intake": [Rule.INTAKE_EMPTY_HISTORY, Rule.INTAKE_LOGPROB_COUNT],
    "odd_messages": [Rule.MATCH_NULL_REPLY, Rule.FLAG_USE_TOOL],
    "branches": [Rule.EXPORT_SHARED, Rule.REWRITE_CONTINUED],
    "reward": [Rule.EXPORT_REWARD],
    "status": [Rule.EXPORT_STATUS],
    "rollout_id": [Rule.EXPORT_ROLLOUT_ID],
    "metadata": [Rule.EXPORT_METADATA, Rule.FLAG_TRUNCATED, Rule.FLAG_USE_TOOL, Rule.FLAG_ILL_FORMED],
    **{name: [Rule.EXPORT_INHERITED] for name in ("index", "group_index", "prompt", "label")},
}


class ManagerSuite:
    deviations = frozenset({EMPTY_SAMPLE, STACK_OVERFLOW})
    simplifiers: Sequence[shrink.Simplifier] = (shrink.fewer_fields, shrink.fewer_messages, shrink.fewer_tokens)

    def __init__(self, implementation: Implementation, level: Level) -> None:
        self._implementation, self._level = implementation, level
        declared = implementation.capabilities
        if level == "exact" and "tree" in declared.supports and not _shows_tree(implementation):
            declared = evolve(declared, supports=declared.supports - {"tree"})
        self._capabilities = declared
        self.rules = frozenset({*LAWS, *map(str, Rule)} if level == "exact" else LAWS)

        relevant = (EVERYTHING if level == "exact" else INPUT_KINDS | {"cut", "drop"}) | {"side_effects", "loose_json"}
        needed_by = dict(NEEDED_BY) if level == "exact" else {}
        if level == "exact":
            at_zero = declared.fixed_threshold is not None and declared.fixed_threshold <= 0
            out_of_reach = [*ABOVE_ZERO_ONLY, Rule.DRIFT_REALIGN] if at_zero else [Rule.REWRITE_OFF]
            needed_by["threshold"] = [*needed_by["threshold"], *out_of_reach]
        self.unsupported = {name: [*map(str, needed_by.get(name, ()))] for name in sorted(relevant - declared.supports)}

    def new_trial(self) -> Trial:
        exact = self._level == "exact"
        judge = ExactJudge(self._capabilities.supports) if exact else SafetyJudge(compare_reruns=True)
        return Trial(self._implementation, judge, Fitter(self._capabilities, self._level))

    def scripts(self) -> Iterator[Script]:
        yield from golden_cases()
        yield from probes(self._capabilities)

    def closing(self, played: Sequence[Line]) -> Iterator[Line]:
        """Without the reference, `isolated` is shown by playing each session again with nothing around it."""
        if self._level == "exact":
            return
        resets: dict[int, Line] = {}
        live: dict[tuple[int, str], list[Line]] = {}
        alone: list[list[Line]] = []
        for line in (without_claim(line) for line in played if line["op"] not in VIEWS):
            instance = line.get("manager", 0)
            if line["op"] == "reset":
                resets[instance], live = line, {key: calls for key, calls in live.items() if key[0] != instance}
            elif line["op"] == "record_turn":
                if len(line["turn"].get("output_log_probs", ())) in (0, len(line["turn"]["output_ids"])):
                    live.setdefault((instance, line["sid"]), []).append(line)
            elif (calls := live.pop((instance, line["sid"]), [])) and line["op"] == "get_trajectory":
                alone.append([resets[instance], *calls, line])
        for lines in alone[:: len(alone) // 20 + 1]:
            if len(lines) < len(played):
                yield from lines

    def search(self, open_trial: OpenTrial, seed: int) -> None:
        from trajspec_conformance.machines.manager import run_manager_machine

        run_manager_machine(open_trial, seed)


def _shows_tree(implementation: Implementation) -> bool:
    """Probed once. After this, an error in the tree view is a finding."""
    turn = record([message("user", "probe")], message("assistant", "probe"), [1], [2], sid="probe")
    for line in (reset(), turn):
        if "error" in implementation.ask(line):
            return True  # The cases will report that; it says nothing about the view.
    try:
        shown = bool(convert(implementation.ask(ask("tree", "probe")), Answer).nodes)
    except Malformed:
        shown = False
    if "drop" in implementation.capabilities.supports:
        implementation.ask(ask("drop_session", "probe"))
    return shown
