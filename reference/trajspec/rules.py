"""The ids of the manager's rules. `spec/` states each; every transition reports the ones it applied."""

from enum import StrEnum
from typing import TypeVar

AnyRule = TypeVar("AnyRule", bound=StrEnum)


class Rule(StrEnum):
    THRESHOLD_DEFAULT = "threshold.default"
    THRESHOLD_NEGATIVE = "threshold.negative-is-zero"
    SESSION_STATUS = "session.status"
    SESSION_DROP = "session.drop"

    INTAKE_EMPTY_HISTORY = "intake.empty-history-ignored"
    INTAKE_LOGPROB_COUNT = "intake.logprob-count-rejected"
    INTAKE_REPLY_LEAF = "intake.reply-becomes-leaf"
    INTAKE_TURN_INDEX = "intake.turn-index"
    INTAKE_METADATA = "intake.node-metadata"

    MATCH_EQUAL = "match.equal-descends"
    MATCH_DIFFERENT = "match.different-branches"
    MATCH_FIRST_SIBLING = "match.first-sibling-wins"
    MATCH_MOUNT = "match.rest-is-mounted"
    MATCH_RETRY = "match.retry-branches"
    MATCH_FOREIGN_REPLY = "match.foreign-reply-routes"
    MATCH_NULL_REPLY = "match.null-reply-matches-nothing"

    REWRITE_SHORT = "rewrite.short-merges"
    REWRITE_NOTE = "rewrite.merge-is-noted"
    REWRITE_LONG = "rewrite.long-forks"
    REWRITE_AMBIGUOUS = "rewrite.ambiguous-forks"
    REWRITE_CONTINUED = "rewrite.continued-forks"
    REWRITE_OFF = "rewrite.off-at-zero"

    DRIFT_CLEAN = "drift.clean-extends"
    DRIFT_REALIGN = "drift.short-reply-realigns"
    DRIFT_LONG_REPLY = "drift.long-reply-forks"
    DRIFT_EARLY = "drift.early-forks"

    EXPORT_LAYOUT = "export.layout"
    EXPORT_LOGPROBS = "export.logprobs"
    EXPORT_ORDER = "export.depth-first-order"
    EXPORT_SHARED = "export.shared-turn-once"
    EXPORT_UNTRAINED = "export.untrained-run-omitted"
    EXPORT_REWARD = "export.whole-reward"
    EXPORT_INHERITED = "export.inherited-fields"
    EXPORT_ROLLOUT_ID = "export.rollout-id"
    EXPORT_STATUS = "export.status-completed"
    EXPORT_METADATA = "export.extra-metadata"
    EXPORT_CONSUMES = "export.consumes-session"
    EXPORT_UNKNOWN = "export.unknown-session-empty"
    EXPORT_ANY_DEPTH = "export.any-depth"

    FLAG_TRUNCATED = "flag.truncated"
    FLAG_USE_TOOL = "flag.use-tool"
    FLAG_ILL_FORMED = "flag.ill-formed"

    CUT_TRUNCATES = "cut.truncates"
    CUT_EMPTY = "cut.emptied-sample-omitted"


READ_THE_THRESHOLD = frozenset(
    {Rule.DRIFT_REALIGN, Rule.DRIFT_LONG_REPLY, Rule.REWRITE_SHORT, Rule.REWRITE_LONG, Rule.REWRITE_OFF}
)


def applied(conditions: dict[AnyRule, bool]) -> frozenset[AnyRule]:
    """The rules whose condition holds."""
    return frozenset(rule for rule, holds in conditions.items() if holds)
