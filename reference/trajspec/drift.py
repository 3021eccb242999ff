"""Drift: how a turn's prompt relates to the tokens of the generated turn before it on its path."""

from enum import StrEnum

from attrs import frozen

from trajspec.inputs import TurnRecord
from trajspec.rules import Rule


class Drift(StrEnum):
    CLEAN = "clean"
    REALIGN = "realign"
    FORK = "fork"


@frozen
class Link:
    """The drift between two consecutive generated turns of a path, given by their turn indexes."""

    earlier: int
    later: int
    drift: Drift
    rule: Rule


def classify(earlier: TurnRecord, later: TurnRecord, threshold: int) -> tuple[Drift, Rule]:
    if earlier.tokens.is_prefix_of(later.prompt_ids):
        return Drift.CLEAN, Rule.DRIFT_CLEAN
    if not earlier.prompt_ids.is_prefix_of(later.prompt_ids):
        return Drift.FORK, Rule.DRIFT_EARLY
    if len(later.output_ids) < threshold:
        return Drift.REALIGN, Rule.DRIFT_REALIGN
    return Drift.FORK, Rule.DRIFT_LONG_REPLY
