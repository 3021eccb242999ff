"""Which rules can be at fault for what a gateway did, from the most general to the most specific."""

from collections.abc import Iterable

from attrs import evolve

from trajspec import Rule as ManagerRule
from trajspec.lifecycle import Rule
from trajspec_conformance.check.finding import Finding
from trajspec_conformance.lifecycle.laws import DELIVERED_ONCE
from trajspec_conformance.manager import blame as of_manager

_RULES = list(Rule)
_AFTER_PLAIN = _RULES.index(Rule.REPLY_RECORDED) + 1
_POLICIES = slice(
    of_manager.RANKING.rank(ManagerRule.DRIFT_CLEAN) + 1, of_manager.RANKING.rank(ManagerRule.CUT_TRUNCATES)
)

RANKING = evolve(
    of_manager.RANKING,
    order=(*_RULES[:_AFTER_PLAIN], *of_manager.SUSPECTS[_POLICIES], *_RULES[_AFTER_PLAIN:]),
    rule_behind={DELIVERED_ONCE: Rule.REPLY_RECORDED},
)
"""The manager's policies stand after the rules that a single plain turn applies."""

OF_ONE_FIELD = {
    Rule.REQUEST_TOKEN_LIMIT,
    Rule.BUDGET_CLAMPS,
    Rule.REQUEST_ROUTING_KEY,
    Rule.REQUEST_SAMPLING,
    Rule.FINISH_RESPONSE_TEXT,
}
BEFORE_RECORDING = {*OF_ONE_FIELD, Rule.OPEN_IMPLICIT, Rule.REQUEST_GENERATES, Rule.REPLY_OUTPUT}
OF_RETURNING = {Rule.FINISH_EXPORTS, Rule.FINISH_AGAIN, Rule.DROP_DISCARDS, Rule.CLOSE_WAITS, Rule.CLOSE_FIRST_DECIDES}
OF_A_REPLY = {Rule.REPLY_OUTPUT, Rule.REPLY_ABORT, Rule.BUDGET_EMPTY_TURN}


def suspecting(rules: Iterable[str], message: str) -> Finding:
    suspects = RANKING.suspects_among(rules) or frozenset({Rule.REQUEST_GENERATES})
    return Finding(RANKING.most_specific(suspects), "mismatch", message, suspects)
