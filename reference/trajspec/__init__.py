"""The reference model of a trajectory manager: immutable values and pure functions.

Read it in the order of the specification: `inputs` and `state`, then `intake`, `matching`, `rewrite`, `drift`,
`paths`, `samples`, `export` and `fates`.
"""

from trajspec.drift import Drift, Link, classify
from trajspec.export import Draft, Export, get_trajectory
from trajspec.fates import Fate
from trajspec.fields import InvalidInput
from trajspec.frozen import Json, JsonObject, freeze, freeze_object
from trajspec.inputs import BaseSample, Call, ExportRequest, TurnRecord
from trajspec.intake import RejectedTurn, record_turn
from trajspec.rules import Rule
from trajspec.samples import Sample, cut
from trajspec.state import (
    Generation,
    Manager,
    Merge,
    Node,
    Session,
    Transition,
    TreeEntry,
    drop_session,
    has_session,
    threshold,
    tree,
    turn_count,
)
from trajspec.tokens import Tokens

__all__ = [
    "BaseSample",
    "Call",
    "Draft",
    "Drift",
    "Export",
    "ExportRequest",
    "Fate",
    "Generation",
    "InvalidInput",
    "Json",
    "JsonObject",
    "Link",
    "Manager",
    "Merge",
    "Node",
    "RejectedTurn",
    "Rule",
    "Sample",
    "Session",
    "Tokens",
    "Transition",
    "TreeEntry",
    "TurnRecord",
    "classify",
    "cut",
    "drop_session",
    "freeze",
    "freeze_object",
    "get_trajectory",
    "has_session",
    "record_turn",
    "threshold",
    "tree",
    "turn_count",
]
