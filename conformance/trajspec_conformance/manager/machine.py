"""Clients at work on a manager. Each thing they do is its own rule, since Hypothesis runs with a subset of rules."""

from itertools import cycle
from typing import Any

from attrs import evolve
from hypothesis import strategies as st
from hypothesis.stateful import precondition, rule

from trajspec_conformance.check.machine import TrialMachine, run_machine
from trajspec_conformance.check.suite import OpenTrial
from trajspec_conformance.manager import clients
from trajspec_conformance.manager.clients import TOOL_CALL, Exchange
from trajspec_conformance.manager.strategies import Intent, caps, intents, session_ids, turns_back
from trajspec_conformance.trace.builders import Message, drop, export, message, reset, status, tree
from trajspec_conformance.trace.editing import changed
from trajspec_conformance.trace.operations import Operation

RUNS, STEPS = 20, 28
THRESHOLDS = (3, 2, 4, None, 3, 0, 3, 1, 4, -1)
"""Taken in turn. Drawn, one value would fill most runs, since Hypothesis varies earlier examples."""
GROWN = 6
"""Sessions end only from this many turns, or few would get far enough for the rarer rules."""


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
        reply: dict[str, Any] = {"reply": None} if null_reply else {}
        self._call(clients.drifts if intent.variant == 2 else clients.continues, evolve(intent, length=0), 0, **reply)

    @rule(intent=intents, no_history=st.booleans())
    def send_invalid_turn(self, intent: Intent, no_history: bool) -> None:
        """One that would have changed the tree, had it been accepted."""
        call = self._next(clients.rewrites if intent.variant else clients.continues, intent, 0).call(sid=self.sid)
        logprobs = [*call.turn.output_log_probs, *[-1.0] * (intent.reply if no_history else 1)]
        history = () if no_history else call.prompt_messages
        self._play(changed(call, prompt_messages=history, turn={"output_log_probs": logprobs}))

    @precondition(_grown)
    @rule(sid=session_ids)
    def switch_session(self, sid: str) -> None:
        self.sid = sid

    @rule(intent=intents)
    def reuse_id(self, intent: Intent) -> None:
        self.sid = self.ended[-1]
        self._call(clients.continues, intent)

    @precondition(_grown)
    @rule(cap=caps, noted=st.booleans())
    def export_session(self, cap: int, noted: bool) -> None:
        extra = {"extra_metadata": {f"export-{len(self.ended)}": 1, "use_tool": "mine"}} if noted else {}
        self._end(export(self.sid, reward=len(self.ended) - 2.5, max_sample_tokens=cap, **extra))

    @precondition(_grown)
    @rule()
    def drop_session(self) -> None:
        self._end(drop(self.sid))

    def teardown(self) -> None:
        self.trial.play(one for sid in self.sessions for one in (tree(sid), export(sid, reward=1.5)))
        super().teardown()

    def _next(self, behaviour: clients.Behaviour, intent: Intent, back: int) -> Exchange:
        earlier = self.sessions.setdefault(self.sid, [])
        request = behaviour(earlier[-1 - back % len(earlier)], intent.variant) if earlier else clients.opening(0)
        return clients.answered(request, intent.reply, intent.length)

    def _call(self, behaviour: clients.Behaviour, intent: Intent, back: int = 0, **changes: Message | None) -> None:
        exchange = evolve(self._next(behaviour, intent, back), **changes)  # type: ignore[arg-type]
        self.sessions[self.sid].append(exchange)
        noted = {"metadata": {"call": len(self.trial.steps)}} if intent.reply == 1 else {}
        self._play(exchange.call(sid=self.sid, turn=intent.quirk, **noted))

    def _end(self, ending: Operation) -> None:
        self.trial.play([tree(self.sid)])
        self._play(ending)
        self.sessions.pop(self.sid, None)
        self.ended.append(self.sid)

    def _play(self, operation: Operation) -> None:
        self.trial.play([operation, status(self.sid)])


def search(open_trial: OpenTrial, seed: int) -> None:
    thresholds = cycle(THRESHOLDS)
    run_machine(lambda: ManagerMachine(open_trial, next(thresholds)), seed, runs=RUNS, steps=STEPS)
