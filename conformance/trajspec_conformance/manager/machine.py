"""Clients at work on a manager. Each thing they do is its own rule, since Hypothesis runs with a subset of rules.

A rule goes on from some earlier exchange of the current session.
"""

from hypothesis.stateful import initialize, rule

from trajspec import Rule
from trajspec_conformance.check.machine import rolls
from trajspec_conformance.manager import clients
from trajspec_conformance.manager.calling import LONGEST_SEED, CallingMachine
from trajspec_conformance.manager.clients import Exchange, Request
from trajspec_conformance.manager.inputs import large, messages, pools
from trajspec_conformance.manager.inputs.draws import Draws
from trajspec_conformance.manager.inputs.hints import Hints
from trajspec_conformance.manager.inputs.pairs import as_siblings
from trajspec_conformance.trace.builders import message, status
from trajspec_conformance.trace.editing import changed
from trajspec_conformance.trace.operations import RecordTurn

RUNS, STEPS = 22, 24
BLOCK_SIZES = (8, 16, 32, 64, 100, 128, 256, 512, 1000, 1024)


class ManagerMachine(CallingMachine):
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


def _openings(hints: Hints) -> list[tuple[large.Shape, int]]:
    """One for each run of a round, so that each comes once. The small ones come first."""
    shapes = list(large.usual_shapes(has_source=hints.has_source))
    literal = [one for one in hints.limits if BLOCK_SIZES[-1] < one <= large.LARGEST_BLOCK][-3:]
    sizes = [*BLOCK_SIZES, *literal][len(shapes) - RUNS :]
    return [*((large.differences_around, size) for size in sizes), *shapes]
