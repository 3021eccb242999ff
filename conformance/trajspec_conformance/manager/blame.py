"""The rules that shape tokens, masks or a tree, from the most general to the most specific."""

from trajspec import Rule
from trajspec_conformance.check.blame import Ranking
from trajspec_conformance.check.finding import ISOLATED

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
    ISOLATED,
)

RANKING = Ranking(
    order=SUSPECTS,
    nearly_everywhere=frozenset(
        {*SUSPECTS[SUSPECTS.index(Rule.EXPORT_ANY_DEPTH) : SUSPECTS.index(Rule.MATCH_DIFFERENT) + 1], ISOLATED}
    ),
    boundaries=(
        frozenset({Rule.DRIFT_REALIGN, Rule.DRIFT_LONG_REPLY}),
        frozenset({Rule.REWRITE_SHORT, Rule.REWRITE_LONG}),
        frozenset({Rule.CUT_TRUNCATES, Rule.CUT_EMPTY}),
    ),
)
