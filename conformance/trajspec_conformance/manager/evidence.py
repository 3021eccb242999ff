"""What a failure of a manager hangs on, found by varying its shrunk trace."""

from collections.abc import Iterator, Sequence

from trajspec import Rule
from trajspec_conformance.check.blame import Diagnosis, Experiment
from trajspec_conformance.check.finding import ISOLATED, Finding
from trajspec_conformance.manager.variations import SPELLING, VARIATIONS, WORDING, Variation
from trajspec_conformance.trace.operations import GetTrajectory, Operation, RecordTurn, Status, Tree

MANY = 30
"""Calls. A trace that needs more applies most rules, so its suspects say nothing."""
LONG = 100
"""Tokens, or messages."""
OF_THE_TREE = frozenset(str(rule) for rule in Rule if rule.startswith(("match.", "rewrite.")))


def diagnose(finding: Finding, witness: Sequence[Operation], experiment: Experiment) -> Diagnosis:
    needed = [one for one in VARIATIONS if _is_needed(one, witness, experiment)]
    needed = [one for one in needed if one is not WORDING or SPELLING not in needed]
    calls = [one for one in witness if isinstance(one, RecordTurn)]
    needs = (*(_in_words(one, finding) for one in needed), *_sizes(calls))
    if not finding.suspects:
        return Diagnosis(needs)
    cleared = _cleared_by_the_tree(finding, witness, experiment)
    rules = [one.rule for one in needed if one.rule]
    if WORDING in needed and Rule.MATCH_DIFFERENT in finding.suspects - cleared:
        rules.append(Rule.MATCH_DIFFERENT)
    if len(calls) > MANY and len({call.key for call in calls}) > MANY:
        rules.append(ISOLATED)
    if Rule.EXPORT_ANY_DEPTH in finding.suspects and (finding.gave_no_answer or len(calls) != 2):
        rules.append(Rule.EXPORT_ANY_DEPTH)
    if len(calls) > MANY:
        rules.append(Rule.SESSION_STATUS if isinstance(witness[-1], Status) else Rule.EXPORT_LAYOUT)
    return Diagnosis(needs, str(rules[0]) if rules else None, cleared)


def _is_needed(variation: Variation, witness: Sequence[Operation], experiment: Experiment) -> bool:
    varied = variation.vary(witness)
    return (variation is SPELLING or varied != list(witness)) and not experiment.still_fails(varied)


def _in_words(variation: Variation, finding: Finding) -> str:
    if finding.gave_no_answer and variation.capability and "unexpected keyword argument" in finding.message:
        return f"the argument {variation.needs}, which is refused (--without {variation.capability} leaves it out)"
    return variation.needs


def _sizes(calls: Sequence[RecordTurn]) -> Iterator[str]:
    """Those that shrinking could not bring down."""
    sessions = len({call.key for call in calls})
    if len(calls) > MANY:
        yield f"{sessions:,} sessions" if sessions > MANY else f"{len(calls):,} turns"
        return
    lengths = {
        "a prompt of {:,} tokens": [len(call.turn.prompt_ids) for call in calls],
        "an output of {:,} tokens": [len(call.turn.output_ids) for call in calls],
        "a history of {:,} messages": [len(call.prompt_messages) for call in calls],
    }
    yield from (words.format(max(found)) for words, found in lengths.items() if max(found, default=0) > LONG)


def _cleared_by_the_tree(finding: Finding, witness: Sequence[Operation], experiment: Experiment) -> frozenset[str]:
    """If the tree is already wrong, the export is not at fault. If it is right, what built it is not."""
    *earlier, last = witness
    if not isinstance(last, GetTrajectory):
        return frozenset()
    *_, view = experiment.play([*earlier, Tree(manager=last.manager, sid=last.sid)])
    if not isinstance(view.operation, Tree) or view.answer.error is not None:
        return frozenset()
    if wrong := [one for one in view.findings if one.suspects]:
        return finding.suspects - wrong[0].suspects
    return OF_THE_TREE
