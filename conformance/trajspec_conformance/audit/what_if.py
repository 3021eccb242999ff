"""What a session would export at another threshold, and the least that any export which trains it all must hold."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise

import trajspec
from trajspec_conformance.audit.account import Outcome
from trajspec_conformance.audit.replica import replicate
from trajspec_conformance.manager.steps import Source, stretches
from trajspec_conformance.trace.operations import RecordTurn

ROOT = -1


def at_threshold(threshold: int, calls: Sequence[RecordTurn], cap: int) -> Outcome:
    replica = replicate(calls, trajspec.threshold(trajspec.Manager(threshold)), cap)
    trained = sum(fate.trained for fate in replica.fates)
    return Outcome(trained, len(replica.samples), sum(len(sample.tokens) for sample in replica.samples))


def lower_bound(turns: Sequence[trajspec.TurnRecord]) -> Outcome:
    """On the trie of steps, need(n) is the larger of the steps sampled at n and the sum of its children's need.

    The nodes of one owner form a chain. Along it, need changes only where an output ends or a branch leaves.
    """
    chains: dict[int, tuple[int, int]] = {}  # Each owner's parent and first position, parents first.
    # By owner and position: how the count of sampled steps changes there, going up the chain.
    changes: defaultdict[int, Counter[int]] = defaultdict(Counter)
    above = ROOT
    for index, stretch in stretches([Source(turn.tokens, [(0, len(turn.tokens))]) for turn in turns]):
        chains.setdefault(stretch.owner, (above if stretch.start else ROOT, stretch.start))
        above = stretch.owner
        if (start := max(stretch.start, len(turns[index].prompt_ids))) < stretch.end:
            changes[stretch.owner].update({stretch.end: 1, start: -1})

    leaving: defaultdict[int, Counter[int]] = defaultdict(Counter)  # The need of the branches, likewise.
    tokens = 0
    for owner, (parent, first) in reversed(chains.items()):
        need = sampled = 0
        for end, start in pairwise(sorted({first, *changes[owner], *leaving[owner]}, reverse=True)):
            sampled += changes[owner][end]
            need = max(sampled, need + leaving[owner][end])
            tokens += need * (end - start)
        leaving[parent][first] += need
    return Outcome(sum(len(turn.output_ids) for turn in turns), leaving[ROOT][0], tokens)
