"""The suite for a trajectory manager."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from attrs import evolve

from trajspec import Manager, Rule, threshold
from trajspec_conformance.check.blame import Diagnosis, Experiment
from trajspec_conformance.check.finding import Finding
from trajspec_conformance.check.report import Profile
from trajspec_conformance.check.shrink import Simplifier
from trajspec_conformance.check.source import surveyed
from trajspec_conformance.check.suite import PROFILE, SEARCH, Machine, OpenTrial, Subject, Sweep
from trajspec_conformance.check.trial import Trial
from trajspec_conformance.manager.bad_data import DataJudge
from trajspec_conformance.manager.blame import RANKING
from trajspec_conformance.manager.credit_laws import CREDIT_LAWS
from trajspec_conformance.manager.deviations import EMPTY_SAMPLE, STACK_OVERFLOW
from trajspec_conformance.manager.evidence import diagnose
from trajspec_conformance.manager.filter import ManagerFilter, turn_extras_of
from trajspec_conformance.manager.inputs.hints import Hints
from trajspec_conformance.manager.inputs.seeds import is_small, read_corpus, sessions_of, shipped_seeds
from trajspec_conformance.manager.judge import RuleJudge
from trajspec_conformance.manager.laws import LAWS, LawJudge, is_compared_with_reruns
from trajspec_conformance.manager.oracle import SEEN_IN_TREE_ONLY
from trajspec_conformance.manager.simplifiers import SIMPLIFIERS
from trajspec_conformance.trace.builders import drop, message, record, reset, tree
from trajspec_conformance.trace.case import Case
from trajspec_conformance.trace.editing import expecting
from trajspec_conformance.trace.operations import Operation
from trajspec_conformance.trace.whole_sessions import whole_sessions
from trajspec_conformance.wire.capabilities import EVERYTHING, INPUT_KINDS, Capabilities, Level
from trajspec_conformance.wire.implementation import Implementation

MOST_PLAYED_ALONE = 20
ABOVE_ZERO_ONLY = [rule for rule in Rule if rule.startswith("rewrite.") and rule is not Rule.REWRITE_OFF]
BY_RETRIES = [Rule.MATCH_FIRST_SIBLING, Rule.REWRITE_AMBIGUOUS, Rule.REWRITE_CONTINUED]
NEEDED_BY: dict[str, Sequence[str]] = {
    "threshold": [Rule.THRESHOLD_DEFAULT, Rule.THRESHOLD_NEGATIVE],
    "cut": [Rule.CUT_TRUNCATES, Rule.CUT_EMPTY],
    "tree": sorted(SEEN_IN_TREE_ONLY),
    "drop": [Rule.SESSION_DROP],
    "session_status": [Rule.SESSION_STATUS],
    "intake": [Rule.INTAKE_EMPTY_HISTORY, Rule.INTAKE_LOGPROB_COUNT],
    "odd_messages": [Rule.MATCH_NULL_REPLY, Rule.FLAG_USE_TOOL],
    "branches": [Rule.EXPORT_SHARED, Rule.REWRITE_CONTINUED],
    "diverging_prompts": [Rule.DRIFT_REALIGN, Rule.DRIFT_LONG_REPLY, Rule.DRIFT_EARLY, *BY_RETRIES],
    "reward": [Rule.EXPORT_REWARD],
    "status": [Rule.EXPORT_STATUS],
    "rollout_id": [Rule.EXPORT_ROLLOUT_ID],
    "metadata": [Rule.EXPORT_METADATA, Rule.FLAG_TRUNCATED, Rule.FLAG_USE_TOOL, Rule.FLAG_ILL_FORMED],
    **{name: [Rule.EXPORT_INHERITED] for name in ("index", "group_index", "prompt", "label")},
}


class ManagerSuite:
    deviations = frozenset({EMPTY_SAMPLE, STACK_OVERFLOW})
    laws_of_fields = frozenset(CREDIT_LAWS)
    ranking = RANKING
    is_cheap_to_measure = True
    simplifiers: Sequence[Simplifier] = SIMPLIFIERS

    def __init__(self, implementation: Implementation, level: Level, corpus: Sequence[Path] = ()) -> None:
        self._implementation, self.level = implementation, level
        self._notes: list[str] = []
        self._corpus = read_corpus(corpus, self._notes.append)
        self._hints: Hints | None = None
        self._branches_reached: int | None = None
        declared = self._capabilities = probed(implementation) if level == "exact" else implementation.capabilities
        self.rules = frozenset({*LAWS, *map(str, Rule)} if level == "exact" else LAWS)

        relevant = (EVERYTHING if level == "exact" else INPUT_KINDS | {"cut", "drop"}) | {"side_effects", "loose_json"}
        relevant |= set() if declared.literals else {"literals"}
        needed_by = dict(NEEDED_BY) if level == "exact" else {}
        if level == "exact":
            needed_by["threshold"] = [*needed_by["threshold"], *_out_of_reach_at_fixed_threshold(declared)]
        self.unsupported = {
            name: (*map(str, needed_by.get(name, ())),)
            for name in sorted(relevant - declared.supports | declared.declined)
        }

    def new_trial(self) -> Trial:
        declared = self._capabilities
        judge = RuleJudge(declared) if self.level == "exact" else LawJudge(declared, across_sessions=True)
        return Trial(self._implementation, judge, ManagerFilter(declared, self.level))

    @property
    def survey(self) -> Sequence[Operation]:
        from trajspec_conformance.manager.inputs.tour import survey

        return survey()

    def cases(self) -> Iterator[Case]:
        from trajspec_conformance.manager.cases.golden import golden_cases
        from trajspec_conformance.manager.cases.sweeps import sweeps

        yield from (case for case in golden_cases() if turn_extras_of(case.operations) <= self._capabilities.supports)
        yield from sweeps(self._capabilities, self._known_hints)
        yield from [Sweep("corpus", traces=lambda: self._corpus)] * bool(self._corpus)
        yield from (SEARCH, PROFILE)

    def closing(self, played: Sequence[Operation]) -> Iterator[Operation]:
        """Without the reference, `isolated` is shown by playing each session again with nothing around it."""
        sessions = () if self.level == "exact" else whole_sessions(played)
        exported = ([one.reset, *one.calls, one.export] for one in sessions if one.export and one.had_company)
        alone = [*filter(is_compared_with_reruns, exported)]
        for session in alone[:: len(alone) // MOST_PLAYED_ALONE + 1]:
            yield from (expecting(operation, None) for operation in session)

    def machine(self) -> Machine:
        from trajspec_conformance.manager.machine import RUNS, STEPS, ManagerMachine

        return Machine(ManagerMachine, lambda: (self._known_hints(),), RUNS, STEPS)

    def notice(self, played: Sequence[Operation]) -> None:
        """The sessions of a trace that reached a new branch become seeds."""
        if self._hints and self._branches_reached is not None:
            before, self._branches_reached = self._branches_reached, self._count_branches()
            if (self._branches_reached or 0) > before:
                self._hints.seeds += [one for one in sessions_of(played) if is_small(one)]

    def diagnose(self, finding: Finding, witness: Sequence[Operation], experiment: Experiment) -> Diagnosis:
        return diagnose(finding, witness, experiment)

    def notes(self) -> Sequence[str]:
        return self._notes

    def profile(self, open_trial: OpenTrial) -> Profile:
        from trajspec_conformance.manager.profile import measure_profile

        return measure_profile(open_trial, self._capabilities.supports)

    def _known_hints(self) -> Hints:
        if self._hints is None:
            source, steps = surveyed(self._implementation, self)
            self._hints = Hints.of(self._capabilities, source, [step.answer for step in steps])
            self._hints.seeds = [*shipped_seeds(), *self._corpus]
            self._branches_reached = self._count_branches()
        return self._hints

    def _count_branches(self) -> int | None:
        return self._implementation.inspect("branches").get("reached")


def probed(implementation: Implementation) -> Capabilities:
    """A tree view that reads private state may not fit a fork. It then counts as unsupported."""
    declared = implementation.capabilities
    if "tree" in declared.supports and not _shows_tree(implementation):
        return evolve(declared, supports=declared.supports - {"tree"})
    return declared


SUBJECT = Subject(
    suite=ManagerSuite,
    replay_filter=ManagerFilter,
    replay_judge=lambda declared: RuleJudge(declared, expect_only=declared is not None),
    capabilities_of=probed,
    law_judge=lambda declared: LawJudge(declared, across_sessions=declared is not None),
    laws=LAWS,
    data_judge=DataJudge,
)


def _out_of_reach_at_fixed_threshold(declared: Capabilities) -> Sequence[Rule]:
    fixed = threshold(Manager(declared.fixed_threshold))
    if fixed == 0:
        return [*ABOVE_ZERO_ONLY, Rule.DRIFT_REALIGN]
    if fixed == 1 and "empty_turns" not in declared.supports:  # No reply that it takes is short.
        return [Rule.REWRITE_OFF, Rule.REWRITE_SHORT, Rule.REWRITE_NOTE, Rule.DRIFT_REALIGN]
    return [Rule.REWRITE_OFF]


def _shows_tree(implementation: Implementation) -> bool:
    """Probed once. After this, an error in the tree view is a finding."""
    turn = record([message("user", "probe")], message("assistant", "probe"), [1], [2], sid="probe")
    if any(implementation.ask(operation).error is not None for operation in (reset(), turn)):
        return True  # The cases will report that; it says nothing about the view.
    view = implementation.ask(tree("probe"))
    if "drop" in implementation.capabilities.supports and not view.halted:
        implementation.ask(drop("probe"))
    return bool(view.nodes or view.halted)
