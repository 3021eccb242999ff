"""Which rule to name when tokens, masks or a tree's shape are wrong, and several rules shaped the right answer."""

from collections.abc import Iterable

from trajspec import Rule

SUSPECTS: tuple[str, ...] = (
    Rule.THRESHOLD_DEFAULT,
    Rule.EXPORT_ANY_DEPTH,
    Rule.SESSION_STATUS,
    Rule.INTAKE_REPLY_LEAF,
    Rule.MATCH_MOUNT,
    Rule.EXPORT_LAYOUT,
    Rule.EXPORT_UNKNOWN,
    Rule.MATCH_EQUAL,
    Rule.DRIFT_CLEAN,
    Rule.MATCH_DIFFERENT,
    Rule.MATCH_RETRY,
    Rule.MATCH_FOREIGN_REPLY,
    Rule.EXPORT_UNTRAINED,
    Rule.DRIFT_EARLY,
    Rule.DRIFT_REALIGN,
    Rule.DRIFT_LONG_REPLY,
    Rule.EXPORT_SHARED,
    Rule.MATCH_FIRST_SIBLING,
    Rule.REWRITE_SHORT,
    Rule.REWRITE_LONG,
    Rule.REWRITE_OFF,
    Rule.REWRITE_CONTINUED,
    Rule.REWRITE_AMBIGUOUS,
    Rule.MATCH_NULL_REPLY,
    Rule.THRESHOLD_NEGATIVE,
    Rule.CUT_TRUNCATES,
    Rule.CUT_EMPTY,
    Rule.INTAKE_EMPTY_HISTORY,
    Rule.INTAKE_LOGPROB_COUNT,
    Rule.EXPORT_CONSUMES,
    Rule.SESSION_DROP,
    "isolated",
)
"""From the most general to the most specific. In a shrunk session every rare rule is there because it is needed."""

_RANK = {rule: rank for rank, rule in enumerate(SUSPECTS)}
_READ_THE_THRESHOLD = {Rule.DRIFT_REALIGN, Rule.DRIFT_LONG_REPLY, Rule.REWRITE_SHORT, Rule.REWRITE_LONG}
_NEARLY_EVERYWHERE = {*SUSPECTS[_RANK[Rule.EXPORT_ANY_DEPTH] : _RANK[Rule.MATCH_DIFFERENT] + 1], "isolated"}
_SAME_DECISION = (
    {Rule.DRIFT_REALIGN, Rule.DRIFT_LONG_REPLY},
    {Rule.REWRITE_SHORT, Rule.REWRITE_LONG},
    {Rule.CUT_TRUNCATES, Rule.CUT_EMPTY},
)


def suspects_among(rules: Iterable[str]) -> frozenset[str]:
    suspects = frozenset(rule for rule in rules if rule in _RANK)
    return suspects if suspects & _READ_THE_THRESHOLD else suspects - {Rule.THRESHOLD_DEFAULT}


def could_explain(suspects: frozenset[str], about: Iterable[str]) -> frozenset[str]:
    """The suspects whose waiver excuses a wrong answer. One that most sessions apply would excuse too much."""
    return suspects - _NEARLY_EVERYWHERE.difference(about)


def rank(rule: str) -> int:
    return _RANK.get(rule, -1)


def most_specific(rules: Iterable[str]) -> str:
    return str(max(sorted(rules), key=rank))


def with_other_side(rule: str) -> set[str]:
    """A wrong boundary shows on both of its sides, and is one fault."""
    return {rule}.union(*(pair for pair in _SAME_DECISION if rule in pair))
