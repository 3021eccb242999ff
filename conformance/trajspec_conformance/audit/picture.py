"""A session reduced to what the page draws: its tree, and each sample as stretches of one fate."""

import re
from collections.abc import Iterable, Iterator

from trajspec import JsonObject
from trajspec.state import ROOT, depth_first
from trajspec_conformance.audit.account import Account, Picture
from trajspec_conformance.audit.evidence import clipped
from trajspec_conformance.audit.replica import Replica
from trajspec_conformance.manager.steps import Source
from trajspec_conformance.trace.answers import Row
from trajspec_conformance.trace.plain import SPACED, dumps

FATES = ("context", "trained", "rewrite", "realign", "cut", "masked", "truncated", "aborted", "removed", "unexplained")
ONE_FATE = re.compile(b"|".join(b"\\x%02x+" % number for number in range(len(FATES))))
PREVIEW_CHARACTERS = 160


def picture(replica: Replica, account: Account, rows: Iterable[Row]) -> Picture:
    return Picture(list(_tree(replica)), [_strip(replica, account, row) for row in rows])


def _tree(replica: Replica) -> Iterator[tuple[int, bool, str, str, int | None]]:
    """Only a branch is indented, so that a long session does not run off the page."""
    nodes, indents = replica.session.nodes, {ROOT: 0}
    generated = {turn: position for position, turn in enumerate(replica.made_by)}  # A call adds its reply last.
    for parent, position in depth_first(replica.session):
        node, turn, branches = nodes[position], replica.made_by[position], len(nodes[parent].children) > 1
        indents[position] = indents[parent] + branches
        role = clipped(str(node.role), 20)
        yield indents[position], branches, role, _preview(node.message), turn if generated[turn] == position else None


def _preview(message: JsonObject | None) -> str:
    if message is None:
        return "(no reply)"
    others = {key: value for key, value in message.items() if key != "role" and value}
    content = others.pop("content") if isinstance(others.get("content"), str) else ""
    rest = dumps(others, SPACED, ensure_ascii=False) if others else ""
    return clipped(f"{content} {rest}".strip(), PREVIEW_CHARACTERS)


def _strip(replica: Replica, account: Account, row: Row) -> list[tuple[str, int, int]]:
    """A lost output is drawn where it would have stood, which after a cut is past the sample's end."""
    fates = bytearray(len(row.tokens))
    for turn in (turn for turn in account.turns if turn.lost):
        record, cause = replica.turns[turn.turn], max(turn.lost, key=turn.lost.__getitem__)
        start, end = len(record.prompt_ids), len(record.tokens)
        if cause == "cut" and len(row.tokens) == account.max_sample_tokens and row.tokens.is_prefix_of(record.tokens):
            fates += bytes(max(end - len(fates), 0))
        elif cause == "cut" or not record.prompt_ids.is_prefix_of(row.tokens):
            continue
        fates[start:end] = bytes([FATES.index(cause)]) * len(fates[start:end])
    for start, end in Source.trained(row).spans:
        fates[start:end] = bytes([FATES.index("trained")]) * (end - start)
    return [(FATES[fates[run.start()]], *run.span()) for run in ONE_FATE.finditer(fates)]
