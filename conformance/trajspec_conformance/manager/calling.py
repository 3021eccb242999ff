"""How the manager's machine makes a call, and keeps track of its sessions. What to call next is for its rules.

A session is exported once it has the number of turns that was drawn for it, so that there are many exports whichever
rules are on.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from attrs import define, field

import trajspec
from trajspec import JsonObject, Rule
from trajspec_conformance.check.machine import Referee, TrialMachine
from trajspec_conformance.manager import clients
from trajspec_conformance.manager.clients import Exchange, Request
from trajspec_conformance.manager.inputs.draws import Draws
from trajspec_conformance.manager.inputs.hints import Hints
from trajspec_conformance.trace.builders import SID, Message, drop, export, record, reset, status, tree
from trajspec_conformance.trace.editing import changed
from trajspec_conformance.trace.live_sessions import SessionKey
from trajspec_conformance.trace.operations import Operation, RecordTurn
from trajspec_conformance.trace.plain import snapshot

SMALL_THRESHOLDS = (3, 2, None, 4, None, 0, 1, 8, 20)
THRESHOLDS = (*SMALL_THRESHOLDS, None, 3, 64, None, -1, 100, 300, 3, 5, 2, 2500, 0, None)
"""One for each run of a round."""
LONGEST_SEED = 12
"""Turns. A longer seed is varied in its first so many."""

Move = Callable[[Draws, Exchange], Request]


@define
class _Session:
    turns_to_come: int
    exchanges: list[Exchange] = field(factory=list)


class CallingMachine(TrialMachine):
    def __init__(self, referee: Referee, hints: Hints) -> None:
        super().__init__(referee)
        self._hints = hints
        self._thresholds: dict[int, int] = {}  # By instance, as they act.
        self._sessions: dict[SessionKey, _Session] = {}
        self._key = 0, SID
        self._messages: dict[int, tuple[Message, JsonObject]] = {}  # By `id`, with the original kept alive.

    # What a subclass may use.

    @property
    def latest(self) -> Exchange | None:
        """The last call of the current session, with its `history`, `prompt`, `reply` and `output`."""
        return self._exchanges[-1] if self._exchanges else None

    def call(
        self,
        history: Sequence[Mapping[str, object]],
        reply: Mapping[str, object] | None,
        prompt: Sequence[int],
        output: Sequence[int],
        **fields: object,
    ) -> None:
        """A `record_turn` in the current session. `fields` are its other arguments, such as `metadata`."""
        said = None if reply is None else dict(reply)
        self._call(Exchange([*map(dict, history)], list(prompt), said, list(output)), **fields)

    def export(self, **arguments: Any) -> None:
        """A `get_trajectory` of the current session."""
        self._end(export(**arguments))

    def teardown(self) -> None:
        self._export_each(list(self._sessions))
        super().teardown()

    # What the rules are built from.

    @property
    def _exchanges(self) -> Sequence[Exchange]:
        return self._sessions[self._key].exchanges if self._key in self._sessions else ()

    def _call(self, exchange: Exchange, **fields: object) -> None:
        session = self._sessions.setdefault(self._key, _Session(LONGEST_SEED))
        session.exchanges += [exchange] * bool(exchange.history)
        reply = None if exchange.reply is None else self._frozen(exchange.reply)
        self._play_here(
            record([*map(self._frozen, exchange.history)], reply, exchange.prompt, exchange.output, **fields)
        )

    def _frozen(self, said: Message) -> JsonObject:
        """Once, however many histories repeat it."""
        if id(said) not in self._messages:
            self._messages[id(said)] = said, JsonObject(said)
        return self._messages[id(said)][1]

    def _draws(self, roll: int) -> Draws:
        return Draws(self.referee.dice(roll), self._hints, self._thresholds[self._key[0]])

    def _reset(self, instance: int, roll: int) -> None:
        dice, declared = self.referee.dice(roll), self._hints.capabilities
        self._export_each([key for key in self._sessions if key[0] == instance and dice.chance(0.7)])
        given = dice.card(("threshold", bool(instance)), SMALL_THRESHOLDS if instance else THRESHOLDS)
        stated = {} if given is None and dice.chance(0.5) else {"fork_threshold_tokens": given}
        self.play(reset(manager=instance, **stated))
        used = given if self._hints.takes("threshold") else declared.fixed_threshold
        self._thresholds[instance], self._key = trajspec.threshold(trajspec.Manager(used)), (instance, SID)
        self._sessions = {key: session for key, session in self._sessions.items() if key[0] != instance}
        if not instance:
            self._meet_the_threshold(self._draws(roll))

    def _meet_the_threshold(self, draws: Draws) -> None:
        """In a session of its own, with replies that are just short or just long."""
        threshold, before = self._thresholds[self._key[0]], self._key
        cards = [(behaviour, under) for behaviour in (clients.drifts, clients.rewrites) for under in (0, 1)]
        behaviour, under = draws.dice.card(("boundary", threshold), cards)
        first = clients.answered(clients.opening(0), 0, min(max(threshold - under, 1), 2**16))
        self._key = before[0], "boundary"
        self._play_here(first.call(), clients.answered(behaviour(first, 0), 1, len(first.output)).call(), export())
        self._key = before

    def _move(self, roll: int, move: Move, **parts: Message) -> None:
        draws = self._draws(roll)
        dice = draws.dice
        for _ in range(dice.pick([1, 1, 1, 1, 2, 3])):
            if not self._exchanges:
                self._sessions[self._key] = _Session(dice.pick([1, 2, 3, 4, 5, 6, 8, 12]))
                self._answer(draws, self._opening(draws), **parts)
            back = dice.below(len(self._exchanges)) if dice.chance(0.3) else 0
            self._answer(draws, move(draws, self._exchanges[-1 - back]), **parts)
            if dice.chance(0.3):
                self._answer(draws, self._continued(draws, self._exchanges[-1]))
            self._sessions[self._key].turns_to_come -= 1
            if self._sessions[self._key].turns_to_come <= 0:
                self._export(draws)

    def _answer(self, draws: Draws, request: Request, reply: Message | None = None) -> None:
        dice, earlier, takes = draws.dice, self.latest, self._hints.takes
        history, prompt = request
        length = draws.length("output", len(earlier.output) if earlier else 1, may_be_zero=takes("empty_turns"))
        said, output = reply if reply and takes("odd_messages") else draws.message("assistant"), draws.tokens(length)
        if earlier and dice.chance(0.12):  # The model says the same again: in words, in tokens, or in both.
            said, output = dice.pick(
                [(earlier.reply or said, earlier.output), (earlier.reply or said, output), (said, earlier.output)]
            )
        odd = dice.pick([None, {}, said | {"role": "user"}]) if takes("odd_messages") and dice.chance(0.05) else said
        exchange = Exchange(history, prompt if prompt or takes("empty_turns") else [1], odd, output)
        fields = {"metadata": draws.metadata()} if dice.chance(0.2) else {}
        self._call(exchange, turn=draws.turn_fields(exchange), **fields)
        self._play_here(*[status()] * dice.chance(0.2))

    def _replay(self, draws: Draws, call: RecordTurn) -> None:
        history, reply = snapshot(call.prompt_messages), snapshot(call.response_message)
        prompt, output = list(call.turn.prompt_ids), list(call.turn.output_ids)
        if self.latest and draws.dice.chance(0.15):
            prompt = draws.drifted(self.latest) + prompt[len(self.latest.tokens) :] or prompt
        if history and draws.dice.chance(0.15):
            self.trial.about.add(Rule.MATCH_DIFFERENT)
            at = draws.dice.below(len(history))
            history[at] = draws.near_miss(history[at])
        turn = {name: getattr(call.turn, name) for name in ("finish_reason", "output_log_probs", "ill_formed")}
        self.call(
            history, reply, prompt, output, turn=turn, metadata=self._hints.for_metadata(dict(call.metadata or {}))
        )

    def _opening(self, draws: Draws) -> Request:
        history = [draws.message(draws.dice.pick(["user", "system"]))]
        history += [draws.message(("user", "assistant")[at % 2]) for at in range(draws.dice.pick([0, 1, 1, 0, 3, 7]))]
        return history, draws.tokens(draws.length("opening"))

    def _next_messages(self, draws: Draws) -> list[Message]:
        roles = draws.dice.pick(
            [*[["user"]] * 4, ["tool"], [], ["user", "assistant", "user"], ["assistant"], ["system"]]
        )
        return [draws.message(role) for role in roles]

    def _tail(self, draws: Draws, earlier: Exchange) -> list[int]:
        return draws.tokens(draws.length("tail", len(earlier.output)))

    def _continued(self, draws: Draws, earlier: Exchange) -> Request:
        return earlier.echo + self._next_messages(draws), earlier.tokens + self._tail(draws, earlier)

    def _export(self, draws: Draws) -> None:
        self._end(drop() if draws.dice.chance(0.08) else export(**draws.export_fields(self._exchanges)))

    def _export_each(self, keys: Sequence[SessionKey]) -> None:
        for key in keys:
            self._key = key
            self.export(reward=1.5)

    def _end(self, ending: Operation) -> None:
        self._play_here(tree(), ending, status())
        self._sessions.pop(self._key, None)

    def _play_here(self, *operations: Operation) -> None:
        instance, sid = self._key
        place = ({"manager": instance} if instance else {}) | ({"sid": sid} if sid != SID else {})
        self.play(*(changed(operation, **place) for operation in operations))
