"""One session as the reference has it: what each call did to the tree, and what an export would give.

It uses the reference's own steps, but builds no sample. A session can stand for far more of those than fit in memory.
"""

from collections.abc import Sequence

from attrs import evolve, frozen

import trajspec
from trajspec import Fate, Link, Rule, Tokens
from trajspec.fates import fates
from trajspec.intake import store
from trajspec.matching import descend
from trajspec.paths import Run, has_live_output, links, live, owns, paths, runs
from trajspec.samples import mask_over
from trajspec.state import ROOT
from trajspec_conformance.trace.answers import Row
from trajspec_conformance.trace.operations import RecordTurn


@frozen
class Draft:
    """The sample of a run, after the cut."""

    run: Run
    turns: tuple[int, ...]  # Those of the run that its path owns.
    tokens: Tokens
    trains: bool  # If not, it is left out.

    def row(self) -> Row:
        region = range(len(self.run.turns[0].record.prompt_ids), len(self.tokens))
        return Row(tokens=self.tokens, loss_mask=mask_over(region, [turn.record for turn in live(self.run)]))


@frozen
class Replica:
    session: trajspec.Session
    turns: dict[int, trajspec.TurnRecord]  # By turn index, as are the rules.
    rules: dict[int, frozenset[Rule]]
    made_by: list[int]  # The turn whose call added each node.
    fates: Sequence[Fate]
    links: Sequence[Link]
    drafts: Sequence[Draft]

    @property
    def samples(self) -> list[Draft]:
        return [draft for draft in self.drafts if draft.trains]


def replicate(calls: Sequence[RecordTurn], threshold: int, cap: int) -> Replica:
    session, made_by = trajspec.Session(), [0]
    rules: dict[int, frozenset[Rule]] = {}
    # A history that has led to a node always will, so one that goes on from the last is matched from there.
    known: tuple[trajspec.JsonObject, ...] = ()
    led_to = ROOT
    for index, call in enumerate(calls, 1):
        history = call.prompt_messages
        goes_on = history[: len(known)] == known
        mount = descend(session, history[len(known) :], led_to) if goes_on else descend(session, history)
        # The recorded manager may have taken miscounted logprobs. The tokens are still to be accounted for.
        taken = call if call.valid else evolve(call, turn=evolve(call.turn, output_log_probs=()))
        session, rules[index] = store(session, mount, taken, threshold)
        leaf = len(session.nodes) - 1
        if leaf > len(made_by):  # Then the node before the leaf is new, and its parent.
            known, led_to = history, leaf - 1
        made_by += [index] * (leaf + 1 - len(made_by))

    every_path = list(paths(session, threshold))
    every_run = [run for path in every_path for run in runs(path)]
    decided = fates(session, every_run, cap)
    drafts = [_draft(run, decided, cap) for run in every_run if has_live_output(run)]
    turns = {index: call.turn for index, call in enumerate(calls, 1)}
    return Replica(session, turns, rules, made_by, decided, links(every_path), drafts)


def _draft(run: Run, decided: Sequence[Fate], cap: int) -> Draft:
    owned = tuple(turn.index for turn in run.turns if owns(run.path, turn))
    trains = any(decided[index - 1].trained for index in owned)
    return Draft(run, owned, run.turns[-1].record.tokens[: cap or None], trains)
