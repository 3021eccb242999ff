"""Clients at work on a manager. Each thing they do is its own rule, since Hypothesis runs with a subset of rules."""

from itertools import cycle

from attrs import evolve, frozen
from hypothesis import strategies as st
from hypothesis.stateful import precondition, rule

from trajspec_conformance.cases import clients
from trajspec_conformance.cases.clients import TOOL_CALL, Exchange
from trajspec_conformance.cases.script import ask, export, message, reset
from trajspec_conformance.check.suite import OpenTrial
from trajspec_conformance.machines.driver import TrialMachine, run_machine
from trajspec_conformance.trace import Line

RUNS, STEPS = 20, 28
THRESHOLDS = (3, 2, 4, None, 3, 0, 3, 1, 4, -1)
"""Taken in turn. Drawn, one value would fill most runs, since Hypothesis varies earlier examples."""
GROWN = 6
"""Sessions end only from this many turns, or few would get far enough for the rarer rules."""
QUIRKS: list[Line] = [
    *[{}] * 6,
    *({"finish_reason": reason} for reason in ("length", "abort")),
    {"ill_formed": True},
    {"ill_formed": False},
    {"output_log_probs": []},
]


@frozen
class Intent:
    """Small draws, from which the long lists are built."""

    variant: int
    reply: int
    length: int
    quirk: Line


intents = st.builds(
    Intent,
    st.sampled_from(range(4)),
    st.sampled_from(range(4)),
    st.sampled_from([2, 1, 3, 4, 1, 2]),
    st.sampled_from(QUIRKS),
)
turns_back = st.sampled_from([0, 0, 0, 1, 2, 3])


def _grown(machine: "ManagerMachine") -> bool:
    return sum(map(len, machine.sessions.values())) >= GROWN


class ManagerMachine(TrialMachine):
    def __init__(self, open_trial: OpenTrial, threshold: int | None) -> None:
        super().__init__(open_trial)
        self.sessions: dict[str, list[Exchange]] = {"a": []}
        self.sid = "a"
        self.ended = ["a"]
        self.trial.play([reset(fork_threshold_tokens=threshold)])

    @rule(intent=intents)
    def continue_chat(self, intent: Intent) -> None:
        self._call(clients.continues, intent)

    @rule(intent=intents, back=turns_back)
    def continue_from_earlier_turn(self, intent: Intent, back: int) -> None:
        self._call(clients.continues if intent.variant else clients.prefills, intent, back + 1)

    @rule(intent=intents)
    def call_tools(self, intent: Intent) -> None:
        self._call(clients.continues, intent, reply=message("assistant", "", tool_calls=[TOOL_CALL]))
        self._call(clients.returns_tool_results, evolve(intent, quirk={}))

    @rule(intent=intents, back=turns_back)
    def retry(self, intent: Intent, back: int) -> None:
        self._call(clients.retries, intent, back)

    @rule(intent=intents, back=turns_back)
    def branch(self, intent: Intent, back: int) -> None:
        self._call(clients.branches, intent, back)

    @rule(intent=intents, back=turns_back)
    def rewrite_reply(self, intent: Intent, back: int) -> None:
        self._call(clients.rewrites, intent, back)

    @rule(intent=intents)
    def retry_then_rewrite(self, intent: Intent) -> None:
        self._call(clients.retries, intent)
        self._call(clients.rewrites, intent)

    @rule(intent=intents, back=turns_back)
    def replay_foreign_reply(self, intent: Intent, back: int) -> None:
        self._call(clients.replays_foreign_reply, intent, back)

    @rule(intent=intents)
    def start_sub_agent(self, intent: Intent) -> None:
        self._call(clients.starts_sub_agent, intent)

    @rule(intent=intents)
    def compact(self, intent: Intent) -> None:
        self._call(clients.compacts, intent)

    @rule(intent=intents, back=turns_back, where=st.sampled_from(range(len(clients.DRIFTS))))
    def drift(self, intent: Intent, back: int, where: int) -> None:
        self._call(clients.drifts, evolve(intent, variant=where), back)

    @rule(intent=intents, back=turns_back)
    def drift_inside_reply(self, intent: Intent, back: int) -> None:
        self._call(clients.drifts, evolve(intent, variant=intent.variant & 2), back)

    @rule(intent=intents, null_reply=st.booleans())
    def send_empty_turn(self, intent: Intent, null_reply: bool) -> None:
        reply: Line = {"reply": None} if null_reply else {}
        self._call(clients.drifts if intent.variant == 2 else clients.continues, evolve(intent, length=0), 0, **reply)

    @rule(intent=intents, no_history=st.booleans())
    def send_invalid_turn(self, intent: Intent, no_history: bool) -> None:
        """One that would have changed the tree, had it been accepted."""
        line = self._next(clients.rewrites if intent.variant else clients.continues, intent, 0).line(sid=self.sid)
        line["turn"]["output_log_probs"] += [-1.0] * (intent.reply if no_history else 1)
        self._play(line | {"prompt_messages": []} if no_history else line)

    @precondition(_grown)
    @rule(sid=st.sampled_from(["a", "b", "ab"]))
    def switch_session(self, sid: str) -> None:
        self.sid = sid

    @rule(intent=intents)
    def reuse_id(self, intent: Intent) -> None:
        self.sid = self.ended[-1]
        self._call(clients.continues, intent)

    @precondition(_grown)
    @rule(cap=st.sampled_from([0, 0, 0, 2, 3, 4, 5, 6, 7, 8, 10, 12, 15]), noted=st.booleans())
    def export_session(self, cap: int, noted: bool) -> None:
        extra = {"extra_metadata": {f"export-{len(self.ended)}": 1, "use_tool": "mine"}} if noted else {}
        self._end(export(self.sid, reward=len(self.ended) - 2.5, max_sample_tokens=cap, **extra))

    @precondition(_grown)
    @rule()
    def drop_session(self) -> None:
        self._end(ask("drop_session", self.sid))

    def teardown(self) -> None:
        self.trial.play(line for sid in self.sessions for line in (ask("tree", sid), export(sid, reward=1.5)))
        super().teardown()

    def _next(self, behaviour: clients.Behaviour, intent: Intent, back: int) -> Exchange:
        earlier = self.sessions.setdefault(self.sid, [])
        request = behaviour(earlier[-1 - back % len(earlier)], intent.variant) if earlier else clients.opening(0)
        return clients.answered(request, intent.reply, intent.length)

    def _call(self, behaviour: clients.Behaviour, intent: Intent, back: int = 0, **changes: Line | None) -> None:
        exchange = evolve(self._next(behaviour, intent, back), **changes)  # type: ignore[arg-type]
        self.sessions[self.sid].append(exchange)
        line = exchange.line(sid=self.sid)
        noted = {"metadata": {"call": len(self.trial.lines)}} if intent.reply == 1 else {}
        self._play(line | noted | {"turn": line["turn"] | intent.quirk})

    def _end(self, line: Line) -> None:
        self.trial.play([ask("tree", self.sid)])
        self._play(line)
        self.sessions.pop(self.sid, None)
        self.ended.append(self.sid)

    def _play(self, line: Line) -> None:
        self.trial.play([line, ask("status", self.sid)])


def run_manager_machine(open_trial: OpenTrial, seed: int) -> None:
    thresholds = cycle(THRESHOLDS)
    run_machine(lambda: ManagerMachine(open_trial, next(thresholds)), seed, runs=RUNS, steps=STEPS)
