"""Clients at work on a manager. Each thing they do is its own rule, since Hypothesis runs with a subset of rules.

A rule goes on from some earlier exchange of the current session. The session is exported once it has the number of
turns that was drawn for it, so that there are many exports whichever rules are on.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from attrs import define, field
from hypothesis.stateful import initialize, rule

import trajspec
from trajspec import Rule
from trajspec_conformance.check.machine import Referee, TrialMachine, rolls
from trajspec_conformance.manager import clients
from trajspec_conformance.manager.clients import Exchange, Request
from trajspec_conformance.manager.inputs import large, messages, pools
from trajspec_conformance.manager.inputs.draws import Draws
from trajspec_conformance.manager.inputs.hints import Hints
from trajspec_conformance.manager.inputs.pairs import as_siblings
from trajspec_conformance.trace.builders import SID, Message, drop, export, message, reset, status, tree
from trajspec_conformance.trace.editing import changed
from trajspec_conformance.trace.live_sessions import SessionKey
from trajspec_conformance.trace.operations import Operation, RecordTurn
from trajspec_conformance.trace.plain import snapshot

RUNS, STEPS = 22, 24
SMALL_THRESHOLDS = (3, 2, None, 4, None, 0, 1, 8, 20)
THRESHOLDS = (*SMALL_THRESHOLDS, None, 3, 64, None, -1, 100, 300, 3, 5, 2, 2500, 0, None)
"""One for each run of a round."""
BLOCK_SIZES = (8, 16, 32, 64, 100, 128, 256, 512, 1000, 1024)
LONGEST_SEED = 12
"""Turns. A longer seed is varied in its first so many."""

Move = Callable[[Draws, Exchange], Request]


@define
class _Session:
    turns_to_come: int
    exchanges: list[Exchange] = field(factory=list)


class ManagerMachine(TrialMachine):
    def __init__(self, referee: Referee, hints: Hints) -> None:
        super().__init__(referee)
        self._hints = hints
        self._thresholds: dict[int, int] = {}  # By instance, as they act.
        self._sessions: dict[SessionKey, _Session] = {}
        self._key = 0, SID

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
        exchange = Exchange([*map(dict, history)], list(prompt), None if reply is None else dict(reply), list(output))
        session = self._sessions.setdefault(self._key, _Session(LONGEST_SEED))
        session.exchanges += [exchange] * bool(history)
        self._play_here(exchange.call(**fields))

    def export(self, **arguments: Any) -> None:
        """A `get_trajectory` of the current session."""
        self._end(export(**arguments))

    # The rules.

    @initialize(roll=rolls)
    def start(self, roll: int) -> None:
        dice = self.referee.dice(roll)
        if dice.chance(1):
            shape, size = dice.card("shape", _openings(self._hints))
            self.play(*shape(dice, size))
        self._reset(0, roll)

    @rule(roll=rolls)
    def continue_chat(self, roll: int) -> None:
        self._move(roll, self._continued)

    @rule(roll=rolls)
    def call_tools(self, roll: int) -> None:
        def with_results(draws: Draws, earlier: Exchange) -> Request:
            results = [draws.message("tool") for _ in range(draws.dice.pick([1, 2, 1, 3, 9]))]
            return earlier.echo + results, earlier.tokens + self._tail(draws, earlier)

        self._move(roll, with_results, reply=message("assistant", "", tool_calls=[clients.TOOL_CALL]))

    @rule(roll=rolls)
    def retry(self, roll: int) -> None:
        def again(draws: Draws, earlier: Exchange) -> Request:
            return earlier.history, draws.drifted(earlier) if draws.dice.chance(0.15) else earlier.prompt

        self._move(roll, again)

    @rule(roll=rolls)
    def branch(self, roll: int) -> None:
        def branched(draws: Draws, earlier: Exchange) -> Request:
            kept, shared = (
                len(items) - draws.dice.below(len(items) + 1) for items in (earlier.history, earlier.tokens)
            )
            other = draws.message(draws.dice.pick(["user", "tool", "system", "assistant"]))
            later = earlier.echo[kept + 1 :] if draws.dice.chance(0.3) else []  # As after a compaction.
            return [*earlier.history[:kept], other, *later], earlier.tokens[:shared] + self._tail(draws, earlier)

        self._move(roll, branched)

    @rule(roll=rolls)
    def start_sub_agent(self, roll: int) -> None:
        self._move(roll, lambda draws, _: self._opening(draws))

    @rule(roll=rolls)
    def rewrite_reply(self, roll: int) -> None:
        def rewritten(draws: Draws, earlier: Exchange) -> Request:
            history = [*earlier.history, draws.message("assistant"), *self._next_messages(draws)]
            return history, draws.dice.pick([earlier.tokens, draws.drifted(earlier)]) + self._tail(draws, earlier)

        self._move(roll, rewritten)

    @rule(roll=rolls)
    def edit_a_message_slightly(self, roll: int) -> None:
        def edited(draws: Draws, earlier: Exchange) -> Request:
            history, prompt = self._continued(draws, earlier)
            at = draws.dice.pick([len(earlier.history), draws.dice.below(len(earlier.echo))])
            return [*history[:at], draws.near_miss(history[at]), *history[at + 1 :]], prompt

        self.trial.about.add(Rule.MATCH_DIFFERENT)
        self._move(roll, edited)

    @rule(roll=rolls)
    def open_with_near_misses(self, roll: int) -> None:
        draws = self._draws(roll)
        pool = [*messages.MESSAGES.values(), *[message("tool", messages.TEXT)] * 3]
        original = draws.dice.card("original", pool)
        others = [draws.near_miss(original) for _ in range(7)]
        others += [messages.respelled(original, as_floats=as_floats) for as_floats in (False, True)]
        if self._hints.takes("loose_json") and draws.dice.chance(0.3):
            others += [message("tool", content) for content in messages.LOOSE_CONTENTS]
        self.trial.about.add(Rule.MATCH_DIFFERENT)
        self.play(*(changed(one, manager=9) for one in as_siblings([original, *others])))

    @rule(roll=rolls)
    def drift(self, roll: int) -> None:
        def anywhere(draws: Draws, earlier: Exchange) -> Request:
            return earlier.echo + self._next_messages(draws), draws.drifted(earlier) + self._tail(draws, earlier)

        self._move(roll, anywhere)

    @rule(roll=rolls)
    def drift_inside_reply(self, roll: int) -> None:
        def inside(draws: Draws, earlier: Exchange) -> Request:
            output = draws.drifted(Exchange([], [], None, earlier.output))
            return earlier.echo + self._next_messages(draws), earlier.prompt + output + self._tail(draws, earlier)

        self._move(roll, inside)

    @rule(roll=rolls)
    def mix_moves(self, roll: int) -> None:
        """For the rules that need several things in one session."""
        moves = [self.continue_chat, self.drift_inside_reply, self.retry, self.rewrite_reply, self.branch, self.drift]
        dice = self.referee.dice(roll)
        for number in range(3):
            dice.pick(moves)(roll + number)

    @rule(roll=rolls)
    def send_invalid_turn(self, roll: int) -> None:
        """One that would have changed the tree, had it been accepted."""
        draws = self._draws(roll)
        earlier = self.latest or clients.answered(clients.opening(0), 0, 2)
        request = draws.dice.pick([clients.continues, clients.rewrites])(earlier, 0)
        call = clients.answered(request, 0, draws.length("output")).call()
        count = draws.dice.pick(
            [len(call.turn.output_ids) + 1, len(call.turn.output_ids) - 1, len(call.turn.tokens), 1]
        )
        miscounted: dict[str, object] = {"turn": {"output_log_probs": [draws.dice.pick([-0.5, 0.0])] * count}}
        bad = (
            changed(call, **miscounted) if draws.dice.card("invalid", [1, 1, 0]) else changed(call, prompt_messages=[])
        )
        if not bad.valid:
            self._play_here(bad, status())

    @rule(roll=rolls)
    def switch_session(self, roll: int) -> None:
        dice = self.referee.dice(roll)
        others = [*self._sessions, *((self._key[0], sid) for sid in ("a", "b", "ab", *self._hints.words[:5]))]
        self._key = (self._key[0], dice.pick(pools.SESSION_IDS)) if dice.chance(0.3) else dice.pick(others)

    @rule(roll=rolls)
    def start_another_manager(self, roll: int) -> None:
        """With its own threshold. The client then goes back to the one that it was using."""
        before = self._key
        self._reset((before[0] + 1) % 3, roll)
        self.mix_moves(roll)
        self._key = before
        self._meet_the_threshold(self._draws(roll))

    @rule(roll=rolls)
    def vary_a_seed(self, roll: int) -> None:
        draws, seeds = self._draws(roll), self._hints.seeds
        seed = seeds[draws.dice.least_used("seed", range(len(seeds)))]
        self._key = self._key[0], "seed"
        for call in [one for one in seed if isinstance(one, RecordTurn)][:LONGEST_SEED]:
            for _ in range(draws.dice.pick([*[1] * 8, 0, 2])):
                self._replay(draws, call)
        self.mix_moves(roll)
        self._export(draws)

    def teardown(self) -> None:
        self._export_each(list(self._sessions))
        super().teardown()

    # How a call is made.

    @property
    def _exchanges(self) -> Sequence[Exchange]:
        return self._sessions[self._key].exchanges if self._key in self._sessions else ()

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
        self.call(exchange.history, odd, exchange.prompt, output, turn=draws.turn_fields(exchange), **fields)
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


def _openings(hints: Hints) -> list[tuple[large.Shape, int]]:
    """One for each run of a round, so that each comes once. The small ones come first."""
    shapes = list(large.usual_shapes(has_source=hints.has_source))
    literal = [one for one in hints.limits if BLOCK_SIZES[-1] < one <= large.LARGEST_BLOCK][-3:]
    sizes = [*BLOCK_SIZES, *literal][len(shapes) - RUNS :]
    return [*((large.differences_around, size) for size in sizes), *shapes]
