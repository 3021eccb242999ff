"""What a failure of a manager hangs on, found by varying its shrunk trace."""

from collections.abc import Iterator, Sequence

from trajspec import Rule, Tokens
from trajspec_conformance.check.blame import Diagnosis, Experiment
from trajspec_conformance.check.finding import ISOLATED, Finding
from trajspec_conformance.manager.oracle import Oracle
from trajspec_conformance.manager.variations import SPELLING, VARIATIONS, WORDING, Variation
from trajspec_conformance.trace.builders import export
from trajspec_conformance.trace.editing import changed
from trajspec_conformance.trace.operations import Operation, RecordTurn, Reset, Status, Tree

MANY = 30
"""Calls. A trace that needs more applies most rules, so its suspects say nothing."""
LONG = 100
"""Tokens, or messages."""
OF_THE_TREE = frozenset(str(rule) for rule in Rule if rule.startswith(("match.", "rewrite.")))


def diagnose(finding: Finding, witness: Sequence[Operation], experiment: Experiment) -> Diagnosis:
    tried = [(one, varied) for one in VARIATIONS if (varied := one.vary(witness)) != list(witness) or one is SPELLING]
    needed = [one for one, varied in tried if not experiment.still_fails(varied)]
    needed = [one for one in needed if one is not WORDING or SPELLING not in needed]
    calls = [one for one in witness if isinstance(one, RecordTurn)]
    needs = (*(_in_words(one, finding) for one in needed), *_sizes(calls))
    if not finding.suspects:
        return Diagnosis(needs)
    cleared = _cleared_by_the_tree(finding, witness, experiment) if len(calls) <= MANY else frozenset()
    cleared |= {one.rule for one, _ in tried if one.rule and one not in (*needed, SPELLING)}
    needs_another_manager = len({one.manager for one in witness}) > 1
    rules = [ISOLATED] if needs_another_manager or _has_side_effects(witness, experiment) else []
    rules += [one.rule for one in needed if one.rule]
    if WORDING in needed:
        rules += _reads_the_messages(finding.suspects - cleared, cleared, witness, experiment)
    if len({call.key for call in calls}) > MANY:
        rules.append(ISOLATED)
    if Rule.EXPORT_ANY_DEPTH in finding.suspects and (finding.gave_no_answer or len(calls) != 2):
        rules.append(Rule.EXPORT_ANY_DEPTH)
    if len(calls) > MANY:
        rules.append(Rule.SESSION_STATUS if isinstance(witness[-1], Status) else Rule.EXPORT_LAYOUT)
    return Diagnosis(needs, str(rules[0]) if rules else None, cleared)


def _reads_the_messages(
    suspects: frozenset[str], cleared: frozenset[str], witness: Sequence[Operation], experiment: Experiment
) -> list[str]:
    """The rule of the part that looks into them: the export, the merge, or else the matching."""
    if cleared >= OF_THE_TREE:
        return [Rule.EXPORT_LAYOUT]
    if Rule.REWRITE_SHORT in suspects and not experiment.still_fails(list(_with_matching_alone(witness))):
        return [Rule.REWRITE_SHORT]
    return [Rule.MATCH_DIFFERENT] * (Rule.MATCH_DIFFERENT in suspects)


def _with_matching_alone(witness: Sequence[Operation]) -> Iterator[Operation]:
    """Nothing merges and no prompt drifts, so a wrong match is sure to show."""
    so_far = Tokens()
    for operation in witness:
        if isinstance(operation, RecordTurn):
            call = changed(operation, turn={"prompt_ids": so_far + Tokens.of([1])})
            so_far = call.turn.tokens
            yield call
        else:
            yield changed(operation, fork_threshold_tokens=0) if isinstance(operation, Reset) else operation


def _has_side_effects(witness: Sequence[Operation], experiment: Experiment) -> bool:
    """A modified argument spoils the tree at once, but is reported only when its session ends."""
    instance, sid = witness[-1].key
    ending = [] if witness[-1].exports else [changed(export(sid), manager=instance)]
    return any(step.answer.side_effects for step in experiment.play([*witness, *ending]))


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
    """The first call after which the tree is wrong is at fault. If there is none, no rule that builds the tree is."""
    viewed: list[Operation] = []
    for one in witness:
        viewed += [one, Tree(manager=one.manager, sid=one.sid)] if isinstance(one, RecordTurn) else [one]
    oracle, applied, has_view = Oracle(), frozenset[str](), False
    for step in experiment.play(viewed):
        if not isinstance(step.operation, Tree):
            applied = oracle.follow(step.operation).rules
        elif step.answer.error is None and any(one.suspects for one in step.findings):
            return finding.suspects - applied - {ISOLATED}
        else:
            has_view = step.answer.error is None
    return OF_THE_TREE if has_view and witness[-1].exports else frozenset()
